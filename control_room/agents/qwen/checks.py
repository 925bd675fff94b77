"""Finds the settings that would turn our hooks off in Qwen Code, and its configured mode."""

from __future__ import annotations

from pathlib import Path

from control_room.agents.checks import Checks
from control_room.agents.qwen.settings import defaults_file, system_file
from control_room.agents.settings_file import cli_home


class QwenChecks(Checks):
    mode_key = ("tools", "approvalMode")
    hooks_off_key = "disableAllHooks"
    hooks_off_variables = ("QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE")

    def settings_files(self) -> list[Path]:
        places = (cli_home(self.env, "QWEN_HOME", ".qwen"), self.folder / ".qwen")
        own = [place / "settings.json" for place in places]
        return [defaults_file(self.env), *own, system_file(self.env)]
