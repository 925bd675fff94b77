"""Decides which messages wait for the operator, and which wake their recipient. No I/O."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from msgspec.structs import replace

from control_room.config.relay import RelaySettings
from control_room.model import EVERYONE, OPERATOR, SYSTEM, Hold, Message


class Holds:
    def __init__(self, settings: RelaySettings) -> None:
        self.settings = settings
        self.paused: set[str] = set()

    def apply(self, message: Message, *, reviewed: bool = False) -> Message:
        """Return the message as it should wait now: held, with the reason, or queued."""
        hold: Hold | None = None
        if message.hops > self.settings.max_hops:
            hold = "loop"
            reason = f"possible loop: over {self.settings.max_hops} hops with no human input"
        elif not reviewed and (route := self.review(message.sender, message.to, message.channel)):
            hold, reason = "review", f"waits for review ({route})"
        elif reason := self.pause(message):
            hold = "pause"
        return replace(
            message, status="held" if hold else "queued", hold=hold, reason=reason or None
        )

    def reconsider(self, message: Message) -> Message:
        """Return the message held or freed if the pauses have changed, or else the same object."""
        paused = message.hold == "pause"
        if (paused or message.status == "queued") and paused != bool(self.pause(message)):
            return self.apply(message, reviewed=True)
        return message

    def review(self, sender: str, to: str, channel: str | None = None) -> str | None:
        """Return the first route under review that covers a message, or None."""
        if sender in (OPERATOR, SYSTEM):
            return None
        for route in self.settings.review:
            source, target = route.casefold().split(" -> ")
            place = f"#{channel}" if channel and target.startswith("#") else to.casefold()
            if fnmatchcase(sender.casefold(), source) and fnmatchcase(place, target):
                return route
        return None

    def pause(self, message: Message) -> str:
        """Return why a pause covers the message, or an empty text if none does."""
        if EVERYONE in self.paused:
            return "all traffic is paused"
        for name in (message.to, message.sender):
            if name in self.paused:
                return f"{name}'s traffic is paused"
        return ""


def mentions(text: str, name: str) -> bool:
    """Return whether a text mentions a name.

    With an `@` any case counts. Without, only the exact name does, since many are common words.
    """
    word = re.escape(name)
    pattern = rf"(?<![\w-])(?:@(?i:{word}|all|everyone|here|channel)|{word})(?![\w-])"
    return re.search(pattern, text) is not None
