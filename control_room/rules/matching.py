"""Takes a call apart, and matches its parts with one list of allow, ask or deny rules."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from control_room.base.text import excerpt
from control_room.rules import secrets, set_matches, shell, wildcards
from control_room.rules.calls import Call, server_of
from control_room.rules.claude_forms import SEARCH_TOOLS
from control_room.rules.commands import Arguments, CommandPattern
from control_room.rules.files import (
    File,
    PathCache,
    PathPattern,
    Resolver,
    restricting_patterns,
)
from control_room.rules.flow import under
from control_room.rules.sets import SETS
from control_room.rules.syntax import Rule, parse, split_at_commas
from control_room.rules.urls import Url, UrlPattern, read_url
from control_room.rules.words import Command
from control_room.vendors.calls import MAX_SUBJECTS, TOO_MUCH, ToolCall, is_usable

_TAKE_NAMES = ("Spawn", "Release", "Agent", "Skill", "Reach")

# Offers for "always" compile the rules in force many times over, each time with a few more.
_parse = lru_cache(maxsize=4096)(parse)
_command_pattern = lru_cache(maxsize=4096)(CommandPattern)
_path_pattern = lru_cache(maxsize=4096)(PathPattern)


@dataclass(frozen=True)
class Match:
    rule: str
    what: str


class Parts:
    """Holds the commands, files, addresses and names in a call, which patterns match."""

    def __init__(self, call: Call, parsed: ToolCall, resolve: Resolver) -> None:
        self.tool, self.doubt = parsed.rule, parsed.doubt
        self.cache = PathCache(call.folder, resolve)
        self.protected = call.protected
        self.line = shell.Line()
        self.commands: list[Arguments] = []
        self.files: dict[str, list[File]] = {"Read": [], "Edit": []}
        self.files_certain = True
        self.urls: list[Url] = []
        self.spelled_tool = parsed.name
        self.input = parsed.input
        self.names = parsed.subjects if parsed.rule in _TAKE_NAMES else ()
        self.cwd = posixpath.join(call.folder, parsed.cwd)
        if parsed.rule in self.files:
            self._add_files(parsed.rule, parsed.subjects)
        elif parsed.rule == "WebFetch":
            self.urls = [url for url in map(read_url, parsed.subjects) if url]
            if len(self.urls) < len(parsed.subjects):
                self.doubt = "an address in it is not a plain http or https one"

    def add_line(self, line: shell.Line, *, with_reads: bool) -> None:
        self.line, self.doubt = line, self.doubt or line.doubt
        self.commands = [Arguments(command) for command in line.all_commands]
        read, written, self.files_certain = line.files()
        self._add_files("Read", read if with_reads else ())
        self._add_files("Edit", written)

    def folders(self) -> list[str]:
        """Return each folder that the call's line may run in."""
        return [under(self.cwd, folder) for folder in self.line.folders()[0]]

    def _add_files(self, tool: str, paths: Iterable[str]) -> None:
        for count, path in enumerate(paths):
            if count >= MAX_SUBJECTS or not is_usable(self.cwd + path):
                self.doubt = TOO_MUCH
                return
            self.files[tool].append(self.cache.file(path, self.cwd))


