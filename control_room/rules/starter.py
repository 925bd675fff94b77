"""Builds the rules that `init` offers: routine work passes, and the rest is still asked."""

from __future__ import annotations

from collections.abc import Iterable

Commented = list[tuple[str, str]]

_ALLOW = [
    ("Read(**)", "read in the agent's own folder"),
    ("Edit(**)", "edit there, except settings and .git"),
    ("Bash(git status *)", "read-only git"),
    ("Bash(git diff *)", "read-only git"),
    ("Bash(git log *)", "read-only git"),
    ("Bash(git show *)", "read-only git"),
    ("Bash(git blame *)", "read-only git"),
    ("Bash(git ls-files *)", "read-only git"),
    ("Bash(git rev-parse *)", "read-only git"),
    ("Bash(git branch)", "list branches"),
    ("Bash(git branch --show-current)", "name the branch"),
    ("Bash(git add *)", "stage changes"),
    ("Bash(git commit *)", "commit them"),
    ("Bash(cd *)", "change folder"),
    ("Bash(pwd)", "name the folder"),
    ("Bash(ls *)", "list files"),
    ("Bash(cat *)", "print files"),
    ("Bash(head *)", "print their start"),
    ("Bash(tail *)", "print their end"),
    ("Bash(wc *)", "count their lines"),
    ("Bash(grep *)", "search them"),
    ("Bash(echo *)", "print text; not into a file"),
]
_ASK = [
    ("Bash(git push *)", "publishing is your call"),
    ("Bash(git * --output*)", "makes read-only git write a file"),
    ("Read(**/.env)", "secrets"),
    ("Read(**/.env.*local)", "secrets"),
]
_DENY = [
    ("Read(~/.ssh/**)", "your keys"),
    ("Read(~/.aws/**)", "your keys"),
]

_PYTHON = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt")
_PYTHON_RUNNERS = {"uv.lock": "uv run", "poetry.lock": "poetry run", "pdm.lock": "pdm run"}
_NODE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
# Build tools take further goals as arguments, so theirs get no wildcard: `make test deploy`.
_TESTS = {
    "Cargo.toml": ("cargo test *", "cargo check *"),
    "go.mod": ("go test *", "go vet *"),
    "Makefile": ("make test", "make check"),
    "justfile": ("just test",),
    "Gemfile": ("bundle exec rspec *", "bundle exec rake test"),
    "pom.xml": ("mvn test",),
    "gradlew": ("./gradlew test",),
    "mix.exs": ("mix test *",),
    "Package.swift": ("swift test *",),
    "deno.json": ("deno test *",),
}


def starter(names_in_project_folder: Iterable[str]) -> tuple[Commented, Commented, Commented]:
    """Return the allow, ask and deny rules for a project, each with a short comment."""
    tests = _test_commands(set(names_in_project_folder))
    allow = _ALLOW + [(f"Bash({command})", "the project's tests") for command in tests]
    return allow, list(_ASK), list(_DENY)


def _test_commands(names: set[str]) -> list[str]:
    commands = []
    if "package.json" in names:
        manager = next((tool for lock, tool in _NODE_MANAGERS.items() if lock in names), "npm")
        commands += [f"{manager} test *", f"{manager} run test *"]
    if names.intersection(_PYTHON):
        commands += ["pytest *", "python -m pytest *", "python3 -m pytest *"]
        commands += [f"{run} pytest *" for lock, run in _PYTHON_RUNNERS.items() if lock in names]
        commands += [".venv/bin/pytest *"] if ".venv" in names else []
    return commands + [command for name in _TESTS if name in names for command in _TESTS[name]]
