"""Finds the secrets in a channel's settings, and keeps them out of sight.

A setting is secret if its key ends in token, secret, password or key.
"""

from __future__ import annotations

import hashlib
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote

import yaml

from control_room.config.document import Document, Malformed
from control_room.config.relay import ChannelSettings

_SECRET_KEY = re.compile(r"(?i)(token|secret|password|key)s?$")
_MIN_DISTINCT_LENGTH = 8
"""A text that is shorter than this could be part of a secret, or hold one, by chance."""
HIDDEN = "(hidden)"


class Secrets:
    """Holds every secret seen so far.

    None is forgotten: a token that the settings have dropped may still be valid.
    """

    def __init__(self) -> None:
        self._values: set[str] = set()

    def learn(self, channels: Iterable[ChannelSettings]) -> None:
        for channel in channels:
            self._values.update(_within(channel.options, secret=False))

    def scrub(self, text: str) -> str:
        for value in sorted(self._values, key=len, reverse=True):
            for form in {value, quote(value, safe="")}:
                whole_word = rf"(?<!\w){re.escape(form)}(?!\w)"
                text = re.sub(
                    re.escape(form) if len(form) >= _MIN_DISTINCT_LENGTH else whole_word,
                    HIDDEN,
                    text,
                )
        return text

    def kept_from(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return `env` without the variables that hold a secret.

        They are found by value, which also finds a copy under another name.
        """

        def holds_secret(value: str) -> bool:
            pairs = (sorted((value, secret), key=len) for secret in self._values)
            return any(a == b or (len(a) >= _MIN_DISTINCT_LENGTH and a in b) for a, b in pairs)

        return {name: value for name, value in env.items() if not holds_secret(value)}

    def guard_log(self) -> None:
        """Scrub secrets from all that is logged, including libraries' tracebacks."""
        scrub = self.scrub

        class Scrubbing(logging.Formatter):
            def __init__(self, inner: logging.Formatter) -> None:
                self._inner = inner

            def format(self, record: logging.LogRecord) -> str:
                return scrub(self._inner.format(record))

        for handler in logging.getLogger().handlers:
            handler.setFormatter(Scrubbing(handler.formatter or logging.Formatter()))


def _within(value: object, *, secret: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _within(inner, secret=secret or bool(_SECRET_KEY.search(key)))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _within(inner, secret=secret)
    elif secret and isinstance(value, str) and value:
        yield value


def masked(text: str) -> str:
    """Return a file's text with each secret in it replaced by a short fingerprint.

    It goes by place, not by value, and spares whatever an alias uses elsewhere. Else a made-up
    token could blank out a command in the very diff that the person is asked to accept.
    """
    try:
        document = Document(text)
    except Malformed:
        return text
    root, text = document.root, document.text
    secret: set[yaml.Node] = set()
    plain: set[yaml.Node] = set()
    seen: set[tuple[yaml.Node, bool, bool]] = set()

    def visit(node: yaml.Node, inside: bool, hidden: bool) -> None:
        if (node, inside, hidden) in seen:
            return
        seen.add((node, inside, hidden))
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                name = key.value if isinstance(key, yaml.ScalarNode) else ""
                below = inside or (node is root and name == "channels")
                named = isinstance(value, yaml.ScalarNode) and bool(_SECRET_KEY.search(name))
                visit(value, below, hidden or (inside and named))
        elif isinstance(node, yaml.SequenceNode):
            for item in node.value:
                visit(item, inside, hidden)
        elif not re.fullmatch(r"(\$\{\w+\})*", node.value):
            (secret if hidden else plain).add(node)

    if root:
        visit(root, False, False)
    pieces, at = [], 0
    for node in sorted(secret - plain, key=lambda node: node.start_mark.index):
        mark = hashlib.sha256(node.value.encode(errors="replace")).hexdigest()[:4]
        pieces += [text[at : node.start_mark.index], f"(hidden {mark})"]
        at = node.end_mark.index
    return "".join([*pieces, text[at:]])
