"""Finds the settings that would turn our hooks off in Claude Code, and its configured mode."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from control_room.agents.profile import ConfiguredMode
from control_room.agents.settings_file import read_settings

_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


def settings_files(env: Mapping[str, str], folder: Path) -> list[Path]:
    """Return the user's, the project's and the administrator's settings files."""
    home = Path(env.get("HOME") or Path.home())
    files = [Path(env.get("CLAUDE_CONFIG_DIR") or home / ".claude", "settings.json")]
    files += [folder / ".claude" / name for name in ("settings.json", "settings.local.json")]
    for place in _MANAGED:
        files += [Path(place, "managed-settings.json"), *Path(place).glob("managed-*.d/*.json")]
    return list(dict.fromkeys(files))


def configured_mode(env: Mapping[str, str], folder: Path) -> ConfiguredMode | None:
    for path in reversed(settings_files(env, folder)):
        match read_settings(path).get("permissions"):
            case {"defaultMode": str(mode)}:
                return ConfiguredMode(mode, path)
    return None


def problems(env: Mapping[str, str], folder: Path) -> Iterator[str]:
    for path in settings_files(env, folder):
        settings = read_settings(path)
        if settings.get("disableAllHooks"):
            yield f"disableAllHooks in {path} silences our hooks. Remove it."
        if settings.get("allowManagedHooksOnly") and path.name.startswith("managed"):
            yield f"allowManagedHooksOnly in {path} silences our hooks. Ask your administrator."
    if env.get("CLAUDE_CODE_SIMPLE", "").lower() in ("1", "true"):
        yield "CLAUDE_CODE_SIMPLE turns hooks off. Unset it."
