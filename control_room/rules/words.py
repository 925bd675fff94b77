"""Defines the parts of a shell command, which remember how they were quoted."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

# What a word's mask holds in place of a character that the shell will not take as typed.
QUOTED = "'"
ESCAPED = "\\"
EXPANDED = "$"
SUPPLIED = "<"

_GLOB = re.compile(r"[*?]|\[[^\[\]]*\]")
_BRACE_LIST = re.compile(r"\{([^{},]*,[^{}]*)\}")
_BRACE_RANGE = re.compile(r"\{[^{}.]*\.\.[^{}]*\}")
_MAX_BRACE_WORDS = 64


@dataclass(frozen=True, slots=True)
class Word:
    """Holds one word of a command, and which of its characters were quoted or expanded."""

    source: str
    text: str
    """Without quotes. Variables and substitutions stay as they were written."""
    mask: str
    """As long as `text`, and equal to it where it was typed bare."""

    @property
    def expands(self) -> bool:
        return EXPANDED in self.mask

    @property
    def unknown(self) -> bool:
        """Return whether the shell could turn this into any words at all."""
        return EXPANDED in self.mask or SUPPLIED in self.mask

    @property
    def globs(self) -> bool:
        return _GLOB.search(self.mask) is not None

    @property
    def fixed(self) -> bool:
        """Return whether the program gets this word exactly as it is written."""
        return not (self.unknown or self.globs)

    def part(self, start: int, end: int | None = None) -> Word:
        return Word(self.source, self.text[start:end], self.mask[start:end])


def literal(text: str) -> Word:
    """Return a word in which every character is quoted."""
    return Word(text, text, QUOTED * len(text))


def supplied(text: str = "…") -> Word:
    """Return a word that a program such as xargs fills in."""
    return Word(text, text, SUPPLIED * len(text))


@dataclass(slots=True)
class Redirect:
    """Holds one redirection or heredoc."""

    operator: str
    target: Word
    """For a heredoc, its body."""

    @property
    def inline(self) -> bool:
        """Return whether the target is the input itself, and not a file's name."""
        return "<<" in self.operator

    @property
    def harmless(self) -> bool:
        """Return whether this only joins or closes descriptors, or uses /dev/null."""
        if self.inline or self.operator.startswith("{"):
            return False
        if self.operator.endswith("&"):
            return re.fullmatch(r"[0-9]|-|/dev/null", self.target.text) is not None
        return self.target.text == "/dev/null"


@dataclass(slots=True)
class Command:
    """Holds one simple command of a shell line."""

    words: list[Word] = field(default_factory=list)
    assignments: list[Word] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    runs: list[tuple[int, Command]] = field(default_factory=list)
    """What it is told to run, each with the index of the word that says so."""
    substitutions: list[Substitution] = field(default_factory=list)

    @property
    def program(self) -> str:
        """Return the program's name without a folder, in lower case: macOS runs `GIT` as `git`."""
        # zsh reads `=git` as the path of git.
        return self.words[0].text.rpartition("/")[2].lstrip("=").lower() if self.words else ""

    @property
    def file_redirects(self) -> list[Redirect]:
        return [r for r in self.redirects if not (r.inline or r.harmless)]

    @property
    def does_nothing(self) -> bool:
        """Return whether the command does nothing, like the `2>&1` after a closing bracket."""
        return not (self.words or self.assignments) and all(r.harmless for r in self.redirects)

    def __str__(self) -> str:
        parts = [word.text for word in (*self.assignments, *self.words)]
        parts += [f"{r.operator} {r.target.text}" for r in self.redirects if not r.harmless]
        return " ".join(parts)


@dataclass(slots=True)
class Substitution:
    """Holds one `$(…)` or `<(…)`."""

    source: str
    tokens: list[Token]


@dataclass(slots=True)
class Syntax:
    """Holds what stands between commands: an operator, a keyword, or the head of a loop."""

    text: str
    substitutions: list[Substitution] = field(default_factory=list)


Token = Command | Syntax


def expand_braces(word: Word) -> list[Word]:
    """Turn `a{b,c}` into `ab` and `ac`. Ranges and nested braces become one unknown word."""
    mask = word.mask
    if "{" not in mask:
        return [word]
    rest = _BRACE_LIST.sub("", mask)
    inside = rest[rest.find("{") : rest.rfind("}") + 1] if "{" in rest else ""
    unknown = [Word(word.source, word.text, EXPANDED * len(mask))]
    if rest == mask:
        return unknown if "," in inside or _BRACE_RANGE.search(mask) else [word]
    if "{" in rest or "}" in rest or word.unknown:
        return unknown
    done, at = [("", "")], 0
    for found in _BRACE_LIST.finditer(mask):
        before, start, choices = word.part(at, found.start()), found.start(1), []
        for choice in found[1].split(","):
            choices.append(word.part(start, start + len(choice)))
            start += len(choice) + 1
        if len(done) * len(choices) > _MAX_BRACE_WORDS:
            return unknown
        done = [
            (t + before.text + c.text, m + before.mask + c.mask) for t, m in done for c in choices
        ]
        at = found.end()
    words = [Word(word.source, t + word.text[at:], m + mask[at:]) for t, m in done]
    # Whether an empty word survives depends on quotes that the mask no longer shows.
    return words if all(each.text for each in words) else unknown
