"""Decides a call by rules: deny beats ask, and ask beats allow.

The two kinds of rule err in opposite directions. Allow rules must between them cover every part of
a call, exactly. A deny or ask rule needs to catch only one part, and asks if it cannot tell.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

from control_room.rules import shell
from control_room.rules.allowing import Covering, LineCheck
from control_room.rules.calls import Call
from control_room.rules.files import (
    File,
    Resolver,
    real_path,
)
from control_room.rules.matching import Match, Parts, RuleList, quote
from control_room.rules.words import Command

Subject = TypeVar("Subject")


@dataclass(frozen=True)
class Verdict:
    """Holds what the rules decided about a call, and why."""

    decision: Literal["allow", "deny", "ask"]
    rule: str | None
    """The rule that decided, or the first of several. None when no rule did: the CLI decides."""
    why: str


_CONFINED = Verdict("allow", "sandbox", "It runs in the sandbox, and no ask or deny rule matches.")


class Rules:
    """Judges calls by one set of allow, ask and deny rules."""

    def __init__(
        self,
        allow: Iterable[str] = (),
        ask: Iterable[str] = (),
        deny: Iterable[str] = (),
        *,
        resolve: Resolver = real_path,
        outside: bool = False,
    ) -> None:
        """Compile the rules. Raise ValueError for the first one that is wrong.

        `outside` compiles them for commands that leave the sandbox, which `judge` does as needed.
        """
        allow, ask, deny = self._texts = tuple(allow), tuple(ask), tuple(deny)
        self._outside = outside
        self._allow = RuleList(allow, restricts=False, outside=outside)
        self._ask = RuleList(ask, restricts=True, outside=outside)
        self._deny = RuleList(deny, restricts=True, outside=outside)
        self._guarded = self._ask.first | self._deny.first
        self._resolve = resolve

    @cached_property
    def _for_leaving(self) -> Rules:
        return Rules(*self._texts, resolve=self._resolve, outside=True)

    def judge(self, call: Call) -> Verdict:
        """Return the verdict on a call."""
        if call.leaves_sandbox and not self._outside:
            return self._for_leaving.judge(call)
        parts = self._take_apart(call)
        if hit := next(self._denials(parts), None):
            return Verdict("deny", hit.rule, f"The deny rule {hit.rule} matches {hit.what}.")
        if hit := next(self._ask.caught(parts), None):
            return Verdict("ask", hit.rule, f"The ask rule {hit.rule} matches {hit.what}.")
        if parts.doubt:
            rule = self._guarded.get(parts.tool)
            if rule is None and call.sandbox == "inside":
                return _CONFINED
            effect = f"so {rule} may apply" if rule else "so no rule can allow it"
            return Verdict("ask", rule, f"This call cannot be judged ({parts.doubt}), {effect}.")
        unsure = [arguments for arguments in parts.commands if not arguments.fixed]
        unsure = [each for each in unsure if not parts.line.is_filled_in(each.command)]
        for rules in (self._deny, self._ask):
            if hit := next(rules.caught_commands(unsure, perhaps=True), None):
                why = f"{hit.rule} may match {hit.what}, once the shell has filled it in."
                return Verdict("ask", hit.rule, why)
        if file := parts.cache.protected(parts.files["Edit"], call.protected):
            return _undecided(f"No rule can allow changes to {quote(file.written, 200)}.")
        if call.sandbox == "inside":
            return _CONFINED
        if self._outside and "Bash" not in self._allow.first:
            return _undecided("It leaves the sandbox, which only an Unsandboxed rule can allow.")
        return self._allowed_line(parts) if parts.tool == "Bash" else self._allowed(parts)

    def _denials(self, parts: Parts) -> Iterator[Match]:
        yield from self._deny.caught(parts)
        if parts.tool == "Edit":  # An edit's result or error shows what the file holds.
            for file in parts.files["Edit"]:
                yield from self._deny.caught_file("Read", file, parts.cache)

    def _take_apart(self, call: Call) -> Parts:
        parsed = call.parse()
        parts = Parts(call, parsed, self._resolve)
        if parsed.rule == "Bash" and parsed.subjects:
            check = "Bash" in self._guarded or "Bash" in self._allow.first
            line = shell.read(parsed.subjects[0], check=check)
            parts.add_line(line, with_reads="Read" in self._guarded)
            if not check:
                parts.doubt = parsed.doubt
        return parts

    def _allowed_line(self, parts: Parts) -> Verdict:
        line = parts.line
        if "Bash" not in self._allow.first:
            return _undecided("No rule allows any shell command.")
        if line.construct:
            return _undecided(f"No rule can allow {quote(line.construct)}, as it is no command.")
        if not parts.files_certain:
            return _undecided("No rule can allow this, as it is unclear which file it changes.")
        rules = self._covering(parts)
        if isinstance(rules, Command):
            return _undecided(f"No rule allows {quote(str(rules))}{_extras(rules)}.")
        return _allow(rules) if rules else _undecided("The line holds no command.")

    def _covering(self, parts: Parts) -> Covering:
        """Return the allow rules that cover a line as written, or else as understood."""
        allow, cache = self._allow, parts.cache
        as_written = allow.line_rules(parts.line.commands)
        if not (isinstance(as_written, Command) or parts.line.has_loop):
            return as_written

        def may_read(file: File) -> bool:
            return bool(allow.whole_rule("Read") or allow.file_rule("Read", file, cache))

        def is_guarded(tool: str, file: File) -> bool:
            if tool == "Edit" and cache.protected([file], parts.protected):
                return True
            return any(
                rules.whole_rule(tool) or any(rules.caught_file(tool, file, cache))
                for rules in (self._deny, self._ask)
            )

        check = LineCheck(cache, parts.cwd, allow.sets, allow.command_rules, may_read, is_guarded)
        return check.covering(parts.line.steps)

    def _allowed(self, parts: Parts) -> Verdict:
        allow, tool = self._allow, parts.tool
        if rule := allow.whole_rule(tool) or allow.spelled_tool_rule(parts):
            return _allow([rule])
        if parts.urls:
            return _all(parts.urls, allow.url_rule, lambda url: url.host + url.path)
        if parts.names:
            return _all(parts.names, lambda name: allow.name_rule(tool, name), str)
        if files := parts.files.get(tool):
            return _all(files, lambda f: allow.file_rule(tool, f, parts.cache), lambda f: f.real)
        return _undecided(f"No rule names the tool {quote(tool)}.")


def _all(
    subjects: Iterable[Subject],
    rule_for: Callable[[Subject], str | None],
    show: Callable[[Subject], str],
) -> Verdict:
    rules = []
    for subject in subjects:
        if not (rule := rule_for(subject)):
            return _undecided(f"No rule allows this for {quote(show(subject), 200)}.")
        rules.append(rule)
    return _allow(rules)


def _allow(rules: list[str]) -> Verdict:
    return Verdict("allow", rules[0], f"This is allowed by {' and '.join(dict.fromkeys(rules))}.")


def _undecided(why: str) -> Verdict:
    return Verdict("ask", None, why)


def _extras(command: Command) -> str:
    """Return words for what else a rule would have to spell out, such as a redirection."""
    redirects = [redirect for redirect in command.redirects if not redirect.harmless]
    if any(word.expands for word in (*command.words, *(r.target for r in redirects))):
        return " with its variable or substitution"
    if command.assignments:
        return " with its variable assignment"
    return " with its redirection" if redirects else ""
