"""Runs the named benchmarks, or all of them: python -m benchmarks [CASE...]

`targets` stands for the seven cases by which the speed of the whole product is judged.
"""

import importlib
import sys

CASES = {
    **dict.fromkeys(("echo", "flood", "drain", "busy", "memory", "idle", "start"), "multiplexers"),
    **dict.fromkeys(("panes", "endless", "attaches"), "scale"),
    **dict.fromkeys(("claude", "codex", "gemini"), "calls"),
    "command": "command",
    "relay": "relay",
    "replay": "replay",
    "rules": "rules",
    "checkpoints": "checkpoints",
    "approvals": "approvals",
    "links": "links",
    "history": "history",
    "stalls": "stalls",
}
TARGETS = ["start", "echo", "flood", "drain", "memory", "command", "claude"]

named = sys.argv[1:] or list(CASES)
chosen = [case for name in named for case in (TARGETS if name == "targets" else [name])]
if unknown := set(chosen) - CASES.keys():
    sys.exit(f"No such case: {', '.join(unknown)}. Use `targets`, or: {', '.join(CASES)}.")
for case in chosen:
    module = importlib.import_module(f"benchmarks.{CASES[case]}")
    getattr(module, case if CASES[case] != case else "main")()
