"""Matches the pattern of a Bash rule with one command, in one of two ways.

An allow rule `covers` a command word for word. A deny or ask rule `catches` it however it is put:
under any path, with options in any order, and with further options in between.
"""

from __future__ import annotations

import re
from functools import cached_property

from msgspec import Struct

from control_room.rules import programs
from control_room.rules.lexer import Lexer, Unreadable
from control_room.rules.wildcards import Pieces, fits
from control_room.rules.words import QUOTED, Command, Word

# Any other option may take the next word as its value.
_SWITCHES = programs.names("-- --no-pager --paginate --bare --no-optional-locks")
_RUNS_A_SCRIPT = programs.SHELLS | programs.names("python python3 node ruby perl php")


class _PatternWord(Struct, frozen=True):
    """Holds one word of a pattern."""

    word: Word
    pieces: Pieces
    any_words: bool

    @classmethod
    def of(cls, word: Word) -> _PatternWord:
        stars = [at for at, char in enumerate(word.mask) if char == "*"]
        ends = zip([-1, *stars], [*stars, len(word.text)], strict=True)
        return cls(word, tuple(word.text[a + 1 : b] for a, b in ends), word.mask == "*")

    def covers(self, word: Word) -> bool:
        if word.expands or self.word.expands:
            return word.source == self.word.source
        if word.unknown or not fits(self.pieces, word.text):
            return False
        if len(self.pieces) > 1:
            return ".." not in word.text.split("/") or ".." in self.word.text.split("/")
        pairs = zip(self.word.mask, word.mask, strict=True)
        return not any(mine == QUOTED and its in "*?[~" for mine, its in pairs)

    def might_be(self, word: Word) -> bool:
        """Return whether the shell could turn a word that is not fixed into this one."""
        if word.unknown:
            return True
        parts = re.split(r"[*?\[\]]", word.mask)
        head, tail = word.text[: len(parts[0])], word.text[len(word.text) - len(parts[-1]) :]
        first, last = self.pieces[0], self.pieces[-1]
        if len(self.pieces) == 1:
            same_depth = first.count("/") == word.text.count("/")
            return same_depth and first.startswith(head) and first.endswith(tail)
        starts = first.startswith(head) or head.startswith(first)
        return starts and (last.endswith(tail) or tail.endswith(last))


