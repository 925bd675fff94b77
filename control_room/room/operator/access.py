"""Handles the actions on tokens, browsers and paired phones."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from control_room.actions.subjects.access import (
    CreateSignInLink,
    CreateToken,
    ListBrowsers,
    ListPeople,
    ListTokens,
    NewToken,
    Pair,
    RevokedTokens,
    RevokeToken,
    SignInLink,
    SignOut,
    Unpair,
    Unpaired,
)
from control_room.base.errors import UsageError
from control_room.config.current import CurrentSettings
from control_room.model.access import Browser, Grant, Person
from control_room.room.access import origins
from control_room.room.access.browsers import LINK_SECONDS, Browsers
from control_room.room.access.tokens import Tokens
from control_room.room.channels.pairings import Pairings
from control_room.room.operator.authority import Actor
from control_room.room.operator.dispatcher import handles


@dataclass
class AccessHandlers:
    tokens: Tokens
    browsers: Browsers
    pairings: Pairings
    settings: CurrentSettings
    http_url: Callable[[], str | None]

    @handles(CreateToken)
    async def create_token(self, action: CreateToken, actor: Actor) -> NewToken:
        token, grant = await self.tokens.create(action.scopes, action.label)
        return NewToken(token=token, url=self.http_url(), **msgspec.structs.asdict(grant))

    @handles(RevokeToken)
    async def revoke_token(self, action: RevokeToken, actor: Actor) -> RevokedTokens:
        return RevokedTokens(await self.tokens.revoke(action.token))

    @handles(ListTokens)
    async def list_tokens(self, action: ListTokens, actor: Actor) -> list[Grant]:
        return self.tokens.grants()

    @handles(CreateSignInLink)
    async def create_link(self, action: CreateSignInLink, actor: Actor) -> SignInLink:
        origin = None if action.origin is None else action.origin.removesuffix("/")
        port = self.settings.value.port()
        if origin and port:
            found = re.fullmatch(r"https?://([\w.:\[\]-]+)", origin)
            if found is None:
                raise UsageError("--url is a scheme and a host, as in https://box.example:8443")
            if objection := origins.objection(port, found[1], None):
                raise UsageError(objection)
        return SignInLink(await self.browsers.link(origin), LINK_SECONDS)

    @handles(ListBrowsers)
    async def list_browsers(self, action: ListBrowsers, actor: Actor) -> list[Browser]:
        return self.browsers.signed_in()

    @handles(SignOut)
    async def sign_out(self, action: SignOut, actor: Actor) -> list[Browser]:
        return await self.browsers.revoke(action.id)

    @handles(ListPeople)
    async def list_people(self, action: ListPeople, actor: Actor) -> list[Person]:
        return self.pairings.people()

    @handles(Pair)
    async def pair(self, action: Pair, actor: Actor) -> Person:
        return await self.pairings.accept(action.code)

    @handles(Unpair)
    async def unpair(self, action: Unpair, actor: Actor) -> Unpaired:
        return Unpaired(await self.pairings.revoke(action.which))
