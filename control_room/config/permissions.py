"""The `permissions:` section, of the user, the room or one agent."""

from __future__ import annotations

from functools import lru_cache
from typing import Annotated

from msgspec import Struct

from control_room.config.marks import Check, Literally
from control_room.text import visible


@lru_cache(maxsize=4096)  # Agents share their rules through aliases.
def _rule(text: str) -> str:
    from control_room.rules.syntax import tidy

    rule = tidy(text)
    if not rule.replace("\t", " ").isprintable():  # It would look right, and match nothing.
        raise ValueError(f"{visible(rule)} holds an invisible character. Type the rule again.")
    return rule


Rule = Annotated[str, Check(_rule, r"^[^()]+(\(.+\)\s*)?$"), Literally]


class Permissions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    allow: tuple[Rule, ...] = ()
    """Calls that pass unasked, such as Read or "Bash(npm test *)"."""
    ask: tuple[Rule, ...] = ()
    """Calls that you are always asked about, such as "Bash(git push *)"."""
    deny: tuple[Rule, ...] = ()
    """Calls that are refused, such as "Read(**/.env)"."""

    def __add__(self, other: Permissions) -> Permissions:
        return Permissions(
            allow=tuple(dict.fromkeys(self.allow + other.allow)),
            ask=tuple(dict.fromkeys(self.ask + other.ask)),
            deny=tuple(dict.fromkeys(self.deny + other.deny)),
        )

    def __bool__(self) -> bool:
        return bool(self.allow or self.ask or self.deny)
