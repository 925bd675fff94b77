r"""Cuts shell text into commands and words, as bash does.

tree-sitter knows the grammar, but its words are not bash's: it splits `gi\<newline>t` in two, joins
a line that starts with `\rm` to the one before, and misses backticks in a heredoc. So the words are
cut here, and `shell` trusts a line only if both readings agree. Rule patterns are cut here too,
which keeps tree-sitter out of loading a configuration.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from control_room.base.patterns import lazy_pattern
from control_room.base.system import HAS_OLD_BASH
from control_room.base.text import excerpt
from control_room.rules.words import (
    ESCAPED,
    EXPANDED,
    QUOTED,
    Command,
    Redirect,
    Substitution,
    Syntax,
    Token,
    Word,
    expand_braces,
    literal,
)

MAX_DEPTH = 12
_MAX_REDIRECTS = 32
DEPTH_CHANGE = {"(": 1, ")": -1}
ASSIGNMENT = lazy_pattern(r"[A-Za-z_]\w*(\[[^=]*\])?\+?=", re.ASCII)

_KEYWORDS = lazy_pattern(
    r"if|then|elif|else|fi|while|until|done|do|time|[!{}]|case|esac|for|select|function|coproc"
)
_BLANKS = lazy_pattern(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_REDIRECT = lazy_pattern(r"(?:[0-9]+|\{\w+\})?(?:<<<|<<-?|<[>&]|>[>&|]|[<>](?!\())|&>>?")
_BARE = lazy_pattern(r"[^ \t\n;&|()<>'\"\\$`]+")
_PLAIN = lazy_pattern(r"[^\"\\$`]+")
_SINGLE = lazy_pattern(r"'([^']*)'")
_ANSI = lazy_pattern(r"\$'((?:[^'\\]|\\.)*)'", re.DOTALL)
_ANSI_ESCAPE = lazy_pattern(
    r"\\([0-7]{1,3}|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|.)", re.DOTALL
)
_ANSI_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_BACKTICKS = lazy_pattern(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_VARIABLE = lazy_pattern(r"\$(?:[=~^+]*[A-Za-z_]\w*|[0-9@*#$!-])")
_MESSAGE = lazy_pattern(r"""\$\( *(cat) *<< *(['"])([\w-]+)\2 *\n""")
_OPERATOR = lazy_pattern(r"&&|\|\||\|&(?!>)|.", re.DOTALL)
_OLD_BASH_TOKEN = lazy_pattern(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|`[^`]*`|[()'"`]""", re.DOTALL)
_LINE = lazy_pattern(r"[^\n]*")
_CONTINUED_LINE = lazy_pattern(r"(?:[^\n\\]|\\.?)*", re.DOTALL)

Piece = tuple[str, str]
"""A stretch of a word: its text and its mask."""


class Unreadable(ValueError):
    """Says that a text is not shell, or not shell that can be read with certainty."""


class Lexer:
    """Reads one text. What was found before an Unreadable is kept."""

    def __init__(self, text: str, inert: Mapping[int, int] | None = None) -> None:
        self.commands: list[Command] = []
        self.substituted: list[Command] = []
        self.backticks: list[str] = []
        """Scripts that are still to be read."""
        self.keywords: list[str] = []
        self.tokens: list[Token] = []
        """The top-level commands and the syntax between them, in order."""
        self.quoted_bodies: list[tuple[int, int]] = []
        """The start and end of each heredoc in which nothing is expanded."""
        self._substitutions: list[Substitution] = []
        """Where the substitutions of the command that is being read are kept."""
        self.starts: set[int] = set()
        """Each offset at which a command's name may stand."""
        self._text = text
        self._inert = inert or {}
        self._at = 0
        self._depth = 0

    def read(self) -> None:
        self._script(self.commands, self.tokens, closed=False)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _sees(self, *texts: str) -> bool:
        return self._text.startswith(texts, self._at)

    def _script(self, commands: list[Command], tokens: list[Token], *, closed: bool) -> None:
        heredocs: list[Redirect] = []
        command: Command | None = None
        subshells = 0
        while self._take(_BLANKS) and self._at < len(self._text):
            char = self._text[self._at]
            if self._at in self._inert:
                head = Syntax(self._text[self._at : self._inert[self._at]])
                tokens.append(head)
                self._substitutions = head.substitutions
                self._skip(self._inert[self._at])
            elif char in "\n;&|()" and not self._sees("&>"):
                operator = self._operator()
                if char == "(" and (command or self._sees("(")):
                    raise Unreadable("a bracket stands where none can")
                subshells += DEPTH_CHANGE.get(char, 0)
                if subshells < 0:
                    if not closed or heredocs:
                        raise Unreadable("a bracket closes nothing")
                    return
                if char != "\n" or not _continues(tokens):
                    tokens.append(Syntax(operator))
                while char == "\n" and heredocs:
                    self._heredoc(heredocs.pop(0))
                command = None
            elif not command and self._keyword():
                tokens.append(Syntax(self.keywords[-1]))
            else:
                if not command:
                    command = Command()
                    commands.append(command)
                    tokens.append(command)
                self._substitutions = command.substitutions
                self._part(command, heredocs)
        if closed or subshells or heredocs:
            raise Unreadable("a heredoc is not closed" if heredocs else "a bracket is not closed")

    def _operator(self) -> str:
        found = self._take(_OPERATOR)
        return "|" if not found or found[0] == "|&" else found[0]

    def _keyword(self) -> bool:
        found = _KEYWORDS.match(self._text, self._at)
        after = self._text[found.end() : found.end() + 2] if found else ""
        if not found or after[:1] not in " \t\n;&|()<>" or (found[0], after) == ("time", " -"):
            return False
        self.starts.add(self._at)
        self.keywords.append(found[0])
        self._at = found.end()
        return True

    def _part(self, command: Command, heredocs: list[Redirect]) -> None:
        if not command.words:
            self.starts.add(self._at)
        if len(command.redirects) > _MAX_REDIRECTS:
            raise Unreadable("it has too many redirections")
        if operator := self._take(_REDIRECT):
            self._take(_BLANKS)
            redirect = Redirect(operator[0], self._word())
            command.redirects.append(redirect)
            if redirect.inline and not operator[0].endswith("<<<"):
                heredocs.append(redirect)
            elif operator[0].endswith("&") and re.match("-.", redirect.target.source):
                raise Unreadable("a word is joined to a redirection")
            return
        word = self._word()
        if not command.words and ASSIGNMENT.match(word.source.replace("\\\n", "")):
            command.assignments.append(word)
        elif any(redirect.operator.startswith("&") for redirect in command.redirects):
            raise Unreadable("what follows &> is an argument to bash but a command to sh")
        else:
            command.words += expand_braces(word)

    def _word(self) -> Word:
        start, pieces = self._at, []
        while piece := self._piece():
            pieces.append(piece)
        if not pieces:
            raise Unreadable("a redirection has no target")
        return Word(self._text[start : self._at], *_join(pieces))

    def _piece(self) -> Piece | None:
        if found := self._take(_BARE):
            return found[0], found[0]
        if found := self._take(_SINGLE):
            return _masked(found[1], QUOTED)
        if found := self._take(_ANSI):
            return _masked(_ANSI_ESCAPE.sub(_ansi_character, found[1]), QUOTED)
        if self._sees("'", "$'"):
            raise Unreadable("a quote is not closed")
        if self._sees('"', '$"'):
            self._at = self._text.index('"', self._at) + 1
            return self._double_quoted()
        if self._sees("\\"):
            char = self._text[self._at + 1 : self._at + 2]
            if not char:
                raise Unreadable("it ends in a backslash")
            self._at += 2
            return _masked(char.strip("\n"), ESCAPED)
        return self._expansion() if self._sees("$", "`", "<(", ">(") else None

    def _double_quoted(self) -> Piece:
        pieces = []
        while not self._sees('"'):
            if self._at >= len(self._text):
                raise Unreadable("a quote is not closed")
            pieces.append(self._message() or self._quoted_piece('$`"\\\n'))
        self._at += 1
        return _join(pieces)

    def _quoted_piece(self, escapable: str) -> Piece:
        if found := self._take(_PLAIN):
            return _masked(found[0], QUOTED)
        if self._sees("$", "`"):
            return self._expansion()
        char, following = self._text[self._at], self._text[self._at + 1 : self._at + 2]
        if char == "\\" and following and following in escapable:
            self._at += 2
            return _masked(following.strip("\n"), QUOTED)
        self._at += 1
        return _masked(char, QUOTED)

    def _message(self) -> Piece | None:
        """Read `$(cat <<'EOF' … EOF)`, the way agents quote a long text, as that text."""
        if not (opening := _MESSAGE.match(self._text, self._at)):
            return None
        # Inside `$(`, bash also ends a heredoc at a line that only starts with the delimiter.
        end = self._text.find(f"\n{opening[3]}", opening.end() - 1)
        closing = re.compile(rf"\n{opening[3]}\n[ \t\n]*\)").match(self._text, max(end, 0))
        body = self._text[opening.end() : end]
        if end < 0 or not closing or _escapes_old_bash(body):
            return None
        self.starts.add(opening.start(1))
        self.quoted_bodies.append((opening.end(), end))
        self._at = closing.end()
        return _masked(body.rstrip("\n"), QUOTED)

    def _expansion(self) -> Piece:
        start = self._at
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Unreadable("it is nested too deeply")
        mask = EXPANDED
        if self._sees("$(("):
            self._enclosed("$((", "))")
        elif self._sees("${"):
            self._enclosed("${", "}")
        elif self._sees("$(", "<(", ">("):
            self._at += 2
            outer = self._substitutions
            tokens: list[Token] = []
            self._script(self.substituted, tokens, closed=True)
            outer.append(Substitution(self._text[start : self._at], tokens))
            self._substitutions = outer
        elif found := self._take(_BACKTICKS):
            self.backticks.append(re.sub(r"\\([$`\\])", r"\1", found[1]))
            self.starts.update(range(start, self._at))
        elif self._sees("`", "$[", "$\\\n"):
            raise Unreadable("a substitution has no clear end")
        elif not self._take(_VARIABLE):
            # A lone dollar is itself, and `$?` is only ever a number.
            self._at += 2 if self._sees("$?") else 1
            mask = QUOTED
        self._depth -= 1
        return _masked(self._text[start : self._at], mask)

    def _enclosed(self, opening: str, closing: str) -> None:
        self._at += len(opening)
        brackets = 0
        while brackets or not self._sees(closing):
            if self._at >= len(self._text) or brackets < 0:
                raise Unreadable(f"{opening} is not closed")
            if self._sees("'", "$'", "<(", ">("):
                # What these mean here depends on the quotes around the whole, and on the shell.
                raise Unreadable(f"the quoting inside {opening}…{closing} is ambiguous")
            if self._sees("$", "`", '"', "\\"):
                self._piece()
                continue
            if closing == "))":
                brackets += DEPTH_CHANGE.get(self._text[self._at], 0)
            self._at += 1
        self._at += len(closing)

    def _skip(self, end: int) -> None:
        """Pass over syntax that is no command, such as a loop's head, but not its substitutions."""
        self.keywords.append(self._text[self._at : end])
        while self._at < end:
            if self._sees(*" \t\n;&|()<>") and not self._sees("<(", ">("):
                self._at += 1
            else:
                self._piece()

    def _heredoc(self, redirect: Redirect) -> None:
        delimiter = redirect.target
        quoted = re.search(r"""['"]|\\(?!\n)""", delimiter.source)
        lines, first = [], self._at
        while True:
            if self._at >= len(self._text) or delimiter.expands:
                raise Unreadable("a heredoc is not closed")
            start = self._at
            self._take(_LINE if quoted else _CONTINUED_LINE)
            line = self._text[start : self._at].replace("\\\n", "")
            line = line.lstrip("\t") if redirect.operator.endswith("-") else line
            self._at += 1
            if line == delimiter.text:
                break
            if self._depth and line.startswith(delimiter.text):
                raise Unreadable("shells disagree on where a heredoc ends")
            lines.append(f"{line}\n")
            if not quoted:
                self.starts.update(range(start, self._at))
        body = "".join(lines)
        if quoted:
            self.quoted_bodies.append((first, start))
        redirect.target = literal(body) if quoted else self._unquoted_body(body)

    def _unquoted_body(self, body: str) -> Word:
        inner = Lexer(body)
        inner.substituted, inner.backticks = self.substituted, self.backticks
        inner.keywords, inner._depth = self.keywords, self._depth
        pieces = []
        while inner._at < len(body):
            pieces.append(inner._quoted_piece("$`\\"))
        return Word(body, *_join(pieces))


def _continues(tokens: list[Token]) -> bool:
    """Return whether the last token is one after which a line break means nothing."""
    return any(isinstance(t, Syntax) and t.text in ("&&", "||", "|", "\n") for t in tokens[-1:])


def _masked(text: str, mask: str) -> Piece:
    return text, mask * len(text)


def _join(pieces: list[Piece]) -> Piece:
    return "".join(text for text, _ in pieces), "".join(mask for _, mask in pieces)


def _ansi_character(found: re.Match[str]) -> str:
    escape = found[1]
    if escape in _ANSI_LETTERS:
        return _ANSI_LETTERS[escape]
    if escape[0] in "01234567":
        code = int(escape, 8)
    else:
        code = int(escape[1:], 16) if len(escape) > 1 else 0
    if not 0 < code < 128:
        raise Unreadable(f"the meaning of {excerpt(found[0])} depends on the shell")
    return chr(code)


def _escapes_old_bash(body: str) -> bool:
    """Return whether the bash 3.2 of macOS would run part of this heredoc.

    It ends `$(` at a stray `)`, even in a heredoc, and expands what follows. Other systems have no
    such shell, so there only a stray `)"` counts, which imitates the end of the whole word.
    """
    depth = 0
    for token in _OLD_BASH_TOKEN.finditer(body):
        depth += DEPTH_CHANGE.get(token[0], 0)
        rest = body[token.end() :] if depth < 0 or token[0] in "'\"`" else None
        if rest is not None and HAS_OLD_BASH:
            return re.search(r'["$`]', rest if depth < 0 else rest.partition(")")[2]) is not None
        if rest is not None:
            return depth < 0 and re.match(r'"\s*[;&|]', rest) is not None
    return False
