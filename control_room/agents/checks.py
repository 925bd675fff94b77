"""Reads a CLI's own settings for the mode that they choose, and for what turns our hooks off."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import ClassVar, NamedTuple

from control_room.agents.settings_file import read_settings
from control_room.vendors.spec import CliSpec


class ConfiguredMode(NamedTuple):
    """Names the permission mode that a CLI's own settings choose, and the file that does."""

    mode: str
    path: Path


@dataclass(frozen=True)
class Checks:
    """Examines one CLI's settings for a folder. Each CLI's subclass says where they are."""

    env: Mapping[str, str]
    folder: Path

    mode_key: ClassVar[tuple[str, str] | None] = None
    """The section and the key of the setting that chooses the permission mode."""
    hooks_off_key: ClassVar[str | None] = None
    """The setting that turns all hooks off."""
    hooks_off_variables: ClassVar[tuple[str, ...]] = ()
    """The variables that do the same."""

    def settings_files(self) -> list[Path]:
        """Return the CLI's settings files. A later one overrides an earlier one."""
        return []

    def configured_mode(self) -> ConfiguredMode | None:
        """Return the permission mode that the settings choose, or None."""
        if self.mode_key is None:
            return None
        section, key = self.mode_key
        for path in reversed(self.settings_files()):
            values = read_settings(path).get(section)
            if isinstance(values, dict) and isinstance(values.get(key), str):
                return ConfiguredMode(values[key], path)
        return None

    def problems(self) -> Iterator[str]:
        """Yield each setting that would keep our hooks from running, with its fix."""
        for path in dict.fromkeys(self.settings_files()):
            if self.hooks_off_key and read_settings(path).get(self.hooks_off_key):
                yield f"{self.hooks_off_key} in {path} silences our hooks. Remove it."
        for name in self.hooks_off_variables:
            if self.env.get(name, "").lower() in ("1", "true"):
                yield f"{name} turns hooks off. Unset it."

    async def ask_for_problems(self, program: str) -> list[str]:
        """Return the further problems that only the running program can tell."""
        return []


def checks_for(spec: CliSpec, env: Mapping[str, str], folder: Path) -> Checks:
    """Return the checks that a CLI's spec names, or ones that find nothing."""
    chosen: type[Checks] = resolve_name(spec.checks) if spec.checks else Checks
    return chosen(env, folder)
