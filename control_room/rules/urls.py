"""Matches WebFetch patterns. Host and path match apart, so neither can pose as the other."""

from __future__ import annotations

import posixpath
import re
from urllib.parse import unquote

from msgspec import Struct

from control_room.rules import wildcards

# Narrower than any URL parser, so that they all agree on the host of what passes.
_URL = re.compile(
    r"(?P<scheme>https?|\*)://(?:[\w.~:%-]*@)?(?P<host>[a-z0-9_.*-]+|\[[0-9a-f:.]+\])"
    r"(?::(?P<port>[0-9]{1,5}|\*))?(?P<rest>[/?#][^\s]*)?",
    re.IGNORECASE | re.ASCII,
)
_PORTS = {"http": "80", "https": "443"}


class Url(Struct, frozen=True):
    """Holds the normalised parts of an address."""

    scheme: str
    host: str
    port: str
    """Empty for the scheme's own."""
    path: str
    """With its query, decoded, and without `..`."""


def read_url(text: str) -> Url | None:
    """Return the parts of a plain http or https address, or None for any other text."""
    found = _URL.fullmatch(text)
    if not found or "*" in text[: found.start("rest") if found["rest"] else None]:
        return None
    return None if "\\" in text else _url(found)


def _url(found: re.Match[str]) -> Url:
    scheme, port = found["scheme"].lower(), (found["port"] or "").lstrip("0")
    path, mark, query = (found["rest"] or "").partition("#")[0].partition("?")
    path = unquote(path)
    clean = posixpath.normpath("/" + path.lstrip("/"))
    clean += "/" if path.endswith("/") and clean != "/" else ""
    host = found["host"].lower().rstrip(".")
    return Url(scheme, host, "" if port == _PORTS.get(scheme) else port, clean + mark + query)


def tidy_url(pattern: str) -> str:
    """Return the canonical spelling of a pattern. Raise ValueError if no address can match."""
    if pattern.lower().startswith("domain:"):
        host = pattern[len("domain:") :].strip().lower().rstrip(".")
        if not re.fullmatch(r"(\*\.)?[a-z0-9_.-]+|\*|\[[0-9a-f:.]+\]", host):
            raise ValueError(
                "domain: takes only a host's name, in ASCII, as in domain:example.com or "
                "domain:*.example.com. For a port or a path, write https://example.com:8443/docs/*"
            )
        return f"domain:{host}"
    if not _URL.fullmatch(pattern):
        raise ValueError("write domain:example.com, or an address like https://example.com/docs/*")
    return pattern


class UrlPattern:
    """Holds the compiled pattern of a WebFetch rule."""

    def __init__(self, pattern: str) -> None:
        if pattern.startswith("domain:"):
            pattern = f"*://{pattern.removeprefix('domain:')}:*/*"
        found = _URL.fullmatch(pattern)
        assert found
        self._url = _url(found)
        self._host = wildcards.split(self._url.host)
        whole_site = not found["rest"] and pattern.endswith("*")
        self._path = wildcards.split("*" if whole_site else self._url.path)

    def covers(self, url: Url) -> bool:
        """Return whether an allow rule with this pattern allows the address."""
        same = self._url.scheme in ("*", url.scheme) and self._url.port in ("*", url.port)
        return same and wildcards.fits(self._host, url.host) and self._has_path(url.path)

    def catches(self, url: Url) -> bool:
        """Return whether a deny or ask rule with this pattern matches the address."""
        return (
            wildcards.fits(self._host, url.host)
            and self._url.port in ("*", "", url.port)
            and (self._has_path(url.path) or self._has_path(url.path.partition("?")[0]))
        )

    def _has_path(self, path: str) -> bool:
        return wildcards.fits(self._path, path)
