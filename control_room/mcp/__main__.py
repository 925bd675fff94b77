"""Runs the MCP server for `control-room mcp` and the profiles. Each argument is `option=value`."""

import contextlib
import gc
import signal
import sys

from control_room.mcp import handshake
from control_room.mcp.options import Options


def main() -> None:
    # Claude Code ends a server so. An exception would have to wait for the thread that reads.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    options = Options(**dict(word.split("=", 1) for word in sys.argv[1:]))
    if backlog := handshake.wait(options, sys.stdin.buffer, sys.stdout.buffer):
        gc.disable()  # The import makes many objects, and all of them stay.
        from control_room.mcp import stdio

        gc.freeze()
        gc.enable()
        stdio.serve(options, backlog)


with contextlib.suppress(BrokenPipeError):
    main()