class Arguments:
    """Holds a command as deny and ask rules see it, worked out once for all of them."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self.words = command.words[1:]

    @cached_property
    def text(self) -> str:
        return " ".join([self.command.program, *(word.text for word in self.words)])

    @cached_property
    def flags(self) -> set[str]:
        return {flag for word in self.words for flag in _flags(word.text)}

    @cached_property
    def fixed(self) -> bool:
        return all(word.fixed for word in self.words)

    @cached_property
    def any_flag(self) -> bool:
        return any(w.unknown or (w.globs and w.text.startswith("-")) for w in self.words)


class CommandPattern:
    """Holds the compiled pattern of a Bash rule."""

    def __init__(self, pattern: str) -> None:
        """Compile a pattern. Raise ValueError if no command could match it."""
        command = one_command(pattern)
        self._assignments = [_PatternWord.of(word) for word in command.assignments]
        self._redirects = [(r.operator, _PatternWord.of(r.target)) for r in command.file_redirects]
        self._slots = slots = [_PatternWord.of(word) for word in command.words]
        self.program = command.program if slots and len(slots[0].pieces) == 1 else None
        """The one program that it can match, unless that has a wildcard."""
        self.spelled = next((at for at, s in enumerate(slots) if len(s.pieces) > 1), len(slots))
        """How many words it gives before its first wildcard."""
        last = slots[-1].word if slots else Word("", "", "")
        star = [_PatternWord.of(Word("*", "*", "*"))]
        self._open = last.mask.endswith("*")
        # `rm build/*` is about one folder, and must not let other paths follow.
        # `./scripts/*` and `bash scripts/*` name a program, which may have arguments.
        names_program = len(slots) == 1 or (len(slots) == 2 and self.program in _RUNS_A_SCRIPT)
        takes_more = self._open and (names_program or "/" not in last.text)
        self._strict = slots + star if takes_more else slots
        self._options = [s for s in slots[1:] if _is_option(s.word.text)]
        self._operands = [s for s in slots[1:] if not _is_option(s.word.text)]
        if self._open:
            self._operands += star
        self._flags = {f for s in self._options if len(s.pieces) == 1 for f in _flags(s.word.text)}
        self._whole = _whole(command)
        self._required_text = max(
            (p for s in self._operands for p in s.pieces), key=len, default=""
        )

    def covers(self, command: Command) -> bool:
        """Return whether an allow rule with this pattern allows the command."""
        if not self._covers_words(command):
            return False
        inputs = [redirect.target for redirect in command.redirects if redirect.inline]
        if inputs and (not self._open or any(word.expands for word in inputs)):
            return False
        redirects = command.file_redirects
        return (
            len(command.assignments) == len(self._assignments)
            and all(map(_PatternWord.covers, self._assignments, command.assignments))
            and len(redirects) == len(self._redirects)
            and all(
                redirect.operator == operator and slot.covers(redirect.target)
                for redirect, (operator, slot) in zip(redirects, self._redirects, strict=True)
            )
        )

    def _covers_words(self, command: Command) -> bool:
        words = command.words
        if self.spelled > 1 and (len(words) < 2 or words[1].text != self._slots[1].word.text):
            return False
        reached = {0}
        for slot in self._strict:
            if slot.any_words:
                for at in range(min(reached), len(words)):
                    word = words[at]
                    if at in reached and not (word.expands or programs.assigns(command, word)):
                        reached.add(at + 1)
            else:
                reached = {at + 1 for at in reached if at < len(words) and slot.covers(words[at])}
            if not reached:
                return False
        return len(words) in reached

    def catches(self, arguments: Arguments, *, perhaps: bool = False) -> bool:
        """Return whether a deny or ask rule with this pattern matches the command.

        With `perhaps`, return whether it could once the shell has filled in variables and globs.
        """
        if not perhaps and self._required_text not in arguments.text:
            return False
        command = arguments.command
        targets = (
            [redirect.target for redirect in command.file_redirects] if self._redirects else []
        )
        # A variable is as good set by `export` or on a line of its own.
        exported = command.words[1:] if command.program == "export" and not self._slots else []
        if not all(_among(slot, [*command.assignments, *exported]) for slot in self._assignments):
            return False
        if not all(_among(slot, targets) for _, slot in self._redirects):
            return False
        if not self._slots or fits(self._whole, arguments.text):
            return True
        return (
            self._has_name(command)
            and (self._has_options(arguments) or (perhaps and arguments.any_flag))
            and self._has_operands(arguments.words, perhaps)
        )

    def _has_name(self, command: Command) -> bool:
        if self.program is not None:
            return self.program == command.program
        first, *rest = (piece.lower() for piece in self._slots[0].pieces)
        path = command.words[0].text.lower() if command.words else ""
        return fits(["", "/" + first.removeprefix("./").lstrip("/"), *rest], f"/{path}")

    def _has_options(self, arguments: Arguments) -> bool:
        wild = (slot for slot in self._options if len(slot.pieces) > 1)
        return self._flags <= arguments.flags and all(_among(s, arguments.words) for s in wild)

    def _has_operands(self, words: list[Word], perhaps: bool) -> bool:
        slots = self._operands
        reached = set(range(len(words) + 1)) if self._slots[0].any_words else {0}
        for slot in slots:
            if slot.any_words:
                reached = set(range(min(reached), len(words) + 1))
                continue
            before, reached = _past_options(words, reached, perhaps), set()
            for at in before - {len(words)}:
                if fits(slot.pieces, words[at].text):
                    reached.add(at + 1)
                elif perhaps and not words[at].fixed and slot.might_be(words[at]):
                    reached |= {at, at + 1}
            if not reached:
                return False
        return all(self._is_spare(word, perhaps) for word in words[max(reached) :])

    def _is_spare(self, word: Word, perhaps: bool) -> bool:
        if _is_option(word.text):
            named = any(fits(slot.pieces, word.text) for slot in self._options)
            return named or _flags(word.text) <= self._flags
        return perhaps and word.unknown


def one_command(pattern: str) -> Command:
    """Return the command that a pattern spells. Raises ValueError unless there is just one."""
    # A word after the pattern shows whether a separator or a comment ends it.
    alone, followed = Lexer(pattern), Lexer(f"{pattern} >/dev/null")
    try:
        alone.read()
        followed.read()
    except Unreadable as error:
        raise ValueError(f"{error}. Write the pattern as you would type the command") from None
    if len(alone.commands) != 1 or len(followed.commands) != 1 or alone.keywords:
        raise ValueError(
            "each command of a line is judged alone, so this can never match. "
            "Write one rule for each command, without ;, &, | or words such as `if`"
        )
    command = alone.commands[0]
    if len(followed.commands[0].redirects) == len(command.redirects):
        raise ValueError("# starts a comment. Put it in quotes")
    if any(redirect.inline for redirect in command.redirects):
        raise ValueError("a pattern cannot hold a heredoc. End it with * to accept any such input")
    if not (command.words or command.assignments):
        raise ValueError("it names no command. Start it with one, or with *")
    return command


def _whole(command: Command) -> Pieces:
    """Return the pattern as one text, in which a wildcard runs across words."""
    if not command.words:
        return ("",)
    first, *rest = command.words
    words = [first if "*" in first.mask else first.part(first.text.rfind("/") + 1), *rest]
    text, mask = " ".join(w.text for w in words), " ".join(w.mask for w in words)
    return _PatternWord.of(Word(text, text, mask)).pieces


def _among(slot: _PatternWord, words: list[Word]) -> bool:
    return any(fits(slot.pieces, word.text) for word in words)


def _is_option(text: str) -> bool:
    return len(text) > 1 and text[0] == "-"


def _flags(text: str) -> set[str]:
    """Return the flags in a word, such as `-r` and `-f` for `-rf`.

    A longer run of letters is one name, like find's `-delete`.
    """
    if re.fullmatch(r"-[A-Za-z]{2,4}", text):
        return {f"-{letter}" for letter in text[1:]}
    return {text, text.partition("=")[0]} if _is_option(text) else set()


def _past_options(words: list[Word], starts: set[int], perhaps: bool) -> set[int]:
    """Return each position that skipping options, with or without a value, leads to."""
    reached = set(starts)
    for at in range(min(starts), len(words)):
        text = words[at].text
        if at not in reached:
            continue
        if _is_option(text) or text.startswith("+") or (perhaps and words[at].unknown):
            reached.add(at + 1)
            if "=" not in text and text not in _SWITCHES:
                reached.add(min(at + 2, len(words)))
    return reached
