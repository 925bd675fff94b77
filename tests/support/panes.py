"""Rooms of `probe.py` panes, on a terminal."""

import sys

from tests.support.site import SUPPORT

PROBE = {"command": [sys.executable, "-S", str(SUPPORT / "probe.py")]}


class Probe:
    def __init__(self, site, screen, name):
        self.site, self.screen, self.name = site, screen, name
        self._out, self._in = (site.project / f"{name}.{end}" for end in ("out", "in"))
        self._taken = 0
        screen.until(self._out.exists)

    def print(self, data):
        with self._out.open("wb") as pipe:
            pipe.write(data.encode() if isinstance(data, str) else data)

    def set(self, sequence):
        """Print, and wait until the room has taken it in."""
        self.print(sequence + "\x1b[5n")
        return self.read(b"\x1b[0n").removesuffix(b"\x1b[0n")

    def read(self, end):
        """The input since the last read, up to and with `end`."""
        self.screen.until(lambda: end in self._in.read_bytes()[self._taken :])
        data = self._in.read_bytes()[self._taken :]
        data = data[: data.index(end) + len(end)]
        self._taken += len(data)
        return data

    def gets(self, sent):
        """What the program receives when the terminal sends this."""
        self.screen.send(sent)
        self.screen.send("§")
        return self.read("§".encode()).removesuffix("§".encode())


def probes(site, *names, settings=None, **terminal):
    site.write(dict.fromkeys(names, PROBE), **(settings or {}))
    screen = site.open(**terminal)
    screen.until("detach")
    return screen, *(Probe(site, screen, name) for name in names)
