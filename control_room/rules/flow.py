"""Follows a line from left to right, to learn each command's variables and folder.

It errs towards not knowing: a variable counts as set only where its assignment must have run.
"""

from __future__ import annotations

import itertools
import math
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from control_room.rules import variables
from control_room.rules.lexer import Lexer, Unreadable
from control_room.rules.programs import names
from control_room.rules.words import Command, Redirect, Syntax, Token, Word, supplied

_MAX_FOLDERS = 16
_MAX_LOOPS = 16
_MAX_FILLED_WORDS = 1_000
_LOOP_HEAD = re.compile(r"for[ \t]+([A-Za-z_]\w*)[ \t]+in[ \t](.*)", re.DOTALL | re.ASCII)
_NUMBERS = re.compile(r"\{\d+\.\.\d+\}")
_OPENS = names("( { if while until")
_CLOSES = names(") } fi done")
_SETS_VARIABLES = names(
    "read mapfile readarray getopts unset declare typeset local readonly let export printf wait"
)
_MAY_DO_ANYTHING = names("source . eval builtin command pushd popd chdir trap shopt setopt alias")


@dataclass
class Step:
    """Holds one command of a line, with what is known at the point where it runs."""

    command: Command
    forms: list[Command] | None
    """Each command that it may be once variables are filled in. None if that is unknown."""
    folders: tuple[str, ...] | None
    """Each folder that it may run in, from the line's own. None if that is unknown."""
    substituted: list[Step] = field(default_factory=list)
    piped_from: tuple[Command, ...] = ()
    """The commands before it in its pipeline."""


def follow(tokens: list[Token]) -> list[Step]:
    """Return a step for each command. A loop's head is a step that assigns its variable."""
    return _Walk({}, ("",), [_MAX_FILLED_WORDS]).steps(tokens)


def loop_head(text: str) -> tuple[str, list[Word]] | None:
    """Return the variable and the words of `for NAME in WORDS`, or None for other syntax."""
    found = _LOOP_HEAD.fullmatch(text)
    if not found or not variables.is_private(found[1]):
        return None
    lexer = Lexer(f"in {found[2]}")
    try:
        lexer.read()
    except Unreadable:
        return None
    first, *others = lexer.commands
    words = [supplied() if _NUMBERS.fullmatch(word.source) else word for word in first.words[1:]]
    return None if others or first.redirects else (found[1], words)


