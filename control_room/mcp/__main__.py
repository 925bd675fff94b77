"""What `control-room mcp` and the built-in profiles run. Each argument is `option=value`."""

import sys

from control_room.mcp import lobby
from control_room.mcp.options import Options


def main() -> None:
    options = Options(**dict(word.split("=", 1) for word in sys.argv[1:]))
    if backlog := lobby.wait(options, sys.stdin.buffer, sys.stdout.buffer):
        from control_room.mcp import stdio

        stdio.serve(options, backlog)


try:
    main()
except (KeyboardInterrupt, BrokenPipeError):
    sys.exit(0)
