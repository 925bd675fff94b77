"""Measures seeking in an hour of four panes, each repainting at 30 Hz throughout."""

import random
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.hosts import report
from control_room.terminal import recorder, recording
from control_room.terminal.pane import Pane
from control_room.terminal.recording import OUTPUT, PICTURE, SIZE, Recording, pack

PANES, HOUR = 4, 3600
_ROW = b"\x1b[2K\x1b[38;5;%dm*\x1b[0m step %d of the \x1b[1mplan\x1b[0m, row %d\r\n"


def _write_an_hour(folder):
    """Write an hour's recording in the recorder's own segments, without waiting the hour."""
    pane, segment, began = Pane(), bytearray(), 0.0
    for frame in range(HOUR * 30):
        moment = frame / 30
        if not segment:
            began, segment = moment, bytearray(recording.HEADER)
            segment += pack(moment, SIZE, b"120x40") + pack(moment, PICTURE, recorder.picture(pane))
        data = b"\x1b[H" + b"".join(_ROW % (frame % 200, frame, row) for row in range(8))
        pane.emulator.feed(data)
        segment += pack(moment, OUTPUT, data)
        if len(segment) > recorder.SEGMENT_BYTES or frame == HOUR * 30 - 1:
            recorder.append(folder / recording.name_for(began), segment)
            segment = bytearray()


def main():
    with tempfile.TemporaryDirectory() as folder:
        _write_an_hour(Path(folder))
        panes, times = [(Recording(Path(folder)), Pane(scrollback=0)) for _ in range(PANES)], []
        for frame in random.sample(range(HOUR * 30), 100):
            start = time.perf_counter()
            for recorded, pane in panes:
                recorded.show(pane.emulator, (frame + 0.5) / 30)
            times.append((time.perf_counter() - start) * 1000)
            assert f"step {frame} of" in pane.text()
        for label, pick in (("median", statistics.median), ("slowest", max)):
            report(
                f"Seeking in an hour of 4 panes, {label}", pick(times), "ms", ("the limit", 200, 1)
            )
