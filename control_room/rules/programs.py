"""Knows whether common programs run, read or write their arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from control_room.rules.lexer import ASSIGNMENT
from control_room.rules.words import QUOTED, Command, Word, literal, supplied
from control_room.vendors.calls import patched_files


def names(text: str) -> frozenset[str]:
    """Return the set of the words in a text."""
    return frozenset(text.split())


SHELLS = names("sh bash zsh dash ksh ash mksh fish csh tcsh")
_READERS = names(
    "cat head tail less more nl tac od xxd hexdump strings base64 cut sort uniq wc diff cmp "
    "cp mv scp rsync tar zip source . rev paste join comm column fold fmt expand sdiff bat zcat "
    "gzip base32 md5sum sha1sum sha256sum shasum iconv file stat"
)
_SEARCHERS = names("grep egrep fgrep zgrep rg ag sed awk gawk jq yq")
_WRITERS = names("tee mv rm rmdir unlink touch truncate ln chmod shred")
_PATCHERS = names("apply_patch applypatch")


class Wrapper(Struct, frozen=True):
    """Describes a program whose arguments, after its own, are a command."""

    short: str = ""
    """The letters of its options that take a value."""
    long: str = ""
    """The long options that do."""
    operands: int = 0
    """How many plain words come before the command."""


WRAPPERS = {
    **dict.fromkeys(
        names("builtin busybox command eval nohup noglob nocorrect setsid unbuffer"), Wrapper()
    ),
    "caffeinate": Wrapper("tw"),
    "chroot": Wrapper("", "userspec groups", 1),
    "chrt": Wrapper(operands=1),
    "doas": Wrapper("uC"),
    "env": Wrapper("uCSPa", "unset chdir split-string argv0"),
    "exec": Wrapper("a"),
    "flock": Wrapper("wE", "wait timeout conflict-exit-code", 1),
    "ionice": Wrapper("cn", "class classdata"),
    "nice": Wrapper("n", "adjustment"),
    "stdbuf": Wrapper("ioe", "input output error"),
    "strace": Wrapper("abeEIoOpPsSuX", "output"),
    "sudo": Wrapper(
        "CDghpRrTtUu", "chdir chroot close-from group host prompt role type user other-user"
    ),
    "taskset": Wrapper(operands=1),
    "time": Wrapper("fo", "format output"),
    "timeout": Wrapper("ks", "kill-after signal", 1),
    "watch": Wrapper("nq", "interval equexit"),
    "xargs": Wrapper("adEIJLnPRSs", "arg-file delimiter max-args max-chars max-procs"),
}
# Allowing one of these is meant to allow what it runs, so only deny and ask rules look inside.
RUNNERS = {
    **dict.fromkeys(("npx", "bunx", "npm exec", "pnpm exec", "pnpm dlx"), Wrapper("p", "package")),
    **dict.fromkeys(("rtk", "rtk proxy", "rtk test", "rtk err"), Wrapper()),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "bundle exec"), Wrapper()),
    **dict.fromkeys(
        ("uv run", "uvx"), Wrapper("pw", "with from python project directory extra group package")
    ),
}


class Run(Struct, frozen=True):
    """Holds a command or script that another command is told to run."""

    at: int
    """The index of the word that says what; 0 if that needs no allow rule of its own."""
    what: Command | Word
    """A Word is a script."""


def runs(command: Command) -> Iterator[Run]:
    """Yield each command or script that a command is told to run."""
    program, words = command.program, command.words
    if program in SHELLS:
        yield from _shell(command)
    elif program == "find":
        yield from _find(words)
    elif program in ("su", "runuser", "script", "flock") and (script := _dash_c(words)):
        yield script
    elif program == "trap":
        yield from (Run(at, w) for at, w in enumerate(words[:-1]) if at and w.text[:1] != "-")
    elif program in WRAPPERS:
        yield from _wrapped(command)
    elif _renames(command):
        yield Run(1, supplied())
    elif length := runner_length(command):
        name = " ".join([program, *(word.text for word in words[1:length])])
        at, _ = _options(words, length, RUNNERS[name])
        if at < len(words):
            yield Run(0, Command(words[at:]))


def runner_length(command: Command) -> int:
    """Return how many words name the command's runner: two for `uv run`, and 0 for none."""
    if command.words[1:] and f"{command.program} {command.words[1].text}" in RUNNERS:
        return 2
    return 1 if command.program in RUNNERS else 0


def _renames(command: Command) -> bool:
    """Return whether a command gives others new names, which no rule could then recognise."""
    texts = [word.text.lower() for word in command.words[1:]]
    if command.program == "git":
        return any(
            text.startswith("--config-env=alias.") or (before, text[:6]) == ("-c", "alias.")
            for before, text in zip(["", *texts], texts, strict=False)
        )
    if command.program == "hash":
        return "-p" in texts
    return command.program == "alias" and any("=" in text for text in texts)


def _options(words: list[Word], at: int, wrapper: Wrapper) -> tuple[int, dict[str, Word]]:
    """Read options as getopt does. Return where the command starts, and the options seen."""
    seen: dict[str, Word] = {}
    while at < len(words) and words[at].text.startswith("-") and words[at].fixed:
        word, at = words[at], at + 1
        if word.text == "--":
            break
        if word.text.startswith("--"):
            name, equals, _ = word.text[2:].partition("=")
            full = next((long for long in wrapper.long.split() if long.startswith(name)), None)
            value = word.part(len(name) + 3)
            wanted = bool(full and not equals)
            name = full or name
        else:
            end = next((i for i, c in enumerate(word.text) if c in wrapper.short), len(word.text))
            switches = {c: i for i, c in enumerate(word.text[:end]) if c.isascii()}
            seen |= {letter: word.part(i + 1) for letter, i in switches.items()}
            name, value = word.text[end : end + 1], word.part(end + 1)
            wanted = bool(name and not value.text)
        if wanted and at < len(words):
            value, at = words[at], at + 1
        seen[name] = value
    return at + wrapper.operands, seen


