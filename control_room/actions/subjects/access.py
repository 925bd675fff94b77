"""Defines the actions on tokens, browsers and paired phones. No pane may let anyone in."""

from __future__ import annotations

from msgspec import Struct

from control_room.actions.action import Action, Row
from control_room.model.access import Browser, Grant, Person, Scope


class NewToken(Grant, frozen=True, kw_only=True):
    token: str
    url: str | None


class RevokedTokens(Struct, frozen=True):
    revoked: list[Grant]


class SignInLink(Struct, frozen=True):
    url: str
    expires_in: int


class Unpaired(Struct, frozen=True):
    revoked: list[Person]


class CreateToken(Action[NewToken]):
    """Make a token for the HTTP API."""

    scopes: tuple[Scope, ...]
    label: str


class RevokeToken(Action[RevokedTokens]):
    """End a token, or with None every token."""

    token: str | None


class ListTokens(Action[list[Grant]]):
    """List the tokens, without their secrets."""


class CreateSignInLink(Action[SignInLink]):
    """Make a link that signs one browser in to the web page."""

    origin: str | None = None


class ListBrowsers(Action[list[Browser]]):
    """List the browsers that are signed in."""


class SignOut(Action[list[Browser]]):
    """Sign a browser out, or with None end every sign-in and every unused link."""

    id: str | None


class ListPeople(Action[list[Person]]):
    """List who may write to a channel from outside, and who asks to."""


class Pair(Action[Person]):
    """Let in the person who was given a code."""

    code: str


class Unpair(Action[Unpaired]):
    """End a person's pairing in every channel, by id or by code."""

    which: str


ROWS = (
    Row("createtoken", CreateToken, cli="token create"),
    Row("revoketoken", RevokeToken, cli="token revoke"),
    Row("tokens", ListTokens, cli="token list"),
    Row("web", CreateSignInLink, cli="web"),
    Row("browsers", ListBrowsers, cli="web list"),
    Row("revokebrowser", SignOut, cli="web revoke"),
    Row("people", ListPeople, cli="pair list"),
    Row("pair", Pair, cli="pair accept"),
    Row("unpair", Unpair, cli="pair revoke"),
)
