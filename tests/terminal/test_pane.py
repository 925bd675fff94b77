import asyncio
import os

import pytest

from control_room.terminal import child
from control_room.terminal.pane import Pane


@pytest.mark.anyio
async def test_a_key_for_one_pane_only_delays_the_output_of_another(tmp_path, monkeypatch):
    monkeypatch.setattr(child, "_ECHO_TIME", 0.05)
    typed, other = Pane(), Pane()
    try:
        for pane in (typed, other):
            await pane.start(["cat"], env={"PATH": os.environ["PATH"]}, cwd=tmp_path)
        async with asyncio.timeout(30):
            for word in ("first", "second"):
                typed.type(b"x")
                other.write(word.encode())
                while word not in other.text():
                    typed.type(b"x")
                    await asyncio.sleep(0.01)
    finally:
        for pane in (typed, other):
            await pane.stop()
            pane.close()
