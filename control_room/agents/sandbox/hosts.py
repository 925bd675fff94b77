"""Asks git and the project's package managers which hosts they use, for `init`."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from control_room.config.sandbox import is_host

_PYTHON = ("pyproject.toml", "requirements.txt", "setup.py")
_PIP_DEFAULTS = (
    "from pip._internal.models.index import PyPI as index; "
    "print(index.simple_url, 'https://' + index.file_storage_domain)"
)
_QUESTIONS = (
    (("package.json",), ("npm", "config", "get", "registry")),
    (_PYTHON, ("python3", "-I", "-m", "pip", "config", "list")),
    (_PYTHON, ("python3", "-I", "-c", _PIP_DEFAULTS)),
    (("go.mod",), ("go", "env", "GOPROXY")),
    (("Gemfile",), ("gem", "sources")),
)
"""The files that show that a project uses a package manager, and the command that asks it."""
_IN_ADDRESS = re.compile(r"(?:https?|ssh|git)://(?:[^/\s]*@)?([\w.-]+)|\s[\w.-]+@([\w.-]+):")


def project_hosts(folder: Path, env: Mapping[str, str]) -> list[str]:
    """Return the hosts of a project's git remotes and package registries. This blocks."""
    commands: list[tuple[str, ...]] = [("git", "remote", "-v")]
    commands += [ask for files, ask in _QUESTIONS if any((folder / f).exists() for f in files)]
    quiet = {**env, "GOTOOLCHAIN": "local", "npm_config_update_notifier": "false"}
    said = "\n".join(_output(command, folder, quiet) for command in commands)
    hosts = {(in_url or in_remote).lower() for in_url, in_remote in _IN_ADDRESS.findall(said)}
    return sorted(filter(is_host, hosts))


def _output(command: tuple[str, ...], folder: Path, env: Mapping[str, str]) -> str:
    """Return what a command prints, or nothing if its program is missing or does not answer."""
    try:
        return subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True,
            text=True, errors="replace", timeout=20, check=False,
        ).stdout  # fmt: skip
    except (OSError, subprocess.TimeoutExpired):
        return ""
