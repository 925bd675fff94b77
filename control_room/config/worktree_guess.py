"""Finds the `copy`, `setup` and `check` that suit a project's worktrees, for `init`."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath

from control_room.base.text import decode
from control_room.config import project
from control_room.rules.globs import list_folder

_NODE_LOCKS = {
    "pnpm-lock.yaml": ("pnpm install --frozen-lockfile", "pnpm test"),
    "yarn.lock": ("yarn install --frozen-lockfile", "yarn test"),
    "bun.lock": ("bun install --frozen-lockfile", "bun run test"),
    "bun.lockb": ("bun install --frozen-lockfile", "bun run test"),
    "package-lock.json": ("npm ci", "npm test"),
    # Without a lock file, a new one would be an uncommitted change in every worktree.
    "package.json": ("npm install --no-package-lock", "npm test"),
}
_PYTHON_LOCKS = {
    "uv.lock": ("uv sync", "uv run pytest"),
    "poetry.lock": ("poetry install", "poetry run pytest"),
    "pdm.lock": ("pdm install", "pdm run pytest"),
    "Pipfile.lock": ("pipenv sync --dev", "pipenv run pytest"),
}
_PYTHON_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "Pipfile", "requirements.txt")
_OTHERS = {
    "Cargo.toml": (None, "cargo test"),
    "go.mod": (None, "go test ./..."),
    "gradlew": (None, "./gradlew test"),
    "pom.xml": (None, "mvn test"),
    "mix.exs": ("mix deps.get", "mix test"),
    "Package.swift": (None, "swift test"),
    "Gemfile": ("bundle install", None),
    ".rspec": (None, "bundle exec rspec"),
    "composer.json": ("composer install", None),
}
_LOCAL_FILE = re.compile(r"\.env(\.[\w.-]+)?|\.envrc|\.dev\.vars|local\.properties")
_FOR_PRODUCTION = re.compile(r"\bprod(uction)?\b")


@dataclass(frozen=True)
class WorktreeGuess:
    copy: list[str]
    setup: str | None
    check: str | None


def guess(folder: Path, ignored: Iterable[str]) -> WorktreeGuess:
    """Return the settings for a project. `ignored` holds the paths that git ignores there."""
    names = set(list_folder(str(folder)))
    steps = [_node(names, project.scripts(folder)), _python(folder, names)]
    steps += [step for marker, step in _OTHERS.items() if marker in names]
    setup = " && ".join(setup for setup, _ in steps if setup)
    check = _make_target(folder) or " && ".join(check for _, check in steps if check)
    copy = sorted(path for path in ignored if _is_local_settings(path))
    return WorktreeGuess(copy, setup or None, check or None)


def _is_local_settings(path: str) -> bool:
    name = PurePath(path).name
    is_folder = path.endswith("/")  # A virtual environment may be called .env.
    return bool(_LOCAL_FILE.fullmatch(name)) and not is_folder and not _FOR_PRODUCTION.search(name)


def _node(names: Container[str], scripts: Mapping[str, str]) -> tuple[str | None, str | None]:
    if "package.json" not in names:
        return None, None
    setup, check = next(step for lock, step in _NODE_LOCKS.items() if lock in names)
    test = scripts.get("test", "")
    return setup, check if test and "no test specified" not in test else None


def _python(folder: Path, names: Container[str]) -> tuple[str | None, str | None]:
    locked = (step for lock, step in _PYTHON_LOCKS.items() if lock in names)
    setup, check = next(locked, (None, "python3 -m pytest"))
    has_own_file = "pytest.ini" in names or "conftest.py" in names
    uses_pytest = has_own_file or any("pytest" in _text(folder / name) for name in _PYTHON_FILES)
    return setup, check if uses_pytest else None


def _make_target(folder: Path) -> str | None:
    """Return the Makefile's own command for the tests, which knows more than any guess."""
    text = _text(folder / "Makefile")
    for target in ("test", "check"):
        if re.search(rf"^{target}\s*:(?!=)", text, flags=re.MULTILINE):
            return f"make {target}"
    return None


def _text(file: Path) -> str:
    try:
        return decode(file.read_bytes())
    except (OSError, ValueError):
        return ""
