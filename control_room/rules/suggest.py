"""Offers rules for when the operator wants a call, and calls like it, always allowed.

Every offer is safe to keep, so the widest is the default.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from control_room.rules import shell
from control_room.rules.calls import Call
from control_room.rules.files import PathCache, Resolver, below, real_path
from control_room.rules.judge import Rules
from control_room.rules.prefixes import runs_its_input, safe_prefix
from control_room.rules.programs import names
from control_room.rules.recognition import recognise
from control_room.rules.sets.toolchains import TOOLCHAINS
from control_room.rules.syntax import tidy
from control_room.rules.urls import read_url
from control_room.rules.wildcards import escape
from control_room.rules.words import Command, Word
from control_room.vendors.calls import ToolCall, is_usable

Offer = tuple[str, ...]
"""Rules that are kept together."""

_MAX_RULES = 8
_MAX_CANDIDATES = 40
_SAFE_SETS = ("LocalChanges", "ReadOnly")
"""These know the safe options of commands such as `find` and `git commit`, as no wildcard can."""
_SERVICE_CLIENTS = names("gh docker podman kubectl")
"""Outside the sandbox only these get a wildcard. Others would write anywhere, or run its code."""
_LEADS_OUT = re.compile(r"^[/~]|(^|/)\.(\.|git)(/|$)")
_RISKY_FILES = {
    "Read": (".env", ".env.production", "server.key"),
    "Edit": (".husky/pre-commit", ".github/workflows/ci.yml"),
}
"""An offer for the whole folder needs ask or deny rules that stop these."""
_LIBRARIES = re.compile(
    r"(.*?/(node_modules|site-packages|pkg/mod|\.cargo/registry|\.m2/repository|\.nuget/packages"
    r"|\.claude/plugins/cache|\.claude/skills))/"
)
_TEMPORARY = re.compile(r"(/private)?/tmp/")
_RISKY_TOOL_WORDS = names(
    "exec execute eval evaluate javascript script shell bash terminal command sql run workflow "
    "delete remove drop destroy merge push publish deploy"
)


@dataclass(frozen=True)
class InForce:
    """Holds the rules that an offer adds to."""

    allow: Sequence[str] = ()
    """What the agent is already allowed, which an offer leaves out."""
    restrictions: Sequence[str] = ()
    """The ask and deny rules that hold for every agent."""


def offers(
    call: Call, in_force: InForce | None = None, *, resolve: Resolver = real_path
) -> list[Offer]:
    """Return the offers that each allow the call, from the narrowest to the default."""
    return list(dict.fromkeys(_Offers(call, in_force or InForce(), resolve).each()))


def narrowest(call: Call, *, resolve: Resolver = real_path) -> Offer:
    """Return the narrowest rules that allow the whole call by themselves, or none."""
    return next(_Offers(call, InForce(), resolve, only_safe=False).each(), ())


class _Offers:
    """Works out the offers for one call."""

    def __init__(
        self, call: Call, in_force: InForce, resolve: Resolver, *, only_safe: bool = True
    ) -> None:
        self._call = call
        self._allow = in_force.allow
        self._restrictions = Rules(ask=in_force.restrictions, resolve=resolve)
        self._resolve = resolve
        self._only_safe = only_safe

    def each(self) -> Iterator[Offer]:
        for choice in self._choices(self._call.parse()):
            if self._call.leaves_sandbox:
                choice = [re.sub(r"^Bash\(", "Unsandboxed(", rule) for rule in choice]
            rules = _valid(choice)
            if len(rules) <= _MAX_CANDIDATES and self._allows(rules):
                needed = self._needed(rules)
                if 0 < len(needed) <= _MAX_RULES:
                    yield needed

    def _allows(self, rules: Iterable[str]) -> bool:
        together = Rules([*self._allow, *rules], resolve=self._resolve)
        return together.judge(self._call).decision == "allow"

    def _needed(self, rules: Offer) -> Offer:
        """Return the rules without those that the rules in force make needless."""
        if not self._only_safe:
            return rules
        rules = tuple(rule for rule in rules if rule not in self._allow)
        for rule in rules:
            others = tuple(other for other in rules if other != rule)
            if self._allows(others):
                rules = others
        return rules

    def _stopped(self, tool: str, key: str, values: Iterable[str]) -> bool:
        """Return whether an ask or deny rule stops each of these calls."""
        calls = (replace(self._call, tool=tool, input={key: value}) for value in values)
        return not self._only_safe or all(self._restrictions.judge(call).rule for call in calls)

    def _choices(self, parsed: ToolCall) -> Iterator[list[str]]:
        tool = parsed.rule
        if parsed.doubt:
            return
        if tool == "Bash":
            yield from self._shell_choices(parsed)
        elif tool in ("Read", "Edit"):
            cache = PathCache(self._call.folder, self._resolve)
            start = posixpath.join(self._call.folder, parsed.cwd)
            paths = [cache.file(path, start).real for path in parsed.subjects]
            choices = [self._path_patterns(tool, path, cache) for path in paths]
            for step in range(3) if all(choices) else ():
                yield [f"{tool}({each[min(step, len(each) - 1)]})" for each in choices]
        elif tool == "WebFetch":
            if not any("*" in text or "%2a" in text.lower() for text in parsed.subjects):
                yield [f"WebFetch({text})" for text in parsed.subjects]
            yield [f"WebFetch(domain:{url.host})" for url in map(read_url, parsed.subjects) if url]
        elif parsed.subjects:
            yield [f"{tool}({escape(name)})" for name in parsed.subjects]
            if tool in ("Spawn", "Agent"):  # What the new agent does is judged in its turn.
                yield [tool]
            elif tool == "Skill" and ":" in parsed.subjects[0]:
                yield [f"Skill({escape(parsed.subjects[0].partition(':')[0])}:*)"]
        elif not (self._only_safe and _sounds_risky(tool)):
            yield [tool]

    def _shell_choices(self, parsed: ToolCall) -> Iterator[list[str]]:
        """Yield the exact commands, then their safe starts, and then sets in place of the rest."""
        line = shell.read(parsed.subjects[0])
        commands = [each for each in line.commands if not runs_its_input(each)]
        starts = [(command, self._prefix_length(command)) for command in commands]
        yield [_bash(command, None) for command in commands]
        yield [_bash(command, length) for command, length in starts]
        further = [*self._folders_read(line, parsed), *_SAFE_SETS]
        further = [rule for rule in further if rule not in self._allow]
        if self._only_safe and further:
            exact = [_bash(command, None) for command, length in starts if length is None]
            wide = [_bash(command, length) for command, length in starts if length is not None]
            # Of two rules that do the same, the earlier is left out.
            yield [*exact, *further, *wide]

    def _folders_read(self, line: shell.Line, parsed: ToolCall) -> list[str]:
        """Return a Read rule for each folder outside the project that a line may safely read."""
        cache = PathCache(self._call.folder, self._resolve)
        start = posixpath.join(self._call.folder, parsed.cwd)
        read = filter(is_usable, islice(line.files()[0], _MAX_RULES))
        paths = [cache.file(path, start).real for path in read]
        outside = [path for path in paths if below(cache.file(".").real, path) is None]
        folders = filter(None, (_outside_folder("Read", path, cache) for path in outside))
        return [f"Read({_outside_pattern(folder, cache)}/**)" for folder in folders]

    def _prefix_length(self, command: Command) -> int | None:
        """Return how many words a wildcard may follow, or None if it would be unsafe."""
        prefix = safe_prefix(command)
        if prefix is None:
            return None
        if self._call.leaves_sandbox and command.program not in _SERVICE_CLIENTS:
            return None
        if self._toolchain_refuses(command, prefix.length):
            return None
        start = " ".join(word.source for word in command.words[: prefix.length])
        risky = (f"{start} {ending}" for ending in prefix.risky_endings)
        return prefix.length if self._stopped("Bash", "command", risky) else None

    def _toolchain_refuses(self, command: Command, length: int) -> bool:
        """Return whether an allowed toolchain set knows a command's start, and left it out.

        The set covers the safe forms already, so a wildcard would add only the others.
        """
        sets = [each.name for each in TOOLCHAINS if each.name in self._allow]
        if recognise(Command(command.words[:length]), sets) is None:
            return False
        if not (command.assignments or command.file_redirects):
            return True
        use = recognise(command, sets)
        return use is None or any(_LEADS_OUT.search(word.text) for word in use.paths)

    def _path_patterns(self, tool: str, path: str, cache: PathCache) -> list[str]:
        """Return patterns for a file and for the folders around it, from narrow to wide."""
        inside = below(cache.file(".").real, path)
        if inside is None:
            folder = _outside_folder(tool, path, cache)
            wider = [f"{_outside_pattern(folder, cache)}/**"] if folder else []
            return [_outside_pattern(path, cache), *wider]
        if not inside:
            return ["**"] if self._stopped(tool, "file_path", _RISKY_FILES[tool]) else []
        *folders, _ = (escape(part) for part in inside.split("/"))
        # A search names a folder or a glob, and the next one will name another.
        folders = folders[: next((at for at, f in enumerate(folders) if "*" in f), None)]
        patterns = ["./" + escape(inside)]
        if not folders:
            if self._stopped(tool, "file_path", _RISKY_FILES[tool]):
                patterns.append("**")
        elif not any(folder.startswith(".") for folder in folders):
            patterns += ["./" + "/".join([*kept, "**"]) for kept in (folders, folders[:1])]
        return patterns


def _valid(rules: Iterable[str]) -> Offer:
    """Return the canonical spelling of each rule that has one, without repeats."""
    valid = []
    for rule in dict.fromkeys(rules):
        with suppress(ValueError):
            valid.append(tidy(rule))
    return tuple(dict.fromkeys(valid))


def _sounds_risky(tool: str) -> bool:
    """Return whether a tool's name says that it runs code or destroys, as `execute_sql` does."""
    words = re.findall(r"[A-Z]?[a-z]+", tool.rpartition("__")[2])
    return any(word.lower() in _RISKY_TOOL_WORDS for word in words)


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


def _outside_folder(tool: str, path: str, cache: PathCache) -> str | None:
    """Return a folder outside the project that is safe to open along with this path, or None."""
    library = _LIBRARIES.match(path)
    if library and tool == "Read":
        return library[1]
    folder = posixpath.dirname(path.partition("*")[0])
    if any(below(folder, cache.file(own).real) is not None for own in ("~", ".")):
        return None
    in_home = below(cache.file("~").real, path)
    parts = (path[1:] if in_home is None else in_home).split("/")
    if any(part.startswith(".") for part in parts):
        return None
    if in_home is None and (temporary := _TEMPORARY.match(path)):
        return folder if tool == "Read" or folder.startswith(temporary[0]) else None
    return folder if tool == "Read" and len(parts) > 2 and parts[0] != "etc" else None


def _outside_pattern(path: str, cache: PathCache) -> str:
    """Return the pattern for just this path, which starts at the home folder if it can."""
    in_home = below(cache.file("~").real, path)
    top, rest = ("/", path[1:]) if in_home is None else ("~/", in_home)
    return top + "/".join(map(escape, rest.split("/"))) if rest else top.rstrip("/")
