"""Defines the two ways in which a request to an ACP agent fails."""

from control_room.base.errors import RoomError


class AgentRefusal(RoomError):
    """Says that the agent answered with an error."""

    def __init__(self, text: str, *, needs_login: bool = False) -> None:
        super().__init__(text)
        self.needs_login = needs_login


class AgentGone(Exception):
    """Says that the agent's output ended before its answer came."""
