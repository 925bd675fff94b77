"""Runs one shell command under an agent's limits, outside any turn of that agent.

Codex's `sandbox` command does the confining, whichever CLI the agent runs.
"""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path

from control_room.agents.profile import Launch
from control_room.agents.sandbox.limits import Limits
from control_room.agents.sandbox.support import machine_problem
from control_room.vendors import CLIS


def confined_command(
    line: str, limits: Limits, folder: Path, env: Mapping[str, str]
) -> tuple[Launch, None] | tuple[None, str]:
    """Return how to run a shell line confined, or else None and the reason. This blocks.

    `limits` is `agent.confinement.limits`, or comes from `prepare_limits`. The launch's `env` is
    the whole environment, and it starts in `folder`.
    """
    from control_room.agents.codex import sandbox as codex

    spec = CLIS["codex"]
    program = shutil.which(spec.program, path=env.get("PATH"))
    if program is None:
        return None, f"Confining a single command needs {spec.title}. Run: {spec.install}"
    if problem := machine_problem(codex.LINUX_PROGRAMS, env):
        return None, problem
    argv = [program, "sandbox", "--permission-profile", codex.PROFILE, "--cd", str(folder)]
    argv += [*codex.flags(limits), "--", "/bin/sh", "-c", line]
    kept = {name: value for name, value in env.items() if name not in limits.secret_variables}
    return Launch(argv, {**kept, **limits.env}), None
