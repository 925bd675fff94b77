"""Builds the rules that `init` offers: routine work passes, and the rest is still asked."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from control_room.rules import shell
from control_room.rules.commands import Arguments
from control_room.rules.recognition import recognise
from control_room.rules.set_matches import matches_command
from control_room.rules.sets.toolchains import TASK

Commented = list[tuple[str, str]]

_ALLOW = [
    ("ReadOnly", "reading, and commands that only look"),
    ("Edit(**)", "edits in the agent's own folder"),
    ("LocalChanges", "git add, commit, switch, fetch; mkdir"),
    ("WebSearch", "searching, but not fetching pages"),
]
_ASK = [
    ("Secrets", "keys, logins and env files"),
    ("Destructive", "publishes, skips checks or loses work"),
]
_DENY = [
    ("Read(~/.ssh/**)", "your keys"),
    ("Read(~/.aws/**)", "your keys"),
]

_MARKERS = {
    "GoTasks": "go.mod go.work",
    "RustTasks": "cargo.toml",
    "NodeTasks": "package.json tsconfig.json deno.json* bun.lock* pnpm-*.yaml",
    "PythonTasks": "pyproject.toml setup.py setup.cfg pytest.ini tox.ini requirements*.txt pipfile",
    "DotnetTasks": "*.sln *.slnx *.csproj *.fsproj",
    "JavaTasks": "pom.xml gradlew *.gradle *.gradle.kts",
    "RubyTasks": "gemfile rakefile",
    "PhpTasks": "composer.json",
    "SwiftTasks": "package.swift *.xcodeproj",
    "ElixirTasks": "mix.exs",
    "DartTasks": "pubspec.yaml",
    "NativeTasks": "cmakelists.txt build.zig",
    "NixTasks": "*.nix",
    "MakeTasks": "makefile gnumakefile justfile .justfile taskfile.y*ml mise.toml .mise.toml",
}
"""For each set, the names of the files that show that a project has use for it."""
_NODE_MANAGERS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_MAX_SCRIPT_RULES = 4


def starter(
    file_names: Iterable[str], scripts: Mapping[str, str] | None = None
) -> tuple[Commented, Commented, Commented]:
    """Return the allow, ask and deny rules for a project, each with a short comment.

    `scripts` are those of its package.json.
    """
    names = {name.lower() for name in file_names}
    allow, ask = list(_ALLOW), list(_ASK)
    for set_name, markers in _MARKERS.items():
        if any(fnmatchcase(name, marker) for name in names for marker in markers.split()):
            allow.append((set_name, "build, lint, format and test"))
    manager = next((tool for lock, tool in _NODE_MANAGERS.items() if lock in names), "npm")
    routine = []
    for name, script in (scripts or {}).items():
        if not re.fullmatch(r"\w[\w:.-]*", name):
            continue
        if not re.fullmatch(TASK, name):
            routine += [name] if _is_routine(script) else []
        elif any(_is_destructive(scripts or {}, f"{when}{name}") for when in ("pre", "", "post")):
            ask.append((f"Bash({manager} * {name} *)", "this script does more than its name says"))
    allow += [
        (f"Bash({manager} run {n})", "a script of yours") for n in routine[:_MAX_SCRIPT_RULES]
    ]
    return allow, ask, list(_DENY)


def _is_routine(script: str) -> bool:
    line = shell.read(script)
    is_plain = line.commands and not (line.doubt or line.construct)
    return bool(is_plain) and all(
        recognise(command, ["NodeTasks"]) and not command.assignments
        for command in line.all_commands
    )


def _is_destructive(scripts: Mapping[str, str], name: str) -> bool:
    """Return whether a script runs what Destructive matches. A build may remove old output."""
    commands = shell.read(scripts.get(name, "")).all_commands
    return any(matches_command("Destructive", Arguments(c)) for c in commands if c.program != "rm")
