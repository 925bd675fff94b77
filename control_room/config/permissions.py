"""The `permissions:` section, of the user, the room or one agent."""

from __future__ import annotations

from typing import Annotated

from msgspec import Struct

from control_room.config.marks import Check, Literally


def _rule(text: str) -> str:
    from control_room.rules.syntax import tidy

    return tidy(text)


Rule = Annotated[str, Check(_rule), Literally]


class Permissions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    allow: tuple[Rule, ...] = ()
    ask: tuple[Rule, ...] = ()
    deny: tuple[Rule, ...] = ()

    def __add__(self, other: Permissions) -> Permissions:
        return Permissions(
            allow=tuple(dict.fromkeys(self.allow + other.allow)),
            ask=tuple(dict.fromkeys(self.ask + other.ask)),
            deny=tuple(dict.fromkeys(self.deny + other.deny)),
        )

    def __bool__(self) -> bool:
        return bool(self.allow or self.ask or self.deny)
