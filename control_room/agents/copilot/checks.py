"""Finds the settings that would turn our hooks off in Copilot CLI."""

from __future__ import annotations

from pathlib import Path

from control_room.agents.checks import Checks


class CopilotChecks(Checks):
    hooks_off_key = "disableAllHooks"

    def settings_files(self) -> list[Path]:
        """Return the project's files. In the user's own, that key spares a plugin's hooks."""
        project = self.folder / ".github" / "copilot"
        return [project / "settings.json", project / "settings.local.json"]
