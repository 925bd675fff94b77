"""Lists where logins and package caches are kept, and which variables hold secrets."""

from __future__ import annotations

import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from string import Template

from control_room.base import system
from control_room.vendors import CLIS

_LOGINS_AT_HOME = (
    ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker/config.json", ".netrc", ".npmrc",
    ".pypirc", ".git-credentials", ".pgpass", ".vault-token", ".password-store",
    ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".m2/settings.xml",
    ".terraform.d/credentials.tfrc.json", ".cache/huggingface/token", ".local/share/keyrings",
    ".bash_history", ".zsh_history", ".mozilla", "Library/Keychains", "Library/Cookies",
)  # fmt: skip
_LOGINS_IN_CONFIG = (
    "gh", "glab-cli", "gcloud", "git/credentials", "op", "rclone", "github-copilot",
    "google-chrome", "chromium",
)  # fmt: skip

_CACHES = (
    ("pip3", "PIP_CACHE_DIR", "{cache}/pip"),
    ("uv", "UV_CACHE_DIR", "{xdg}/uv"),
    ("poetry", "POETRY_CACHE_DIR", "{cache}/pypoetry"),
    ("npm", "npm_config_cache", "{home}/.npm"),
    ("yarn", "YARN_CACHE_FOLDER", "{cache}/yarn"),
    ("yarn", "", "{home}/.yarn/berry/cache"),
    ("pnpm", "", "{cache}/pnpm"),
    ("pnpm", "", "{data}/pnpm/store"),
    ("bun", "BUN_INSTALL_CACHE_DIR", "{home}/.bun/install/cache"),
    ("deno", "DENO_DIR", "{cache}/deno"),
    ("cargo", "", "{home}/.cargo/registry"),
    ("cargo", "", "{home}/.cargo/git"),
    ("go", "GOCACHE", "{cache}/go-build"),
    ("go", "", "{home}/go/pkg"),
    ("java", "", "{home}/.m2/repository"),
    ("java", "", "{home}/.gradle/caches"),
    ("dotnet", "NUGET_PACKAGES", "{home}/.nuget/packages"),
    ("composer", "COMPOSER_CACHE_DIR", "{cache}/composer"),
)
"""A program, the variable that moves its cache, and the usual place."""

_SECRET_NAME = re.compile(r"(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS|\w*KEY)($|_)")


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def logins(env: Mapping[str, str]) -> list[Path]:
    """Return the usual places of the user's keys and logins, whether or not they exist."""
    home = home_of(env)
    config = Path(env.get("XDG_CONFIG_HOME") or home / ".config")
    known = {name: value for name, value in env.items() if value}
    of_clis = [
        Template(path).safe_substitute(known) for cli in CLIS.values() for path in cli.logins
    ]
    return [
        *(home / name for name in _LOGINS_AT_HOME),
        *(config / name for name in _LOGINS_IN_CONFIG),
        *(home / path for path in of_clis if not path.startswith("$")),
    ]


def caches(env: Mapping[str, str]) -> list[Path]:
    """Return the cache folder of each package manager that is installed."""
    home = home_of(env)
    xdg = env.get("XDG_CACHE_HOME") or home / ".cache"
    cache, data = xdg, env.get("XDG_DATA_HOME") or home / ".local/share"
    if system.MACOS:
        cache, data = home / "Library/Caches", home / "Library"
    return [
        Path(env.get(variable) or usual.format(home=home, xdg=xdg, cache=cache, data=data))
        for program, variable, usual in _CACHES
        if shutil.which(program, path=env.get("PATH"))
    ]


def is_secret_variable(name: str) -> bool:
    """Return whether a variable's name says that it holds a key, token or password."""
    return bool(_SECRET_NAME.search(name)) and not name.startswith("GIT_CONFIG_")
