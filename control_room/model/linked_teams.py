"""Defines who is in a linked room."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from control_room.model.links import qualify

LONGEST_ROLE = 120
MEMBER_NAME = r"\A\w[\w.+-]{0,127}\Z"
"""The pattern of a name that may cross a link. It cannot be a channel's, or name a third room."""
MemberName = Annotated[str, Meta(pattern=MEMBER_NAME)]


class Member(Struct, frozen=True, omit_defaults=True):
    """Holds an agent or a client that can be sent messages, as its own room names it."""

    name: MemberName
    role: Annotated[str, Meta(max_length=LONGEST_ROLE)] = ""
    worktree: bool = False


class LinkedTeam(Struct, frozen=True, kw_only=True):
    """Holds what is known here of one linked room. It is kept while the link is down."""

    room: str
    members: tuple[Member, ...] = ()
    is_far: bool = False
    """This room links that one, and so may give it tasks and fetch its branches."""
    up: bool = False
    """The link is up, and so `members` is complete."""

    def member(self, name: str) -> Member | None:
        return next((m for m in self.members if m.name.casefold() == name.casefold()), None)

    def address(self, name: str) -> str:
        """Return `NAME@ROOM`, spelt as the two rooms do if the name is known."""
        member = self.member(name)
        return qualify(member.name if member else name, self.room)

    @property
    def addresses(self) -> list[str]:
        return [qualify(member.name, self.room) for member in self.members]
