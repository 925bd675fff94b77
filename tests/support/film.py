"""Films what an `Outer` terminal shows, as a GIF with the pressed keys below it."""

from __future__ import annotations

import time
from itertools import pairwise

import pyghostty
from PIL import Image

from tests.support.picture import render

FRAME = 0.1
KEY_SHOWN = 0.9
_PALETTE_FRAMES = 6
_COLOURS = 47
_MID_FRAME = 2026


class Film:
    """Drawing is slow, so it only notes how far the output had come, and draws afterwards."""

    def __init__(self, screen):
        self._screen = screen
        self._marks = []
        self._caption = ""

    def until(self, text):
        self._screen.until(lambda: self._shoot() or text in self._screen.text())

    def wait(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._shoot()

    def press(self, data, key, meaning):
        """The key shows a moment before it acts, so that the eye can follow."""
        self._caption = f"\x1b[1;30;43m {key} \x1b[0m {meaning}"
        self.wait(KEY_SHOWN / 2)
        self._screen.send(data)
        self.wait(KEY_SHOWN / 2)
        self._caption = ""

    def save(self, path):
        frames, durations = zip(*self._frames(), strict=True)
        # One palette for all, or the unchanged parts of each frame would be stored again.
        samples = frames[:: -max(1, len(frames) // _PALETTE_FRAMES)]
        width, height = frames[0].size
        strip = Image.new("RGB", (width, height * len(samples)))
        for number, sample in enumerate(samples):
            strip.paste(sample, (0, height * number))
        palette = strip.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE)
        first, *rest = (f.quantize(palette=palette, dither=Image.Dither.NONE) for f in frames)
        path.parent.mkdir(parents=True, exist_ok=True)
        first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)

    def _shoot(self):
        self._screen.until(lambda: not self._screen.term.mode(_MID_FRAME))
        self._marks.append((time.monotonic(), len(self._screen.raw), self._caption))
        self._screen.idle(FRAME)

    def _frames(self):
        """Each with its milliseconds."""
        screen, fed, drawn = self._screen, 0, None
        (cols, rows), (fg, bg) = screen.term.size, screen.colors
        term = pyghostty.Terminal(cols, rows + 1, fg=fg, bg=bg)
        for (now, end, caption), (then, _, _) in pairwise(self._marks):
            if (end, caption) != drawn:
                term.feed(bytes(screen.raw[fed:end]))
                term.feed(f"\x1b7\x1b[{rows + 1}H\x1b[0m\x1b[2K\x1b[{cols // 2 - 8}G".encode())
                term.feed(f"{caption}\x1b8".encode())
                image, fed, drawn = render(term, screen.colors), end, (end, caption)
            yield image, round(1000 * (then - now), -1)
