"""Says why the allow rule that comes nearest to a call did not cover it."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from control_room.base.text import excerpt
from control_room.rules import shell
from control_room.rules.calls import Call
from control_room.rules.commands import CommandPattern, one_command
from control_room.rules.files import PathCache, Resolver, below, real_path
from control_room.rules.judge import Verdict
from control_room.rules.recognition import recognise
from control_room.rules.sets import SETS
from control_room.rules.syntax import Rule, parse
from control_room.rules.words import Command

_MOST_COMMANDS = 40


def near_miss(
    call: Call, allow: Sequence[str], verdict: Verdict, *, resolve: Resolver = real_path
) -> str | None:
    """Return a sentence on why no allow rule covers a call, or None if none comes near."""
    parsed = call.parse()
    tool = parsed.rule
    if call.leaves_sandbox:  # No other kind of rule counts.
        tool = "Unsandboxed"
        allow = [rule for rule in allow if rule.startswith(tool)]
    rules = [rule for rule in map(parse, allow) if rule.tool == tool and rule.pattern]
    if not allow or not parsed.subjects:
        return None
    if parsed.rule == "Read" and "ReadOnly" in allow:
        rules.append(Rule("ReadOnly"))
    if parsed.rule == "Bash":
        line = shell.read(parsed.subjects[0])
        if line.doubt:
            return verdict.why
        for command in line.commands[:_MOST_COMMANDS]:
            # The verdict names the command that decided it.
            named = f"`{excerpt(str(command))}`" in verdict.why
            if not named:
                continue
            if missed := _missed_set(command, allow) or _missed_command(command, rules):
                return missed
        is_obvious = verdict.why == f"No rule allows `{excerpt(parsed.subjects[0])}`."
        return None if is_obvious else verdict.why
    if parsed.rule not in ("Read", "Edit") or not rules or parsed.doubt:
        return verdict.why if rules else None
    cache = PathCache(call.folder, resolve)
    files = [cache.file(path, posixpath.join(call.folder, parsed.cwd)) for path in parsed.subjects]
    if parsed.rule == "Edit" and cache.protected(files, call.protected):
        return "No rule can allow changes to settings or to git's own files."
    outside = any(below(cache.file(".").real, file.real) is None for file in files)
    whole = next((rule for rule in rules if rule.pattern in (None, "**")), None)
    if whole:
        return f"{whole} does not reach outside the agent's folder." if outside else verdict.why
    return f"This path is outside {excerpt(', '.join(map(str, rules)), 120)}."


def _missed_set(command: Command, allow: Sequence[str]) -> str | None:
    """Return a sentence on a named set that covers other forms of a command, or None."""
    texts = [word.text for word in command.words]
    for name in (rule for rule in allow if rule in SETS):
        starts = (list(words) for usage in SETS[name].usages for words in usage.names())
        if start := next((words for words in starts if texts[: len(words)] == words), None):
            if command.file_redirects or command.assignments:
                limit = "this redirection" if command.file_redirects else "this variable"
            elif recognise(command, [name]):
                limit = "these paths or variables"
            else:
                limit = "these arguments"
            quoted = excerpt(str(command))
            return f"{name} covers `{' '.join(start)}`, but not with {limit}: `{quoted}`."
    return None


def _missed_command(command: Command, rules: Sequence[Rule]) -> str | None:
    """Return why the rule that shares the most leading words misses a command, or None."""
    near = [(rule, one_command(rule.pattern or "*")) for rule in rules]
    near = [(rule, meant) for rule, meant in near if meant.program == command.program]
    if not near or not command.words:
        return None
    rule, meant = max(near, key=lambda each: _shared_words(each[1], command))
    pattern = CommandPattern(rule.pattern or "*")
    shared = _shared_words(meant, command)
    if pattern.covers(command):
        return None
    if shared == 0:
        cause = f"it runs the program as `{excerpt(command.words[0].text)}`"
    elif shared < min(pattern.spelled, len(command.words)):
        given, wanted = (excerpt(each.words[shared].text) for each in (command, meant))
        cause = f"it has `{given}` where the rule has `{wanted}`"
    elif expanded := next((word for word in command.words if word.expands), None):
        cause = f"a wildcard does not cover `{excerpt(expanded.text)}`, which the shell fills in"
    elif not pattern.covers(Command(command.words, meant.assignments, meant.redirects)):
        cause = "its arguments differ"
    elif command.file_redirects or meant.file_redirects:
        cause = "a redirection has to be spelled out in the rule"
    elif command.assignments or meant.assignments:
        cause = "a variable that is set before it has to be spelled out in the rule"
    else:
        cause = "the rule does not cover its heredoc"
    return f"{rule} misses `{excerpt(str(command))}`: {cause}."


def _shared_words(one: Command, other: Command) -> int:
    """Return how many words two commands have in common at their start."""
    pairs = list(zip(one.words, other.words, strict=False))
    return next((at for at, (a, b) in enumerate(pairs) if a.text != b.text), len(pairs))
