"""Suggests rules for when the operator wants a call, and calls like it, always allowed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from control_room.rules import programs, shell
from control_room.rules.calls import Call, server_of
from control_room.rules.files import PathCache, Resolver, below, real_path
from control_room.rules.judge import Rules
from control_room.rules.programs import names
from control_room.rules.syntax import tidy
from control_room.rules.urls import read_url
from control_room.rules.wildcards import escape
from control_room.rules.words import Command, Word
from control_room.vendors.calls import ToolCall

_MAX_RULES = 8

# A wildcard is offered only after programs known to be narrow: any other may run its arguments.
_NARROW = names(
    "ls cat head tail wc grep diff echo pwd cd mkdir touch which stat file du df tree jq cut tr "
    "sleep date basename dirname pytest mypy pyright ruff black flake8 eslint prettier tsc jest "
    "vitest rspec rubocop phpunit shellcheck gofmt"
)
_VERBS = {
    "git": names(
        "status diff log show blame add commit fetch pull merge switch branch tag stash mv "
        "ls-files rev-parse describe cherry-pick"
    ),
    **dict.fromkeys(
        ("npm", "pnpm", "yarn", "bun"), names("test ls outdated view audit lint build")
    ),
    "cargo": names("test build check clippy fmt doc bench tree"),
    "go": names("test build vet fmt list doc"),
    "docker": names("ps images logs inspect build"),
    "kubectl": names("get describe logs"),
    **dict.fromkeys(("pip", "pip3"), names("list show freeze")),
    **dict.fromkeys(("dotnet", "swift", "mix", "mvn", "gradle"), names("test build")),
    "uv": names("sync lock tree"),
}
_SCRIPT = re.compile(r"(npm|pnpm|yarn|bun) run \w[\w:.-]*|gh \w+ (view|list|status|diff|checks)")
_INTERPRETERS = re.compile(r"(python|node|ruby|perl|php|lua|deno|psql|mysql|sqlite)[\d.]*")


def offers(call: Call, *, resolve: Resolver = real_path) -> list[tuple[str, ...]]:
    """Return sets of rules that each allow the call, from the narrowest to the widest."""
    found: list[tuple[str, ...]] = []
    for choice in _choices(call, call.parse(), resolve):
        try:
            rules = tuple(dict.fromkeys(tidy(rule) for rule in dict.fromkeys(choice)))
        except ValueError:
            continue
        fresh = 0 < len(rules) <= _MAX_RULES and rules not in found
        if fresh and Rules(rules, resolve=resolve).judge(call).decision == "allow":
            found.append(rules)
    return found


def _choices(call: Call, parsed: ToolCall, resolve: Resolver) -> Iterator[list[str]]:
    tool = parsed.rule
    if parsed.doubt:
        return
    if tool == "Bash":
        commands = [c for c in shell.read(parsed.subjects[0]).commands if not c.does_nothing]
        if not any(map(_runs_its_input, commands)):
            yield [_bash(command, None) for command in commands]
            yield [_bash(command, _prefix(command)) for command in commands]
    elif tool in ("Read", "Edit"):
        cache = PathCache(call.folder, resolve)
        start = posixpath.join(call.folder, parsed.cwd)
        choices = [
            _widening_patterns(cache.file(path, start).real, cache) for path in parsed.subjects
        ]
        for step in range(3):
            yield [f"{tool}({each[min(step, len(each) - 1)]})" for each in choices]
    elif tool == "WebFetch":
        if not any("*" in text or "%2a" in text.lower() for text in parsed.subjects):
            yield [f"WebFetch({text})" for text in parsed.subjects]
        yield [f"WebFetch(domain:{url.host})" for url in map(read_url, parsed.subjects) if url]
    elif parsed.subjects:
        yield [f"{tool}({escape(name)})" for name in parsed.subjects]
        yield [tool]
    else:
        yield [tool]
        yield [server_of(tool)]


def _runs_its_input(command: Command) -> bool:
    """Return whether a command runs its input, so that any rule for it would allow anything.

    An example is `curl … | python`.
    """
    if any(_runs_its_input(inner) for _, inner in command.runs):
        return True
    texts = [word.text for word in command.words[1:]]
    if command.program == "xargs":
        return not all(_prefix(inner) is not None for _, inner in command.runs)
    no_script = "-" in texts or all(t.startswith("-") and t != "--version" for t in texts)
    return no_script and _INTERPRETERS.fullmatch(command.program) is not None


def _prefix(command: Command) -> int | None:
    """Return how many words say what the command does, or None if a wildcard would be unsafe."""
    texts = [word.text for word in command.words]
    if not texts:
        return None
    if command.runs:
        inner = command.runs[0][1]
        plain = command.program in ("timeout", "nice", "env") or programs.runner_length(command)
        length = _prefix(inner) if plain and len(command.runs) == 1 else None
        is_tail = inner.words == command.words[-len(inner.words) :]
        return len(texts) - len(inner.words) + length if length and is_tail else None
    if command.program.startswith("python") and texts[1:2] == ["-m"]:
        return 3 if texts[2:] and texts[2] in _NARROW | {"unittest"} else None
    if command.program in _NARROW:
        return 1
    if texts[1:] and texts[1] in _VERBS.get(command.program, ()):
        return 2
    return 3 if texts[2:] and _SCRIPT.fullmatch(" ".join(texts[:3])) else None


def _bash(command: Command, length: int | None) -> str:
    """Return the rule for a command. The words after the first `length` become a wildcard."""
    parts = [_spell(word) for word in (*command.assignments, *command.words[:length])]
    if length is not None:
        parts.append("*")
    parts += [f"{r.operator} {_spell(r.target)}" for r in command.file_redirects]
    return f"Bash({' '.join(parts)})"


def _spell(word: Word) -> str:
    """Return a pattern for this word alone, in which no `*` is a wildcard."""
    if word.expands or not ("*" in word.mask or "{" in word.source or "\n" in word.source):
        return word.source
    parts = []
    for run in re.finditer(r"['\\]+|[^'\\]+", word.mask):
        text = word.text[run.start() : run.end()]
        quoted = "'" + text.replace("'", r"'\''") + "'"
        parts.append(quoted if run[0][0] in "'\\" else text.replace("*", r"\*"))
    return "".join(parts)


def _widening_patterns(path: str, cache: PathCache) -> list[str]:
    """Return patterns for a file, its folder, and the project's top folder that holds it."""
    inside, home = below(cache.file(".").real, path), below(cache.file("~").real, path)
    if inside is not None:
        top, rest = "./", inside
    else:
        top, rest = ("/", path[1:]) if home is None else ("~/", home)
    if not rest:
        return ["**"] if inside is not None else [top.rstrip("/")]
    *folders, name = (escape(part) for part in rest.split("/"))
    # A search names a folder or a glob, and the next one will name another.
    folders = folders[: next((at for at, f in enumerate(folders) if "*" in f), None)]
    patterns = [top + escape(rest)]
    if inside is not None:
        return [*patterns, *(top + "/".join([*kept, "**"]) for kept in (folders, folders[:1]))]
    hidden = any(part.startswith(".") for part in (*folders, name))
    holds_home = below(posixpath.dirname(path), cache.file("~").real) is not None
    if len(folders) >= 2 and not hidden and not holds_home:
        patterns.append(top + "/".join([*folders, "**"]))
    return patterns
