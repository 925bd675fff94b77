"""Finds everything that a shell line would run, as far as its text tells."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from control_room.base.text import excerpt
from control_room.rules import grammar, programs
from control_room.rules.flow import Step, follow, loop_head, path_of, under
from control_room.rules.lexer import MAX_DEPTH, Lexer, Unreadable
from control_room.rules.words import Command, Word

MAX_LENGTH = 32_000
_MAX_WORDS = 2_000
_MAX_HEREDOCS = 24
# tree-sitter takes 15 s over 16,000 pipes, and 60 ms over 1,000.
_MAX_OPERATORS = 1_000
_MAX_FOLDERS = 16
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
# These only order commands. The rest of the syntax sets variables or defines commands.
_FLOW = programs.names("if then elif else fi while until do done time ! { }")
# The lexer meets one of these alone only where tree-sitter has not marked out the rest.
_UNMARKED = programs.names("case for select function coproc")


@dataclass
class Line:
    """Holds the commands that were found in a shell line."""

    commands: list[Command] = field(default_factory=list)
    """The commands at its top level."""
    all_commands: list[Command] = field(default_factory=list)
    """Every command, including those that are substituted or run by others."""
    construct: str | None = None
    """Syntax that no rule can spell out, such as a function's definition."""
    has_loop: bool = False
    """Whether it has a `for` loop over words, whose variable no rule spells out."""
    steps: list[Step] = field(default_factory=list)
    """The top-level commands again, with what is known of their variables and folders."""
    filled_in: set[int] = field(default_factory=set)
    """The id of each command with variables, all of whose forms are in `all_commands` too."""
    doubt: str | None = None
    """Why it may run more than was found."""

    def is_filled_in(self, command: Command) -> bool:
        return id(command) in self.filled_in

    def files(self) -> tuple[Iterator[str], Iterator[str], bool]:
        """Return the paths it visibly reads, those it changes, and whether those are certain."""
        folders, certain = self.folders()
        read: list[Word] = []
        written: list[Word] = []
        for command in self.all_commands:
            reads, writes = programs.files(command)
            read += reads
            # A star may stand for nothing, so `cat .env*` names `.env`.
            read += [_without_stars(word) for word in reads if "*" in word.mask]
            written += writes
            targets = [r.target for r in command.redirects if ">" in r.operator]
            certain = certain and all(target.fixed for target in targets)
        return _paths(read, folders), _paths(written, folders), certain or not written

    def folders(self) -> tuple[list[str], bool]:
        """Return each folder that the line may run in, and whether that list is certain.

        Earlier folders stay in the list, since any `cd` may fail.
        """
        folders, certain = [""], True
        for command in self.all_commands:
            if command.program not in ("cd", "pushd"):
                continue
            operands = [word for word in command.words[1:] if not re.match("-.", word.text)]
            target = path_of(operands[0]) if operands else "~"
            if target == "-" or len(folders) >= _MAX_FOLDERS or not all(w.fixed for w in operands):
                certain = False
            else:
                folders += [under(folder, target) for folder in folders]
        return folders, certain


def read(text: str, *, check: bool = True) -> Line:
    """Read a line. Without `check` tree-sitter is left out, and the result must allow nothing."""
    reader = _Reader(check)
    reader.line.commands = reader.script(text, 0)
    return reader.line


class _Reader:
    def __init__(self, check: bool) -> None:
        self.line = Line()
        self._check = check
        self._characters = 0
        self._words = 0

    def _doubt(self, why: str) -> None:
        self.line.doubt = self.line.doubt or why

    def script(self, text: str, depth: int) -> list[Command]:
        self._characters += len(text)
        code, bodies = _without_quoted_bodies(text if self._characters <= MAX_LENGTH else "")
        if self._characters > MAX_LENGTH or code.count("<<") > _MAX_HEREDOCS:
            self._doubt("it is too long")
            return []
        if _CONTROL.search(code):
            self._doubt("it holds control characters")
        if sum(map(code.count, "|&;()<>")) > _MAX_OPERATORS:
            self._doubt("it is too long")
            self._check = False
        outline = grammar.outline(code) if self._check else grammar.Outline()
        lexer = Lexer(text, outline.inert)
        try:
            lexer.read()
        except Unreadable as error:
            self._doubt(str(error))
        agreed = outline.names <= lexer.starts and _UNMARKED.isdisjoint(lexer.keywords)
        if not (outline.valid and agreed and set(bodies) <= set(lexer.quoted_bodies)):
            self._doubt("its syntax is wrong or unusual")
        for keyword in lexer.keywords:
            if depth == 0 and loop_head(keyword):
                self.line.has_loop = True
            elif keyword not in _FLOW:
                self.line.construct = self.line.construct or keyword
        for command in (*lexer.commands, *lexer.substituted):
            self._command(command, depth)
        for script in lexer.backticks:
            self.script(script, depth + 1)
        if depth == 0 and not self.line.doubt:
            self.line.steps = follow(lexer.tokens)
            self._add_forms(self.line.steps)
        return lexer.commands

    def _add_forms(self, steps: list[Step]) -> None:
        """Add what commands become once variables are filled in, for deny and ask rules to see."""
        for step in steps:
            self._add_forms(step.substituted)
            for form in step.forms or ():
                if form is not step.command:
                    self._command(form, 0)
                    self.line.filled_in.add(id(step.command))

    def _command(self, command: Command, depth: int) -> None:
        self._words += len(command.words) + len(command.redirects) + len(command.assignments)
        if depth > MAX_DEPTH or self._words > _MAX_WORDS:
            self._doubt("it is nested too deeply" if depth > MAX_DEPTH else "it is too long")
            return
        self.line.all_commands.append(command)
        if command.words and not command.words[0].fixed:
            self._doubt(f"the program `{excerpt(command.words[0].text)}` is only known as it runs")
        for run in programs.runs(command):
            if isinstance(run.what, Command):
                self._command(run.what, depth + 1)
                command.runs.append((run.at, run.what))
                continue
            if not run.what.fixed:
                self._doubt(f"what `{excerpt(command.program)}` will run is not written out")
            command.runs += [(run.at, inner) for inner in self.script(run.what.text, depth + 1)]


def _without_quoted_bodies(text: str) -> tuple[str, list[tuple[int, int]]]:
    """Return a text with the body of each quoted heredoc blanked out, and where those are.

    Their words mean nothing to the shell, but count towards limits and can confuse tree-sitter.
    """
    if "<<" not in text:
        return text, []
    lexer = Lexer(text)
    with suppress(Unreadable):
        lexer.read()
    for start, end in lexer.quoted_bodies[:_MAX_HEREDOCS]:
        text = text[:start] + re.sub(r"[^\n\0]", ".", text[start:end]) + text[max(start, end) :]
    return text, lexer.quoted_bodies


def _without_stars(word: Word) -> Word:
    kept = [at for at, sign in enumerate(word.mask) if sign != "*"]
    name = word.text.rpartition("/")[2]
    if "*" in word.mask.rpartition("/")[0] or not name.strip("*."):
        return word
    return Word(word.source, *("".join(text[at] for at in kept) for text in (word.text, word.mask)))


def _paths(words: list[Word], folders: list[str]) -> Iterator[str]:
    """Yield each word as a path under each folder. There may be too many to hold in a list."""
    for path in dict.fromkeys(path_of(word) for word in words if word.text):
        yield from dict.fromkeys(under(folder, path) for folder in folders)
