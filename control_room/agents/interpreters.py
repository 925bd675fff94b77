"""Tells from a command line whether a program runs whatever is typed at it. No I/O."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from msgspec import Struct


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


class _Usage(Struct, frozen=True):
    """Describes how an interpreter's arguments say what it runs. Each text lists options."""

    code: str = ""
    """Options that give it code or a file to run in place of a prompt."""
    prompt: str = ""
    """Options that give it a prompt even though it has something to run."""
    valued: str = ""
    """Other options that take a value."""
    operands: int = 0
    """How many plain arguments, such as a database's name, come before a script."""
    joins_options: bool = True
    """Whether `-ab` is `-a -b`, and not one long option."""


_NO_SCRIPT = 1000
_FISH = _Usage("-c --command --commands", "", "-C --init-command --config")
_BOURNE = _Usage("-c", "-s", "-o +o -O +O --rcfile --init-file")
SHELLS = _names(
    "sh bash rbash dash ash hush zsh ksh mksh oksh pdksh yash posh osh ysh csh tcsh "
    "fish nu elvish xonsh rc"
)
_NODE = _Usage(
    "-e --eval -p --print --run --test",
    "-i --interactive",
    "-r --require --import --loader --experimental-loader -C --conditions --env-file --title",
)
_SQLITE = _Usage("-c", "", "-cmd -init -separator -nullvalue", operands=1, joins_options=False)
_POWERSHELL = _Usage("-c -Command -File", "-NoExit -noexit", joins_options=False)
_USAGES = {
    **dict.fromkeys(SHELLS, _BOURNE),
    **dict.fromkeys(("fish", "nu"), _FISH),
    **dict.fromkeys(("python", "pypy", "micropython"), _Usage("-c -m", "-i", "-W -X")),
    **dict.fromkeys(("node", "nodejs", "ts-node", "tsx"), _NODE),
    **dict.fromkeys(("ipython", "bpython", "ptpython"), _Usage("-c -m", "-i", "--profile --ext")),
    **dict.fromkeys(("irb", "pry"), _Usage(valued="-r -I --prompt")),
    **dict.fromkeys(("lua", "luajit"), _Usage("-e", "-i", "-l")),
    **dict.fromkeys(("tclsh", "wish", "jshell", "scala", "deno"), _Usage()),
    **dict.fromkeys(("sqlite", "duckdb"), _SQLITE),
    **dict.fromkeys(("mysql", "mariadb"), _Usage("-e --execute", operands=_NO_SCRIPT)),
    **dict.fromkeys(("pwsh", "powershell"), _POWERSHELL),
    "psql": _Usage("-c --command -f --file", "", "-d -h -p -U -v -P", operands=_NO_SCRIPT),
    "ruby": _Usage("-e", "", "-r -I"),
    "perl": _Usage("-e -E", "-d", "-I -M -m"),
    "php": _Usage("-r -f", "-a --interactive", "-c -d"),
    "julia": _Usage("-e -E", "-i", "-t -p"),
    "R": _Usage("-e -f --file", operands=_NO_SCRIPT),
    "guile": _Usage("-c -s", "", "-l -L"),
    "racket": _Usage("-e -t -f", "-i"),
}
_ALWAYS = _names(
    "ghci iex erl utop ocaml sbcl clisp gdb lldb pdb ipdb bc dc gnuplot octave octave-cli psysh "
    "mongo mongosh redis-cli valkey-cli pgcli mycli litecli usql sqlplus sqlcmd jupyter-console"
)
_PYTHON_MODULES = _names("code asyncio pdb ipdb IPython bpython ptpython sqlite3 _pyrepl xonsh")
_OPENS_PROMPT = re.compile(
    r"\binteract\(|\bembed\(|\bstart_ipython\(|\brepl\W*\.start\(|IRB\.start"
)
_CONSOLES = re.compile(
    r"(manage\.py|django-admin|flask) (db)?shell|rails (c|console)|(deno|bun) repl"
)
_STANDARD_INPUT = ("-", "/dev/stdin", "/dev/tty", "/dev/fd/0", "/proc/self/fd/0")


def program_name(path: str) -> str:
    """Return a program's name without its folder, its version or a login shell's dash."""
    name = posixpath.basename(path).removeprefix("-")
    name = re.sub(r"(?<=[A-Za-z])-?\d[\d.]*[a-z]?$|[-.]static$|\.exe$", "", name)
    return "python" if name == "Python" else name  # As macOS names its framework build.


def interpreter(argv: Sequence[str]) -> str | None:
    """Return the name of the shell or REPL that this command line opens, or None for any other."""
    if not argv:
        return None
    name, arguments = program_name(argv[0]), argv[1:]
    if name in ("busybox", "toybox"):
        return interpreter(arguments)
    if name in _ALWAYS or _CONSOLES.fullmatch(" ".join([name, *arguments[:1]])):
        return name
    return _by_arguments(name, arguments) if name in _USAGES else None


def _by_arguments(name: str, arguments: Sequence[str]) -> str | None:
    usage, rest = _USAGES[name], list(arguments)
    operands = 0
    while rest:
        word = rest.pop(0)
        if word in _STANDARD_INPUT:
            if word == "-" and name in SHELLS:  # To a shell, it only ends the options.
                continue
            return name
        if not word.startswith(("-", "+")):
            operands += 1
            if operands <= usage.operands:
                continue
            # The script may itself be a REPL, as ipython and irb are.
            return None if name in SHELLS else interpreter([word, *rest])
        for option, attached in _options(word, usage):
            if option in usage.prompt.split():
                return name
            if option in usage.code.split():
                code = attached or (rest[0] if rest else "")
                return name if _opens_prompt(name, option, code, rest) else None
            if option in usage.valued.split():
                rest = rest if attached else rest[1:]
                break
    return name


def _options(word: str, usage: _Usage) -> list[tuple[str, str]]:
    """Return each option in a word such as `-uic`, with the text that follows it in the word."""
    known = f"{usage.code} {usage.prompt} {usage.valued}".split()
    if word.startswith("--") or word in known:
        option, _, value = word.partition("=")
        return [(option, value)]
    if not usage.joins_options:
        return []
    return [(word[0] + word[at], word[at + 1 :]) for at in range(1, len(word))]


def _opens_prompt(name: str, option: str, code: str, rest: Sequence[str]) -> bool:
    if name in SHELLS:
        return False  # Whatever it starts is a process of its own.
    if option == "-m":
        return code in _PYTHON_MODULES
    if _USAGES[name] is _NODE and {"-i", "--interactive"}.intersection(rest):
        return True
    return _OPENS_PROMPT.search(code) is not None
