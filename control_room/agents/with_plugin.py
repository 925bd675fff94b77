"""Supports CLIs in which a plugin of ours listens for messages."""

from __future__ import annotations

from collections.abc import Callable

from control_room.agents.hooked import Hooked
from control_room.model import Json


class WithPlugin(Hooked):
    """Serves as the base of the profiles whose plugin uses the room's `listen` operation."""

    plugin: Callable[[Json], None] | None = None
    """Sends a line to the plugin. None while it is not listening."""

    def connect_plugin(self, submit: Callable[[Json], None]) -> Callable[[], None]:
        def disconnect() -> None:
            if self.plugin is submit:
                self.plugin = None
                self.setup.changed()

        self.plugin = submit
        self.setup.changed()
        return disconnect
