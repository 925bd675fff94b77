"""Tells whether a path, a glob or a command reaches something that the Secrets set covers."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from control_room.model import Json
from control_room.rules import globs
from control_room.rules.files import File, PathCache, below
from control_room.rules.flow import path_of
from control_room.rules.programs import names
from control_room.rules.recognition import Use
from control_room.rules.set_patterns import patterns_of
from control_room.rules.words import EXPANDED, Command, Word, expand_braces

_TYPICAL_NAMES = names(
    ".env .env.local .env.production .env.development .env.staging .env.test .envrc .npmrc .netrc "
    ".pypirc .git-credentials .ssh .aws id_rsa id_ed25519 server.key private.key key.pem cert.p12 "
    "credentials.json service-account.json secrets.yaml secrets.json terraform.tfstate prod.tfvars"
)
_ORDINARY_GLOB = re.compile(r"[*?]+(\.[*?]+|\.?(json|ya?ml|y\*ml))?")
_KEY_FOLDER = re.compile(r"(?i)/(certs?|certificates|keys|ssl|tls|private)$")
_SECRET_VARIABLE = re.compile(
    r"\$\{?([A-Z\d_]{0,64}(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|DATABASE_URL)"
    r"(_\w{1,64})?)\b(?!:?\+)"
)
_SECRET_WORDS = re.compile(
    r"(?i)passw|secret|credential|(api|private|access)[ _.-]?key|[a-z]_(token|key)\b|token=|bearer"
    r"|\bsk[-_]|akia|ghp_|database_url|(^|\|)(key|token)($|\|)"
)
_COMMENT_MARKS = re.compile(r"\b(TODO|FIXME|XXX|HACK|NOTE|BUG)\b")
_KEY_BLOCK = re.compile(r"PRIVATE KEY|BEGIN (RSA|OPENSSH|EC|PGP)")
_SEPARATORS = re.compile(r"[=@:,{}<\s]")
_PRINTS_NO_LINES = {"-l", "-L", "-c", "-q", "--files-with-matches", "--count", "--quiet", "--files"}
_RG_HIDDEN = {"-u", "-.", "--hidden", "--unrestricted", "--no-ignore", "--no-ignore-vcs"}


def paths_in(word: Word) -> list[str]:
    """Return the paths that a word may name: all of it, and parts such as `.env` in `HEAD:.env`."""
    if word.text.startswith("!"):
        return []  # A glob of files to leave out.
    # A program that is given a glob may expand braces in it, even quoted ones.
    choices = expand_braces(Word(word.text, word.text, word.text)) if "*" in word.text else []
    paths = [path_of(word), *(choice.text for choice in choices), *_SEPARATORS.split(word.text)]
    return list(dict.fromkeys(filter(None, paths)))


def is_secret(file: File, cache: PathCache) -> bool:
    return patterns_of("Secrets").catches_file("Read", file, cache)


def may_be_secret(path: str, start: str, cache: PathCache) -> bool:
    """Return whether a path names a secret, or is a glob that is likely or known to match one."""
    file = cache.file(path, start)
    if is_secret(file, cache):
        return True
    if not globs.is_glob(path):
        return False
    folder, name = posixpath.split(file.written)
    if _ORDINARY_GLOB.fullmatch(name):
        likely = name == "*" and _KEY_FOLDER.search(folder) is not None
    else:
        likely = any(globs.matches_name(name, typical) for typical in _TYPICAL_NAMES)
    bare = replace(file, written=file.written.replace("*", ""))
    if likely or (name.strip("*.") and is_secret(bare, cache)):
        return True
    return any(is_secret(match, cache) for match in cache.matches(path, start) or ())


def secret_variables(command: Command) -> Iterator[str]:
    """Yield each variable that a command expands, and that is named like a key or a password."""
    for word in (*command.words, *command.assignments, *(r.target for r in command.redirects)):
        if word.expands:
            found = _SECRET_VARIABLE.finditer(word.text)
            yield from (each[1] for each in found if word.mask[each.start()] == EXPANDED)


def searches_for_secrets(use: Use, start: str, cache: PathCache) -> bool:
    """Return whether a search is likely to print a line of a secret that it does not name."""
    reading, flags = use.reading, set(use.reading.flags)
    if use.usage.first != "pattern" or use.usage.access != "reads" or flags & _PRINTS_NO_LINES:
        return False
    if any(_KEY_BLOCK.search(script.text) for script in reading.scripts):
        return True
    takes_all = any(not word.text.strip("*./") for word in reading.filters)
    if use.usage.commands == "rg":
        if not (takes_all or flags & _RG_HIDDEN):
            return False
    elif not any(flag in ("-r", "-R") or flag.startswith("--rec") for flag in flags):
        return False
    folders = [cache.file(path_of(word), start) for word in reading.operands]
    folders = folders or [cache.file(".", start)]
    if any(below(folder.real, cache.file("~").real) is not None for folder in folders):
        return True
    if reading.filters and not takes_all:
        return False
    patterns = [script.text for script in reading.scripts]
    any_line = "-v" in flags or "-f" in flags or not all(re.search(r"\w\w", p) for p in patterns)
    pointed = any_line or any(map(_SECRET_WORDS.search, patterns))
    if pointed and any(folder.real == cache.file(".").real for folder in folders):
        return True
    if not (pointed or any(_COMMENT_MARKS.sub("", p).isupper() for p in patterns)):
        return False
    return _hold_secrets(folders, cache)


def search_tool_prints_secrets(input: Json, folders: list[File], cache: PathCache) -> bool:
    """Return whether a call of Grep, which reads hidden files too, is likely to print a secret."""
    if input.get("output_mode") != "content" or input.get("type"):
        return False
    if str(input.get("glob") or "").strip("*./"):
        return False  # The glob is judged as a path.
    pattern = str(input.get("pattern", ""))
    pointed = _SECRET_WORDS.search(pattern) or not re.search(r"\w\w", pattern)
    return bool(_KEY_BLOCK.search(pattern) or (pointed and _hold_secrets(folders, cache)))


def _hold_secrets(folders: list[File], cache: PathCache) -> bool:
    """Return whether a secret lies directly in one of these folders."""
    held = (cache.matches(glob, folder.real) or () for folder in folders for glob in ("*", ".env*"))
    return any(is_secret(file, cache) for files in held for file in files)
