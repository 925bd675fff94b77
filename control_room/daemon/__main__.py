"""Starts the room with the collector off, since what it loads and builds never becomes garbage."""

import gc

gc.disable()

from control_room.daemon.process import main  # noqa: E402

main()
