"""Finds the settings that would turn our hooks off in Claude Code, and its configured mode."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from control_room.agents.checks import Checks
from control_room.agents.settings_file import cli_home, read_settings

_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


class ClaudeChecks(Checks):
    mode_key = ("permissions", "defaultMode")
    hooks_off_key = "disableAllHooks"
    hooks_off_variables = ("CLAUDE_CODE_SIMPLE",)

    def settings_files(self) -> list[Path]:
        project = self.folder / ".claude"
        files = [cli_home(self.env, "CLAUDE_CONFIG_DIR", ".claude") / "settings.json"]
        files += [project / "settings.json", project / "settings.local.json"]
        for place in map(Path, _MANAGED):
            files += [place / "managed-settings.json", *place.glob("managed-*.d/*.json")]
        return list(dict.fromkeys(files))

    def problems(self) -> Iterator[str]:
        yield from super().problems()
        for path in self.settings_files():
            if path.name.startswith("managed") and read_settings(path).get("allowManagedHooksOnly"):
                yield f"allowManagedHooksOnly in {path} silences our hooks. Ask your administrator."
