"""Knows the starts of commands after which a wildcard is safe to offer.

A start is safe if no further argument makes the command publish, skip checks, lose work, print a
secret or run another command. Some starts have a few such forms. They are listed with them, and
are offered only where the room's ask or deny rules already stop every one.
"""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from control_room.rules import programs
from control_room.rules.programs import names
from control_room.rules.words import Command


class Prefix(NamedTuple):
    """Holds the start of a command that a wildcard may follow."""

    length: int
    """How many words it has."""
    risky_endings: tuple[str, ...] = ()
    """Arguments that make it unsafe, and that an ask or deny rule has to stop."""


def _starts(programs_text: str, verbs: str) -> list[str]:
    """Return each program followed by each of the comma-separated verbs."""
    return [f"{name} {verb.strip()}" for name in programs_text.split() for verb in verbs.split(",")]


_SAFE = {
    *names(
        "ls wc echo pwd cd mkdir touch rmdir which stat du df tr sleep basename dirname realpath "
        "readlink uname whoami id nproc seq lsof pgrep "
        "pytest mypy pyright ruff black isort flake8 pylint eslint prettier biome oxlint tsc "
        "svelte-check jest vitest mocha rspec rubocop phpunit phpstan shellcheck shellspec bats "
        "shfmt gofmt goimports staticcheck rustfmt nixfmt swiftlint ktlint hadolint actionlint "
        "yamllint markdownlint stylelint clang-format"
    ),
    *_starts(
        "git",
        "status, blame, ls-files, ls-tree, rev-parse, describe, merge-base, check-ignore, "
        "worktree list, remote get-url, branch --list, branch --show-current, tag --list",
    ),
    *_starts("gh", "pr view, pr list, pr diff, pr checks, pr status, issue view, issue list"),
    *_starts("gh", "run view, run list, run watch, repo view, release view, release list, search"),
    *_starts("npm pnpm yarn bun", "test, ls, list, outdated, view, info, why"),
    "npm ci",
    *_starts("cargo", "test, build, check, clippy, fmt, doc, bench, tree, add, nextest run"),
    *_starts("go", "fmt, doc, version, mod tidy, mod download, mod graph, mod why, mod verify"),
    *_starts("docker podman", "ps, images, logs, compose ps, compose logs"),
    *_starts("kubectl", "describe, logs"),
    *_starts("pip", "list, show, freeze, check"),
    *_starts("uv", "sync, lock, tree, add, pip list, pip show"),
    *_starts("poetry pdm", "install, add, lock, show"),
    *_starts("dotnet", "test, build, restore, format, list"),
    *_starts("swift", "test, build"),
    *_starts("mix", "test, compile, format"),
    *_starts("deno", "test, check, lint, fmt"),
    *_starts("flutter dart", "test, analyze"),
    *_starts("terraform tofu", "fmt, validate"),
    *_starts("next vite astro", "build"),
    "nix fmt",
    "nix flake check",
    "bundle install",
    "golangci-lint run",
    "playwright test",
    "pre-commit run",
    "unittest",
}
_SECRETS = (".env", "server.key", "~/.ssh/id_rsa", "~/.codex/auth.json", "~/.npmrc")
_RISKY_ENDINGS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(names("cat head tail cut nl"), _SECRETS),
    "grep": (*(f"x {path}" for path in _SECRETS), "-r x ~"),
    "git add": ("-f x", "--force x"),
    "git commit": ("--amend", "--no-verify", "-n"),
    "git merge": ("--no-verify x",),
    "git checkout -b": ("x -f", "x --force"),
    "git switch -c": ("x -f", "x --force", "x --discard-changes"),
    **dict.fromkeys(_starts("git", "diff, log, show"), ("--output=x",)),
    "go test": ("-exec x", "-toolexec x"),
    "go build": ("-toolexec x",),
    "go vet": ("-vettool x", "-toolexec x"),
    **dict.fromkeys(_starts("npm pnpm bun", "install, i, add"), ("-g x", "--global x")),
    "yarn add": (),
    "pip install": ("--user x", "--break-system-packages x"),
    "uv pip install": ("--system x",),
}
_LONGEST_START = 3

_PASSES_ON = names("timeout nice env time command")
_NODE_MANAGERS = names("npm pnpm yarn bun")
_SELECTS_PACKAGE = names("--filter -F --workspace -w --prefix --cwd --dir -C")
_INTERPRETER = re.compile(r"(python|node|ruby|perl|php|lua|deno|bun|tsx|ts-node)[\d.]*")
_TAKES_QUERIES = re.compile(r"(psql|mysql|mariadb|sqlite|duckdb|mongosh|redis-cli|ssh)\d*")
_ROUTINE_WORDS = names(
    "test tests spec e2e ci lint check checks typecheck types tsc build compile fmt format "
    "coverage bench validate verify"
)
_RISKY_WORDS = names(
    "deploy publish release prod production push upload reset drop clean delete remove destroy "
    "prune migrate seed db exec run"
)
_READING_VERBS = names("list ls status search info version help doctor validate lint check")
# After these, a second word is a file, a host, a process or one of several goals.
_NO_SUBCOMMANDS = names(
    "rm mv cp ln chmod chown kill killall pkill tee dd shred truncate find sed awk sort uniq rg "
    "source . open ssh scp rsync curl wget su make gmake just task rake mise mvn mvnw gradle "
    "gradlew ant sbt lein invoke nox tox turbo nx ninja ansible npx bunx uvx git"
)


