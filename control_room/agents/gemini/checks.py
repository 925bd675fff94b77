"""Finds the settings that would turn our hooks off in Gemini CLI, and its configured mode."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from control_room.agents.checks import Checks
from control_room.agents.gemini import extension
from control_room.agents.settings_file import read_settings

_SYSTEM = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli")


class GeminiChecks(Checks):
    mode_key = ("general", "defaultApprovalMode")

    def settings_files(self) -> list[Path]:
        places = (extension.home(self.env), self.folder / ".gemini", *map(Path, _SYSTEM))
        return [place / "settings.json" for place in dict.fromkeys(places)]

    def problems(self) -> Iterator[str]:
        name, link = extension.NAME, extension.LINK_COMMAND
        if not extension.is_linked(self.env):
            yield f"Our extension is not linked, so there are no hooks. Run: {link}"
        switches = read_settings(extension.home(self.env) / "extensions/extension-enablement.json")
        if _turned_off(switches.get(name, {}).get("overrides", []), self.folder):
            yield f"Our extension is disabled here. Run: gemini extensions enable {name}"
        for path in self.settings_files():
            match read_settings(path).get("hooksConfig"):
                case {"enabled": False}:
                    yield f"hooksConfig.enabled is false in {path}. Remove it."
                case {"disabled": list(names)} if name in names:
                    yield f"hooksConfig.disabled in {path} lists {name}. Remove it."


def _turned_off(overrides: list[str], folder: Path) -> bool:
    """Return whether these overrides disable the extension in a folder.

    Each is a folder, with `*` for those below it and `!` for off. The last that fits wins.
    """
    off = False
    for rule in overrides:
        place = rule.removeprefix("!")
        if f"{folder}/" == place or (place.endswith("*") and f"{folder}/".startswith(place[:-1])):
            off = rule.startswith("!")
    return off
