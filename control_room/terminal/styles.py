"""Writes styles as escape sequences, in as many colours as the user's terminal has."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

RGB = tuple[int, int, int]
Color = int | RGB | None
"""An index into the terminal's palette, an exact colour, or the default."""
Depth = Literal[0, 16, 256, 16_777_216]

TRUE_COLOR: Depth = 16_777_216
RESET = "\x1b[0m"


def depth_of(env: Mapping[str, str]) -> Depth:
    """Return how many colours a terminal has, judging by its environment."""
    term = env.get("TERM", "")
    if env.get("NO_COLOR"):
        return 0
    # SSH passes TERM on but not COLORTERM, and these names leave no doubt.
    modern = ("direct", "kitty", "ghostty", "alacritty", "wezterm", "foot")
    if env.get("COLORTERM") in ("truecolor", "24bit") or any(name in term for name in modern):
        return TRUE_COLOR
    return 256 if "256" in term or term.startswith(("xterm", "tmux")) else 16


class Styler(NamedTuple):
    """Turns styles into escape sequences for one colour depth and one theme."""

    depth: Depth = TRUE_COLOR
    foreground: Color = None
    background: Color = None
    """What stands for the default colours, where a theme has its own."""

    def sgr(
        self,
        attributes: Iterable[str] = (),
        foreground: Color = None,
        background: Color = None,
        underline: Color = None,
    ) -> str:
        """Return a sequence that sets exactly this style, whatever came before."""
        colors = (
            (30, self.foreground if foreground is None else foreground),
            (40, self.background if background is None else background),
        )
        codes = [_code(base, c, self.depth) for base, c in colors if c is not None and self.depth]
        sequence = f"\x1b[{';'.join(['0', *attributes, *codes])}m"
        if underline is not None and self.depth > 16:
            # On its own, since terminals drop a sequence that has too many parameters.
            sequence += f"\x1b[{_code(50, underline, self.depth)}m"
        return sequence


@lru_cache(maxsize=4096)
def _code(base: int, color: int | RGB, depth: Depth) -> str:
    if depth != TRUE_COLOR and (isinstance(color, tuple) or color >= depth):
        color = _nearest(color, depth)
    if base == 50:  # A terminal that lacks underline colours skips this form whole.
        return f"58:5:{color}" if isinstance(color, int) else "58:2::{}:{}:{}".format(*color)
    if isinstance(color, tuple):
        return "{};2;{};{};{}".format(base + 8, *color)
    if color >= 16:
        return f"{base + 8};5;{color}"
    return str(base + color if color < 8 else base + 52 + color)


def _nearest(color: int | RGB, depth: Depth) -> int:
    from rich.color import Color as RichColor
    from rich.color import ColorSystem

    exact = RichColor.from_ansi(color) if isinstance(color, int) else RichColor.from_rgb(*color)
    system = ColorSystem.EIGHT_BIT if depth == 256 else ColorSystem.STANDARD
    return exact.downgrade(system).number or 0
