"""Finds the command that matters behind `timeout`, a harmless variable, `xargs` or `find -exec`."""

from __future__ import annotations

import re
from dataclasses import replace
from fnmatch import fnmatchcase

from control_room.rules import variables
from control_room.rules.words import Command, Word, literal

_HARMLESS_WRAPPER = re.compile(
    r"(/usr)?(/bin/)?(timeout( -[sk] \w+| --foreground)* [\d.]+[smhd]?|nice( -n ?\d+)?|env|command"
    r"|time( -[plv])?|stdbuf( -[oe][L0])+)|rtk proxy"
)
# rtk shortens a command's output. It hands these programs their arguments as they are.
_RTK = re.compile(r"rtk( test| err)?( [\w./:=-]+)+|rtk (git|gh|cargo|go|npm|pnpm|pytest) (?s:.*)")
_RTK_OWN = ("find", "grep", "diff", "ls", "tree", "wc", "env", "test", "read")
_XARGS = re.compile(r"xargs( -0| -r| --no-run-if-empty| -[nP] ?\d+| -I ?\{\})*")
_KEEPS_LINES = re.compile(r"sort( -[urz]+)?|(head|tail)( -n)?( -?\d+)?|grep( -[viE]+)? [^\s-]\S*")
_MAX_GLOBS = 32
_HIDDEN = (".env", ".env.local", ".env.production", ".envrc", ".npmrc", ".netrc", ".pypirc")
_NAME_TESTS = ("-name", "-iname")


def unwrapped(command: Command) -> Command | None:
    """Return a command without its harmless variables, or else without its harmless wrapper."""
    if command.assignments:
        harmless = all(map(variables.is_harmless, command.assignments))
        return replace(command, assignments=[]) if harmless else None
    if len(command.runs) != 1:
        return None
    inner = command.runs[0][1]
    own = _own_words(command, inner)
    whole = " ".join(word.text for word in command.words)
    by_rtk = own in ("rtk", "rtk test", "rtk err") and inner.program not in _RTK_OWN
    if _HARMLESS_WRAPPER.fullmatch(own) or (by_rtk and _RTK.fullmatch(whole)):
        return replace(inner, redirects=command.redirects)
    return None


def _own_words(command: Command, inner: Command) -> str:
    """Return the words of a wrapper that come before the command it runs."""
    own = command.words[: len(command.words) - len(inner.words) - len(inner.assignments)]
    return " ".join(word.text for word in own) if all(word.fixed for word in own) else ""


def on_found_files(command: Command, piped_from: tuple[Command, ...]) -> list[Command] | None:
    """Return the commands that `find -exec` or `find | xargs` stands for, or None for any other.

    In them, globs stand for the files that are found.
    """
    if len(command.runs) != 1 or command.assignments:
        return None
    if sum(word.text == "{}" for word in command.words) > 2:
        return None
    at, inner = command.runs[0]
    if command.program == "find" and command.words[at - 1].text == "-exec":
        search = replace(command, words=command.words[: at - 1], runs=[])
        after = [word.text for word in command.words[at + len(inner.words) + 1 :]]
        found = None if after else _found(search)
        return [search, _given(inner, found)] if found else None
    is_xargs = command.program == "xargs" and not (command.file_redirects or inner.redirects)
    if not is_xargs or not piped_from:
        return None
    own = " ".join(word.text for word in command.words[:at])
    source, *filters = piped_from
    keeps = all(_KEEPS_LINES.fullmatch(str(each)) and _is_fixed(each) for each in filters)
    found = _found(source) if keeps and _XARGS.fullmatch(own) else None
    return [_given(inner, found)] if found else None


def _is_fixed(command: Command) -> bool:
    return all(word.fixed for word in command.words)


def _given(command: Command, found: list[Word]) -> Command:
    """Return a command with the found files in the place of `{}` or of what xargs appends."""
    words = []
    for word in command.words:
        words += found if word.unknown and word.text in ("{}", "…") else [word]
    return replace(command, words=words)


def _found(search: Command) -> list[Word] | None:
    """Return globs for the files that a search prints, or None if it may print anything else."""
    texts = [word.text for word in search.words]
    if not _is_fixed(search) or search.runs:
        return None
    if texts[:2] == ["git", "ls-files"] and not any(t[:1] in "-:" for t in texts[2:]):
        roots = ["."]
        names = texts[2:] if all(text.startswith("*.") for text in texts[2:]) else []
    elif texts[:1] == ["find"] and not {"-printf", "-ls"} & set(texts):
        end = next((at for at, t in enumerate(texts) if t[:1] in "-(!"), len(texts))
        if texts[end:][:1] in (["-H"], ["-L"], ["-P"], ["-E"], ["-x"], ["-s"], ["-d"], ["--"]):
            return None  # Its folders follow these options.
        roots, names = texts[1:end] or ["."], _required_names(texts[end:])
    else:
        return None
    # Unlike the shell's, these wildcards match a leading dot.
    names = names or ["*"]
    names += [each for each in _HIDDEN if any(fnmatchcase(each, n.lower()) for n in names)]
    if len(roots) * len(names) > _MAX_GLOBS:
        return None
    globs = [f"{root}/{middle}{name}" for root in roots for name in names for middle in ("", "*/")]
    return [Word(glob, glob, glob) if "*" in glob else literal(glob) for glob in globs]


def _required_names(tests: list[str]) -> list[str]:
    """Return the globs of which a found file's name must match one, or none if that is unclear."""
    names = []
    for at, test in enumerate(tests):
        before, after = tests[max(at - 2, 0) : at], tests[at + 1 : at + 2]
        negated = before[-1:] in (["!"], ["-not"])
        if test in ("-o", "-or", ","):
            if not (before and after and before[0] in _NAME_TESTS and after[0] in _NAME_TESTS):
                return []
            if tests[max(at - 3, 0)] in ("!", "-not"):
                return []
        elif (test == "(" and negated) or (test.startswith("-print") and after):
            return []
        elif test in _NAME_TESTS and not negated:
            names += after
    return names
