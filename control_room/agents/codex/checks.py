"""Finds why our hooks would not run in Codex, and its configured mode."""

from __future__ import annotations

import tomllib

from control_room.agents.checks import Checks, ConfiguredMode
from control_room.agents.codex.launch import app_server_arguments, list_hooks
from control_room.agents.settings_file import cli_home


class CodexChecks(Checks):
    def configured_mode(self) -> ConfiguredMode | None:
        """Return the approval policy in the project's settings or else the user's, or None."""
        for place in (self.folder / ".codex", cli_home(self.env, "CODEX_HOME", ".codex")):
            path = place / "config.toml"
            try:
                policy = tomllib.loads(path.read_text()).get("approval_policy")
            except (OSError, ValueError):
                continue  # Codex will say what is wrong with its own file.
            if policy:
                return ConfiguredMode(policy if isinstance(policy, str) else "granular", path)
        return None

    async def ask_for_problems(self, program: str) -> list[str]:
        found = await list_hooks([program, *app_server_arguments()], self.env, self.folder)
        return [f"Our hooks will not run. {found.problem}"] if found.problem else []