class RuleList:
    """Holds the compiled rules of one kind, sorted by what they can match."""

    def __init__(self, texts: Iterable[str], *, restricts: bool, outside: bool = False) -> None:
        self._restricts = restricts
        self.first: dict[str, str] = {}
        """For each tool that has rules, the first."""
        self._whole: dict[str, str] = {}
        self._commands: dict[str | None, list[tuple[str, CommandPattern]]] = defaultdict(list)
        self._paths: dict[str, list[tuple[str, PathPattern]]] = {"Read": [], "Edit": []}
        self._urls: list[tuple[str, UrlPattern]] = []
        self._names: dict[str, list[tuple[str, wildcards.Pieces]]] = defaultdict(list)
        self._mcp: dict[str, str] = {}
        self._tool_patterns: list[str] = []
        self._pipelines: list[tuple[str, list[CommandPattern]]] = []
        self.sets: list[str] = []
        for written in map(_parse, texts):
            rule = written
            if outside and written.tool == "Unsandboxed":
                rule = Rule("Bash", written.pattern)
            elif outside and not restricts:
                continue  # No ordinary rule allows a command to leave the sandbox.
            for meant in [rule, *split_at_commas(rule)] if restricts else [rule]:
                self._add(meant, str(written))

    def _add(self, rule: Rule, text: str) -> None:
        tool, pattern = rule.tool, rule.pattern
        if tool in SETS:
            self._add_set(tool)
            return
        self.first.setdefault(tool, text)
        if pattern is None:
            self._whole.setdefault(tool, text)
        if rule.commands and self._restricts:
            self.first.setdefault("Bash", text)
            self._pipelines.append((text, [_command_pattern(each) for each in rule.commands]))
        elif tool.startswith("mcp__") and "*" in tool:
            self._tool_patterns.append(tool)
        elif tool == "Bash":
            command = _command_pattern(pattern or "*")
            self._commands[command.program].append((text, command))
        elif tool.startswith("mcp__"):
            self._mcp.setdefault(_normal_mcp_name(tool), text)
        elif pattern is None:
            return
        elif tool in self._paths:
            patterns = restricting_patterns(pattern) if self._restricts else [pattern]
            self._paths[tool] += [(text, _path_pattern(each)) for each in patterns]
        elif tool == "WebFetch":
            self._urls.append((text, UrlPattern(pattern)))
        else:
            self._names[tool].append((text, wildcards.split(pattern.casefold())))

    def _add_set(self, name: str) -> None:
        self.sets.append(name)
        self.first.setdefault("Bash", name)
        for text in SETS[name].rules:
            self.first.setdefault(text.partition("(")[0], name)
            if not self._restricts:
                self._add(_parse(text), name)

    def _for(self, command: Command) -> list[tuple[str, CommandPattern]]:
        return self._commands.get(command.program, []) + self._commands.get(None, [])

    def caught(self, parts: Parts) -> Iterator[Match]:
        """Yield each match of these deny or ask rules with a part of the call."""
        tool = parts.tool
        if tool in self._whole:
            yield Match(self._whole[tool], "every call of this tool")
        if rule := self.spelled_tool_rule(parts):
            yield Match(rule, quote(parts.spelled_tool))
        for rule, patterns in self._pipelines:
            if all(any(map(pattern.catches, parts.commands)) for pattern in patterns):
                yield Match(rule, "the commands of this line")
        if tool.startswith("mcp__"):
            flat = _normal_mcp_name(tool)
            rules = (r for name, r in self._mcp.items() if f"{flat}_".startswith(f"{name}_"))
            yield from (Match(r, quote(tool)) for r in rules if _names_mcp_tool(r, tool))
        yield from self.caught_commands(parts.commands, perhaps=False)
        for kind, files in parts.files.items():
            for file in files:
                # Secrets has a closer look at which words of a line are files.
                with_secrets = tool != "Bash"
                yield from self.caught_file(kind, file, parts.cache, with_secrets=with_secrets)
                if kind in self._whole and tool == "Bash":
                    yield Match(kind, quote(file.real, 200))
        if "Secrets" in self.sets and tool == "Bash":
            found = set_matches.secrets_in(parts.line.all_commands, parts.folders(), parts.cache)
            yield from (Match("Secrets", quote(text, 200)) for text in found)
        guards_grep = "Secrets" in self.sets and parts.spelled_tool == "Grep"
        if guards_grep and secrets.search_tool_prints_secrets(
            parts.input, parts.files["Read"], parts.cache
        ):
            yield Match("Secrets", "a search that may print a line of a secret")
        for url in parts.urls:
            yield from (
                Match(r, quote(url.host + url.path)) for r, p in self._urls if p.catches(url)
            )
        for name in parts.names:
            if rule := self.name_rule(tool, name):
                yield Match(rule, quote(name))

    def caught_file(
        self, tool: str, file: File, cache: PathCache, *, with_secrets: bool = True
    ) -> Iterator[Match]:
        for name in self.sets:
            applies = with_secrets or name != "Secrets"
            if applies and set_matches.matches_file(name, tool, file, cache):
                yield Match(name, quote(file.real, 200))
        for rule, path in self._paths[tool]:
            if path.catches(file, cache):
                yield Match(rule, quote(file.real, 200))

    def caught_commands(self, commands: Iterable[Arguments], *, perhaps: bool) -> Iterator[Match]:
        for arguments in commands:
            for rule, pattern in self._for(arguments.command):
                if pattern.catches(arguments, perhaps=perhaps):
                    yield Match(rule, quote(str(arguments.command)))
            for name in self.sets:
                if set_matches.matches_command(name, arguments, perhaps=perhaps):
                    yield Match(name, quote(str(arguments.command)))

    def spelled_tool_rule(self, parts: Parts) -> str | None:
        """Return a rule such as `Glob` or `mcp__db__get*` that names the call's very tool."""
        if parts.spelled_tool in SEARCH_TOOLS and parts.spelled_tool in self._whole:
            return parts.spelled_tool
        patterns = self._tool_patterns
        return next((p for p in patterns if wildcards.fits(wildcards.split(p), parts.tool)), None)

    def whole_rule(self, tool: str) -> str | None:
        return next((name for name in (tool, server_of(tool)) if name in self._whole), None)

    def file_rule(self, tool: str, file: File, cache: PathCache) -> str | None:
        rules = (rule for rule, path in self._paths[tool] if path.covers(file, cache))
        return next(
            (r for r in rules if r != "ReadOnly" or not secrets.is_secret(file, cache)), None
        )

    def url_rule(self, url: Url) -> str | None:
        return next((rule for rule, pattern in self._urls if pattern.covers(url)), None)

    def name_rule(self, tool: str, name: str) -> str | None:
        rules = self._names.get(tool, ())
        name = name.strip().casefold()
        # In Claude Code, `Skill(review:*)` also means `review` with any arguments.
        forms = (name, f"{name}:") if tool == "Skill" else (name,)
        return next((r for r, p in rules if any(wildcards.fits(p, form) for form in forms)), None)

    def command_rules(self, command: Command) -> list[str] | Command:
        """Return the rules that cover a command and all it runs, or a command that none covers."""
        matching = [(rule, p) for rule, p in self._for(command) if p.covers(command)]
        if not matching:
            return [] if command.does_nothing else command
        rule, pattern = max(matching, key=lambda match: match[1].spelled)
        # `sudo apt update` says what sudo runs. `sudo *` does not, so that needs its own rule.
        rest = self.line_rules(inner for at, inner in command.runs if at >= max(pattern.spelled, 1))
        return rest if isinstance(rest, Command) else [rule, *rest]

    def line_rules(self, commands: Iterable[Command]) -> list[str] | Command:
        rules: list[str] = []
        for command in commands:
            found = self.command_rules(command)
            if isinstance(found, Command):
                return found
            rules += found
        return rules


def _normal_mcp_name(tool: str) -> str:
    return re.sub(r"[_.-]+", "_", tool).casefold()


def _names_mcp_tool(rule: str, tool: str) -> bool:
    """Return whether a rule names this MCP tool or its whole server.

    CLIs differ in how they join a server's name to a tool's, and in keeping hyphens.
    """
    return rule.count("__") == 1 or _normal_mcp_name(rule) == _normal_mcp_name(tool)


def quote(text: str, width: int = 60) -> str:
    return f"`{excerpt(text, width)}`"
