"""Knows which shell variables are harmless to set, and fills in those that a line sets itself."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from control_room.rules.words import EXPANDED, QUOTED, Word, literal, supplied

Values = Mapping[str, list[Word]]
"""For each variable that is certainly set, every value that it may have."""

_MAX_VALUES = 64
_MAX_LENGTH = 1_000

_PLAIN = r"[\w.,:=*+-]*"
HARMLESS = {
    "CI NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE TERM COLUMNS LINES LANG LC_ALL LC_COLLATE "
    "LC_CTYPE DEBUG VERBOSE LOG_LEVEL RUST_BACKTRACE RUST_LOG RUST_TEST_THREADS CARGO_TERM_COLOR "
    "CARGO_INCREMENTAL GOOS GOARCH GOMAXPROCS CGO_ENABLED PYTHONUNBUFFERED PYTHONHASHSEED "
    "PYTHONDONTWRITEBYTECODE PYTHONUTF8 PYTHONIOENCODING NODE_NO_WARNINGS DOTNET_NOLOGO "
    "DOTNET_CLI_TELEMETRY_OPTOUT NEXT_TELEMETRY_DISABLED GIT_OPTIONAL_LOCKS": _PLAIN,
    "NODE_ENV RAILS_ENV RACK_ENV MIX_ENV APP_ENV": "test|testing|dev|development",
    "PAGER GIT_PAGER GH_PAGER": "cat|",
    "TZ": r"\w+(/\w+)?",
    "PYTHONPATH": r"\.|(\./)?(src|lib)",
    "NODE_OPTIONS": r"--max[-_]old[-_]space[-_]size=\d+|--experimental-vm-modules",
}
"""Variables that any command may be given, and the values that they may have."""
_HARMLESS = {name: values for names, values in HARMLESS.items() for name in names.split()}

# The shell acts on these, or they are often exported already, so that programs see a new value.
_SPECIAL = re.compile(
    r"(?i:[a-z]*path|\w*_proxy|npm_\w+|ifs|argv|prompt\w*|histchars|psvar|watch|options|commands"
    r"|aliases|functions|status)|_|HOME|\w+_(HOME|ENV|URL|HOST|CONFIG\w*|PROFILE|TOKEN|KEY)"
    r"|(OLD)?PWD|ENV|PS\d|USER\w*|LOGNAME|E?[UG]ID|S?RANDOM|SECONDS|LINENO|OPT(IND|ARG|ERR)"
    r"|EDITOR|VISUAL|BROWSER|DISPLAY|LANG|TERM\w*|TZ|COLUMNS|LINES|TMP(DIR|PREFIX)|TMOUT|CC|CXX"
    r"|\w*(PAGER|FLAGS|OPTS|OPTIONS|IGNORE|NULLCMD|TIMEOUT)|FUNCNEST|SHLVL|SAVEHIST|STTY|ARGV0"
    r"|(BASH|ZSH|ZDOT|SHELL|HIST|MAIL|POSIX|LESS|GO|PYTHON|PERL|RUBY|RUST|KUBE|JAVA|MAKE|PG)\w*"
    r"|(LD|DYLD|LC|GIT|GH|GITHUB|XDG|SSH|SSL|NODE|CARGO|PIP|UV|GEM|BUNDLE|NIX|DOTNET|DOCKER|AWS"
    r"|RIPGREP|GREP|CONDA|CLAUDE|CONTROL_ROOM|AGENT_RELAY)_\w+"
)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=", re.ASCII)
_REFERENCE = re.compile(r"\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}", re.ASCII)
_ALL_IN_QUOTES = re.compile(r"""[^"'$\\]*"[^"]*"[^"'$\\]*""")
_ZSH_SUFFIX = re.compile(r"\[|:[A-Za-z&]")


def split(assignment: Word) -> tuple[str, Word] | None:
    """Return the name and value of `NAME=value`, or None for any other form, such as `a[1]+=x`."""
    found = _ASSIGNMENT.match(assignment.text)
    return (found[1], assignment.part(found.end())) if found else None


def is_harmless(assignment: Word) -> bool:
    """Return whether a program may be given this variable without a rule that spells it out."""
    name, _, value = assignment.text.partition("=")
    if assignment.unknown or name not in _HARMLESS:
        return False
    return re.fullmatch(_HARMLESS[name], value) is not None


def is_private(name: str) -> bool:
    """Return whether setting this variable, without exporting it, affects only the line's text."""
    return _SPECIAL.fullmatch(name) is None


def as_value(word: Word) -> Word:
    """Return the right side of an assignment as a value. The shell expands no glob there."""
    if word.unknown or "~" in word.mask[1:] or word.globs:
        return supplied()
    mask = word.mask[:1] if word.mask.startswith("~") else ""
    return Word(word.text, word.text, mask.ljust(len(word.text), QUOTED))


def fill_in(word: Word, values: Values, substitutions: Collection[str]) -> list[Word] | None:
    """Return each word that this one may become, or None if it uses a variable from elsewhere.

    The output of one of the `substitutions` becomes a supplied word.
    """
    if not word.expands:
        return [word]
    if word.text.count("$") > _MAX_VALUES:
        return None
    if word.text.startswith("<(") and word.text in substitutions:
        return [literal("/dev/null")]  # It names a pipe, which is no file of anyone's.
    results, at = [("", "")], 0
    while at < len(word.text):
        found = _next_part(word, at, values, substitutions)
        if found is None or len(results) * len(found[1]) > _MAX_VALUES:
            return None
        at, choices = found
        results = [(text + c.text, mask + c.mask) for text, mask in results for c in choices]
        if any(len(text) > _MAX_LENGTH for text, _ in results):
            return None
    return [Word(text, text, mask) for text, mask in results]


def _next_part(
    word: Word, at: int, values: Values, substitutions: Collection[str]
) -> tuple[int, list[Word]] | None:
    """Return where the part of a word that starts at `at` ends, and what it may become."""
    if word.mask[at] != EXPANDED:
        end = word.mask.find(EXPANDED, at)
        end = len(word.mask) if end < 0 else end
        return end, [word.part(at, end)]
    for source in substitutions:
        if source.startswith("$(") and word.text.startswith(source, at):
            return at + len(source), [supplied()]
    end = len(word.mask) - len(word.mask[at:].lstrip(EXPANDED))
    found = _REFERENCE.match(word.text, at, end)
    if not found or _ZSH_SUFFIX.match(word.text, found.end()):
        return None
    choices = values.get(found[1] or found[2])
    if not choices:
        return None
    quoted = _ALL_IN_QUOTES.fullmatch(word.source) is not None
    return found.end(), [c if _stays_whole(c, at, quoted) else supplied() for c in choices]


def _stays_whole(value: Word, at: int, quoted: bool) -> bool:
    """Return whether a value reaches the program as it is: not split, dropped or expanded."""
    if value.mask.startswith("~") and at > 0:
        return False
    was_quoted = "".join(c for c, sign in zip(value.text, value.mask, strict=True) if c != sign)
    return quoted or (value.text != "" and re.search(r"[\s*?\[\\]", was_quoted) is None)
