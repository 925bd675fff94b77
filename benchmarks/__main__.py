"""Runs the named benchmarks, or all of them: python -m benchmarks [CASE...]"""

import importlib
import sys

CASES = {
    **dict.fromkeys(("echo", "flood", "drain", "busy", "idle", "start"), "multiplexers"),
    **dict.fromkeys(("panes", "endless", "attaches"), "scale"),
    **dict.fromkeys(("claude", "codex", "gemini"), "calls"),
    "relay": "relay",
    "replay": "replay",
    "rules": "rules",
    "checkpoints": "checkpoints",
    "approvals": "approvals",
    "history": "history",
    "stalls": "stalls",
}

chosen = sys.argv[1:] or list(CASES)
if unknown := set(chosen) - CASES.keys():
    sys.exit(f"No such case: {', '.join(unknown)}. The cases are: {', '.join(CASES)}.")
for case in chosen:
    module = importlib.import_module(f"benchmarks.{CASES[case]}")
    getattr(module, case if CASES[case] != case else "main")()