def safe_prefix(command: Command) -> Prefix | None:
    """Return the start of a command that a wildcard may follow, or None if there is none."""
    texts = [word.text for word in command.words]
    if not texts:
        return None
    if skipped := _words_before_inner(command):
        inner = safe_prefix(Command(command.words[skipped:]))
        return inner and Prefix(skipped + inner.length, inner.risky_endings)
    if command.runs:
        return None
    program = re.sub(r"^pip[\d.]+$", "pip", command.program)
    if program == "pip" and texts[1:2] == ["install"] and re.search(r"venv[^/]*/bin/", texts[0]):
        return Prefix(2)
    verb_at = _verb_index(program, texts)
    for count in range(min(_LONGEST_START - 1, len(texts) - verb_at), -1, -1):
        start = " ".join([program, *texts[verb_at : verb_at + count]])
        if start in _SAFE or start in _RISKY_ENDINGS:
            return Prefix(verb_at + count, _RISKY_ENDINGS.get(start, ()))
    length = _routine_script_length(program, texts, verb_at)
    return Prefix(length) if length else None


def runs_its_input(command: Command) -> bool:
    """Return whether a command runs its input, so that any rule for it would allow anything.

    An example is `curl … | python`.
    """
    if any(runs_its_input(inner) for _, inner in command.runs):
        return True
    if command.program == "xargs":
        prefixes = [safe_prefix(inner) for _, inner in command.runs]
        return any(prefix is None or prefix.risky_endings for prefix in prefixes)
    texts = [word.text for word in command.words[1:]]
    if texts in (["--version"], ["--help"]):
        return False
    operands = [text for text in texts if not text.startswith("-")]
    if _TAKES_QUERIES.fullmatch(command.program):
        return len(operands) < 2
    no_script = not operands or "-" in texts or "/dev/stdin" in texts
    return no_script and _INTERPRETER.fullmatch(command.program) is not None


def _words_before_inner(command: Command) -> int:
    """Return how many words only pass on to another program, such as `uv run` or `python -m`."""
    texts = [word.text for word in command.words]
    if command.program.startswith("python") and texts[1:2] == ["-m"]:
        return 2
    if command.program == "rtk":  # It runs a command and shortens the output.
        return 2 if texts[1:2] == ["proxy"] else 1
    passes_on = command.program in _PASSES_ON or programs.runner_length(command)
    inner = [run.what for run in programs.runs(command)] if passes_on else []
    if len(inner) != 1 or not isinstance(inner[0], Command):
        return 0
    skipped = len(texts) - len(inner[0].words)
    return skipped if command.words[skipped:] == inner[0].words else 0


def _verb_index(program: str, texts: list[str]) -> int:
    """Return where the subcommand is, after an option that only picks a folder or a package."""
    option = texts[1] if len(texts) > 3 else ""
    picks_package = program in _NODE_MANAGERS and option in _SELECTS_PACKAGE
    return 3 if picks_package or (program, option) == ("git", "-C") else 1


def _routine_script_length(program: str, texts: list[str], verb_at: int) -> int:
    """Return how many words name a script or subcommand that is routine by its name, or 0."""
    verb = texts[verb_at] if verb_at < len(texts) else ""
    if program in _NODE_MANAGERS:
        name_at = verb_at + 1 if verb == "run" else verb_at
        return name_at + 1 if name_at < len(texts) and _is_routine(texts[name_at]) else 0
    if _INTERPRETER.fullmatch(program) or program in programs.SHELLS:
        return 2 if _is_routine(posixpath.basename(verb)) else 0
    if re.search(r"(^|/)(\.|scripts?|tools)/[^/]+$", texts[0]) and _is_routine(program):
        return 1
    known = program in _NO_SUBCOMMANDS or program in programs.WRAPPERS
    return 2 if verb in _READING_VERBS and not (known or _TAKES_QUERIES.fullmatch(program)) else 0


def _is_routine(name: str) -> bool:
    """Return whether a script's name says that it builds or checks, as `test:unit` does."""
    words = re.split(r"[:._-]", name.lower().removeprefix("run_").removeprefix("run-"))
    return words[0] in _ROUTINE_WORDS and _RISKY_WORDS.isdisjoint(words)
