"""Is the room's process, which `control-room` starts as `python -m control_room.daemon`."""
