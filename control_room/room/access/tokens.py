"""Keeps the tokens for the HTTP API. Only their hashes are stored, so each is shown once."""

from __future__ import annotations

import hashlib
import re
import secrets
from collections.abc import Callable, Sequence

from control_room.base.errors import RoomError, UsageError
from control_room.model import new_id
from control_room.store.store import Store
from control_room.transports import Grant, Scope

PREFIX = "crt_"


class Tokens:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._grants: dict[str, Grant] = {}
        self.on_revoked: Callable[[str], None] = lambda grant: None

    async def open(self) -> None:
        self._grants = await self._store.fact_as(dict[str, Grant], "tokens", {})

    def grants(self) -> list[Grant]:
        return list(self._grants.values())

    def check(self, token: str) -> Grant | None:
        return self._grants.get(_hash(token))

    async def create(self, scopes: Sequence[Scope], name: str) -> tuple[str, Grant]:
        if not re.fullmatch(r"\w[\w.-]{0,31}", name):
            raise UsageError("A token's name is up to 32 letters, digits and _ . - such as ci-bot.")
        await self._store.try_writing()
        token, known = PREFIX + secrets.token_urlsafe(32), self._grants
        grant = Grant(id=new_id(), name=name, scopes=tuple(dict.fromkeys(scopes)))
        known[_hash(token)] = grant
        await self._store.set_fact("tokens", known)
        return token, grant

    async def revoke(self, which: str | None) -> list[Grant]:
        """Remove tokens by id, by name or by the token itself. None removes them all."""
        known, given = self._grants, _hash(which or "")
        chosen = [h for h, g in known.items() if h == given or which in (None, g.id, g.name)]
        if which is not None and not chosen:
            raise RoomError("There is no such token. `control-room token list` shows them.")
        gone = [known.pop(hash) for hash in chosen]
        for grant in gone:
            self.on_revoked(grant.id)
        await self._store.set_fact("tokens", known)
        return gone


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