def _wrapped(command: Command) -> Iterator[Run]:
    program, words = command.program, command.words
    at, seen = _options(words, 1, WRAPPERS[program])
    if program == "command" and seen.keys() & {"v", "V"}:
        return
    if any(not word.fixed and '"' not in word.source for word in words[1:at]):
        yield Run(at, supplied())
    if program == "env" and (split := seen.get("S") or seen.get("split-string")):
        # env has escapes of its own, such as `\_` for a space.
        yield Run(at, supplied() if "\\" in split.text else _script([words[0], split, *words[at:]]))
        return
    if program in ("eval", "watch"):
        yield Run(len(words) - 1, _script(words[at:]))
        return
    start = at
    while program in ("env", "sudo") and at < len(words) and "=" in words[at].text[1:]:
        at += 1
    inner = Command(words[at:], words[start:at], [r for r in command.redirects if r.inline])
    if program == "xargs" and inner.words:
        marks = [seen[key].text or "{}" for key in ("I", "J", "i", "replace") if key in seen]
        inner.words = _filled(inner.words, marks[0]) if marks else [*inner.words, supplied()]
    if inner.words:
        yield Run(at, inner)
    elif program in ("sudo", "doas") and seen.keys() & {"s", "i", "shell", "login"}:
        yield _input_script(command)


def _shell(command: Command) -> Iterator[Run]:
    words = command.words
    at, letters = 1, ""
    while at < len(words) and words[at].text.startswith(("-", "+")) and words[at].fixed:
        option = words[at].text
        if option in ("--version", "--help"):
            return
        if option.startswith("--"):
            if option in ("--rcfile", "--init-file"):
                at += 1
        else:
            letters += option
            at += option.lower().count("o")
        at += 1
    if at < len(words) and ("c" in letters or not words[at].fixed):
        yield Run(at, words[at])
    elif at >= len(words) or "s" in letters or words[at].text.startswith(("/dev/", "/proc/")):
        yield _input_script(command)


def _input_script(command: Command) -> Run:
    inputs = [redirect for redirect in command.redirects if "<" in redirect.operator]
    known = len(inputs) == 1 and inputs[0].operator in ("<<", "<<-", "<<<")
    return Run(len(command.words), inputs[0].target if known else supplied())


def _dash_c(words: list[Word]) -> Run | None:
    for at, word in enumerate(words):
        if word.text.startswith("--command="):
            return Run(at, word.part(len("--command=")))
        if re.fullmatch(r"-[a-z]*c|--command", word.text) and at + 1 < len(words):
            return Run(at + 1, words[at + 1])
    return None


def _find(words: list[Word]) -> Iterator[Run]:
    start = 0
    for at, word in enumerate([*words, literal(";")]):
        if not start and word.text in ("-exec", "-execdir", "-ok", "-okdir"):
            start = at + 1
        elif start and (word.text == ";" or (word.text, words[at - 1].text) == ("+", "{}")):
            yield Run(start, Command(_filled(words[start:at], "{}")))
            start = 0


def _filled(words: list[Word], mark: str) -> list[Word]:
    return [supplied(w.text) if mark in w.text and not w.expands else w for w in words]


def _script(words: list[Word]) -> Word:
    text = " ".join(word.text for word in words)
    return Word(text, text, QUOTED.join(word.mask for word in words))


def assigns(command: Command, word: Word) -> bool:
    """Return whether this argument makes the command set or evaluate a variable."""
    if command.program in ("export", "declare", "typeset", "local", "readonly", "let"):
        return ASSIGNMENT.match(word.text) is not None
    return command.program in ("printf", "test", "[") and word.text.startswith("-v")


def files(command: Command) -> tuple[list[Word], list[Word]]:
    """Return the files that a command visibly reads, and those that it visibly changes."""
    program = command.program
    options = [word.text for word in command.words[1:] if word.text.startswith("-")]
    operands = [word for word in command.words[1:] if not word.text.startswith("-")]
    read = operands if program in _READERS else []
    written = operands if program in _WRITERS else []
    if program in _SEARCHERS:
        pattern_given = any(re.match(r"-e.|-f|--(regexp|file|expression)=", o) for o in options)
        read = operands if pattern_given else operands[1:]
    if program == "dd":
        read = [word.part(3) for word in operands if word.text.startswith("if=")]
        written = [word.part(3) for word in operands if word.text.startswith("of=")]
    if program == "sed" and any(re.match(r"-[a-zA-Z]*i|--in-place", o) for o in options):
        written = read
    if program in ("cp", "mv", "install") and operands[1:]:
        *sources, last = operands
        inside = [f"{last.text}/{source.text.rpartition('/')[2]}" for source in sources]
        written = [*written, last, *(Word(text, text, last.mask) for text in inside)]
    read = read + [r.target for r in command.file_redirects if "<" in r.operator]
    written = written + [r.target for r in command.file_redirects if ">" in r.operator]
    if program in _PATCHERS:
        patches = [*operands, *(redirect.target for redirect in command.redirects)]
        written = [*written, *(literal(p) for w in patches for p in patched_files(w.text))]
    return read, written
