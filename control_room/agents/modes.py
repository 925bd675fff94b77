"""Tells when the room starts a CLI in its asking mode, over a mode that the user has configured."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from control_room.agents.checks import checks_for
from control_room.config.settings import INHERIT, AgentSettings
from control_room.vendors import CLIS


def overridden_modes(
    agents: Iterable[AgentSettings], root: Path, env: Mapping[str, str]
) -> list[str]:
    """Return a note for each configured mode that one of these agents would not run in."""
    notes = []
    for agent in agents:
        spec = CLIS.get(agent.cli or "")
        if spec is None or agent.permission_mode or agent.passes(*spec.mode_flags):
            continue
        configured = checks_for(spec, {**env, **agent.env}, agent.folder(root)).configured_mode()
        if configured and configured.mode not in spec.asking_modes:
            asking = spec.asking_modes[0]
            notes.append(
                f"{spec.title} runs in {asking} mode here, not in your {configured.mode} mode. "
                f"Give its agents `permission_mode: {INHERIT}` to follow {configured.path}, "
                f"or `permission_mode: {asking}` to drop this note."
            )
    return list(dict.fromkeys(notes))
