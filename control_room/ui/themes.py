"""Defines the colours of each theme, by the role that they play."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from rich.style import Style

from control_room.config.settings import Theme


class Colors(NamedTuple):
    foreground: str
    background: str
    raised: str
    muted: str
    border: str
    accent: str
    success: str
    warning: str
    error: str
    info: str
    special: str
    on_color: str
    added: str
    removed: str


_DARK = Colors(
    "#d5d9e2", "#14161c", "#272b36", "#8a92a5", "#434a5c", "#7aa7ff", "#8fd18a", "#f0bd66",
    "#f4808b", "#6ccfd6", "#c9a2f5", "#14161c", "#17301f", "#3a1c22",
)  # fmt: skip
_LIGHT = Colors(
    "#23272f", "#fbfaf7", "#e7e6e2", "#646b79", "#b4b8c1", "#1f5fd0", "#1c7a34", "#9a5b00",
    "#c22636", "#0b7480", "#7c3fc4", "#ffffff", "#dcf3df", "#fbe1e3",
)  # fmt: skip
_TERMINAL = Colors(
    "default", "default", "default", "default", "bright_black", "blue", "green", "yellow",
    "red", "cyan", "magenta", "black", "default", "default",
)  # fmt: skip


def colors_of(theme: Theme, terminal_dark: bool | None, *, no_color: bool = False) -> Colors:
    """Return a theme's colours.

    `auto` keeps the terminal's own text and background, and picks accents that suit them.
    """
    if no_color or theme == "terminal":
        return _TERMINAL
    if theme == "auto":
        return (_LIGHT if terminal_dark is False else _DARK)._replace(
            foreground="default", background="default"
        )
    return _DARK if theme == "dark" else _LIGHT


@lru_cache(maxsize=1024)
def style_of(colors: Colors, names: str) -> Style:
    """Return the style that a span's names stand for. Later names win."""
    roles = _roles(colors)
    parts = (Style.parse(roles.get(name, name)) for name in names.split())
    return sum(parts, Style(color=colors.foreground, bgcolor=colors.background))


def _roles(c: Colors) -> dict[str, str]:
    roles = c._asdict() | {
        "key": f"bold {c.accent}",
        "added": f"{c.success} on {c.added}",
        "removed": f"{c.error} on {c.removed}",
        "raised": f"on {c.raised}",
        "selected": f"on {c.raised}",
        "button": f"on {c.raised}",
        "qr": "#000000 on #ffffff",
    }
    badges = {"badge": c.accent, "attention": c.warning, "alarm": c.error, "go": c.success}
    if c is _TERMINAL:
        # Nothing is known about these colours, and there may be none at all.
        roles |= {"muted": "dim", "selected": "bold", "button": "reverse"}
        return roles | {name: f"reverse not dim {color}" for name, color in badges.items()}
    return roles | {name: f"{c.on_color} on {color}" for name, color in badges.items()}
