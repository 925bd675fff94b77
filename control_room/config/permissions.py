"""Defines the `permissions:` section, of the user, the room or one agent."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Annotated

from msgspec import Struct

from control_room.config.markers import Check, Literally

_OUTLINE = r"^[^()]+(\(.+\)\s*)?$"


@lru_cache(maxsize=4096)  # Agents share their rules through aliases.
def _rule(text: str, *, restricts: bool = False) -> str:
    from control_room.rules.syntax import tidy_setting

    return tidy_setting(text, restricts=restricts)


Rule = Annotated[str, Check(_rule, _OUTLINE), Literally]
Restriction = Annotated[str, Check(partial(_rule, restricts=True), _OUTLINE), Literally]


class Permissions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    allow: tuple[Rule, ...] = ()
    """Calls that pass unasked, such as Read or "Bash(npm test *)"."""
    ask: tuple[Restriction, ...] = ()
    """Calls that you are always asked about, such as "Bash(git push *)"."""
    deny: tuple[Restriction, ...] = ()
    """Calls that are refused, such as "Read(**/.env)"."""

    def __add__(self, other: Permissions) -> Permissions:
        return Permissions(
            allow=tuple(dict.fromkeys(self.allow + other.allow)),
            ask=tuple(dict.fromkeys(self.ask + other.ask)),
            deny=tuple(dict.fromkeys(self.deny + other.deny)),
        )

    def skipped(self) -> list[str]:
        """Return a sentence for each rule that is one of Claude Code's, and has no effect here."""
        if not self:
            return []
        from control_room.rules.claude_forms import skip_reason

        return [
            f"The {decision} rule {rule} is skipped, as {reason}."
            for decision in ("allow", "ask", "deny")
            for rule in getattr(self, decision)
            if (reason := skip_reason(rule, restricts=decision != "allow"))
        ]

    def __bool__(self) -> bool:
        return bool(self.allow or self.ask or self.deny)