class _Walk:
    """Walks the tokens of one script or substitution."""

    def __init__(
        self, values: variables.Values, folders: tuple[str, ...] | None, budget: list[int]
    ) -> None:
        self._values = dict(values)
        self._budget = budget
        """How many more words may be filled in. All the walks of a line share it."""
        self._blocks: list[set[str]] = [set()]
        """For each open block, the variables that were set in it."""
        self._set_in_chain: set[str] = set()
        """The variables that were set after `&&`, which hold only until that chain ends."""
        self._loops = 0
        self._folders = folders
        self._folders_after_chain = folders

    def steps(self, tokens: list[Token]) -> list[Step]:
        steps: list[Step] = []
        before = ";"
        pipeline: tuple[Command, ...] = ()
        for at, token in enumerate(tokens):
            if isinstance(token, Syntax):
                steps += self._syntax(token, itertools.islice(tokens, at + 1, None))
                before = before if token.text == "time" else token.text
                pipeline = pipeline if token.text == "|" else ()
                continue
            step = self._step(token)
            step.piped_from = pipeline
            steps.append(step)
            following = next((t.text for t in tokens[at + 1 : at + 2] if isinstance(t, Syntax)), "")
            certain = before not in ("||", "|", "!") and following != "|"
            self._note_variables(step, certain=certain, chained=before == "&&")
            self._note_folder(step, certain=certain and following == "&&")
            # What a block pipes on comes from all of its commands, so the last says nothing.
            pipeline = (*pipeline, token) if pipeline or before != "|" else (Command(), token)
        return steps

    def _syntax(self, token: Syntax, later: Iterable[Token]) -> list[Step]:
        text = token.text
        if text not in ("&&", "|", "time", "!"):
            self._forget(self._set_in_chain)
            self._folders = self._folders_after_chain
        if text == "&":
            self._values.clear()
        if text in ("else", "elif") or text in _CLOSES:
            self._forget(self._blocks[-1])
        if text in _CLOSES and len(self._blocks) > 1:
            self._blocks.pop()
        head = loop_head(text)
        steps = []
        if head:
            name, words = head
            steps = [self._step(Command(words, substitutions=token.substitutions))]
        if head or text in ("while", "until"):
            self._enter_loop(later)
        if head or text in _OPENS:
            self._blocks.append(set())
        if not head:
            return []
        return [self._set_loop_variable(name, steps[0])]

    def _set_loop_variable(self, name: str, head: Step) -> Step:
        """Give a loop's variable its values, and return the step that stands for the head."""
        self._values.pop(name, None)
        if head.forms is not None:
            self._values[name] = [word for form in head.forms for word in form.words]
            self._blocks[-1].add(name)
        assignment = Command(assignments=[supplied(f"{name}=…")])
        forms = None if head.forms is None else [assignment]
        return Step(assignment, forms, head.folders, head.substituted)

    def _enter_loop(self, later: Iterable[Token]) -> None:
        """Forget whatever a later command may change before the loop's next round."""
        self._loops += 1
        if self._loops > _MAX_LOOPS:
            self._folders = self._folders_after_chain = None
            self._values.clear()
            return
        depth = 1
        for token in later:
            if isinstance(token, Syntax):
                depth += {"do": 1, "done": -1}.get(token.text, 0)
                if token.text == "done" and depth == 1:
                    return
                if found := _LOOP_HEAD.match(token.text):
                    self._values.pop(found[1], None)
            elif token.program == "cd" or _may_do_anything(token):
                self._folders = self._folders_after_chain = None
                self._values.clear()
            elif token.program in _SETS_VARIABLES:
                self._values.clear()
            else:
                self._forget({word.text.partition("=")[0] for word in token.assignments})

    def _forget(self, variable_names: set[str]) -> None:
        for name in variable_names:
            self._values.pop(name, None)
        variable_names.clear()

    def _step(self, command: Command) -> Step:
        substituted = [
            step
            for each in command.substitutions
            for step in _Walk(self._values, self._folders, self._budget).steps(each.tokens)
        ]
        return Step(command, self._forms(command), self._folders, substituted)

    def _forms(self, command: Command) -> list[Command] | None:
        words = [*command.assignments, *command.words, *(r.target for r in command.redirects)]
        if not any(word.expands for word in words):
            return [command]
        # In `a=1 b=$a`, the second assignment sees the first.
        if len(command.assignments) > 1 and any(w.expands for w in command.assignments):
            return None
        sources = [each.source for each in command.substitutions]
        choices = []
        for word in words:
            filled = variables.fill_in(word, self._values, sources)
            if filled is None:
                return None
            choices.append(filled)
        self._budget[0] -= math.prod(map(len, choices)) * len(words)
        if self._budget[0] < 0:
            return None
        return [_rebuilt(command, list(each)) for each in itertools.product(*choices)]

    def _note_variables(self, step: Step, *, certain: bool, chained: bool) -> None:
        command = step.command
        sets = command.program in _SETS_VARIABLES and not _is_plain_printf(command)
        if step.forms is None or sets or _may_do_anything(command):
            self._values.clear()
            return
        for at, assignment in enumerate(command.assignments):
            parts = [variables.split(form.assignments[at]) for form in step.forms]
            name = re.split(r"\W", assignment.text)[0]
            self._values.pop(name, None)
            if certain and not command.words and None not in parts and variables.is_private(name):
                self._values[name] = [variables.as_value(part[1]) for part in parts if part]
                self._blocks[-1].add(name)
                if chained:
                    self._set_in_chain.add(name)

    def _note_folder(self, step: Step, *, certain: bool) -> None:
        """Follow a `cd`. Unless `&&` makes sure that it worked, the earlier folders stay."""
        if step.command.program != "cd" and not _may_do_anything(step.command):
            return
        targets = [_cd_target(form) for form in step.forms or [Command()]]
        if None in targets or self._folders is None or self._folders_after_chain is None:
            self._folders = self._folders_after_chain = None
            return
        entered = [under(old, new) for old in self._folders for new in targets if new]
        self._folders = tuple(dict.fromkeys(entered if certain else [*self._folders, *entered]))
        self._folders_after_chain = tuple(dict.fromkeys([*self._folders_after_chain, *entered]))
        if len(self._folders_after_chain) > _MAX_FOLDERS:
            self._folders = self._folders_after_chain = None


def under(folder: str, path: str) -> str:
    """Return a path as seen from a folder. One that starts with `~` stays as it is."""
    return path if path.startswith("~") else posixpath.join(folder, path)


def path_of(word: Word) -> str:
    """Return the path that a word names, in which `~` stands only for a home folder."""
    if word.expands:
        return re.sub(r"^\$(HOME\b|\{HOME\})", "~", word.text)
    return f"./{word.text}" if word.text[:1] == "~" and word.mask[:1] != "~" else word.text


def _cd_target(command: Command) -> str | None:
    words = command.words
    if len(words) != 2 or words[0].text != "cd" or not words[1].fixed:
        return None
    # `~-`, `-` and `+1` name folders that the shell remembers.
    return None if re.match(r"[-+]|~[-+\d]|$", words[1].text) else path_of(words[1])


def _is_plain_printf(command: Command) -> bool:
    texts = [word.text for word in command.words[1:2] if word.fixed]
    return command.program == "printf" and bool(texts) and not re.search("^-|%.?n", texts[0])


def _may_do_anything(command: Command) -> bool:
    """Return whether a command may change the shell's folder or variables in an unknown way."""
    if command.program in ("command", "time"):
        inner = {word.text for word in command.words[1:]}
        return not inner.isdisjoint({"cd", *_SETS_VARIABLES, *_MAY_DO_ANYTHING} - {"."}) or any(
            word.text == "." or not word.fixed for word in command.words[1:2]
        )
    return command.program in _MAY_DO_ANYTHING


def _rebuilt(command: Command, words: list[Word]) -> Command:
    """Return a command with new words: its assignments, its own, then its redirections' targets."""
    start = len(command.assignments)
    end = start + len(command.words)
    pairs = zip(command.redirects, words[end:], strict=True)
    return Command(words[start:end], words[:start], [Redirect(r.operator, w) for r, w in pairs])
