"""Draws a QR code in text, two modules to a cell, to be shown black on white."""

from __future__ import annotations

from itertools import zip_longest
from urllib.parse import urlsplit


def rows(text: str) -> list[str]:
    import segno

    modules = list(segno.make_qr(text, error="l").matrix_iter(border=3))
    return [
        "".join(" ▄▀█"[2 * up + down] for up, down in zip_longest(upper, lower, fillvalue=0))
        for upper, lower in zip_longest(modules[::2], modules[1::2], fillvalue=())
    ]


def is_local(link: str) -> bool:
    """Return whether a phone that scans the address would reach only itself."""
    return urlsplit(link).hostname in ("127.0.0.1", "localhost", "::1")
