"""Defines a route on the room's HTTP port. Importing this does not import aiohttp."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeVar

import msgspec

from control_room.base.errors import RoomError
from control_room.base.json_limits import check_json
from control_room.model.access import Grant, Scope

if TYPE_CHECKING:
    from aiohttp.web import BaseRequest

T = TypeVar("T")


class HttpError(RoomError):
    """Becomes `{"error": code, "message": text}` with that status."""

    def __init__(self, http_status: int, code: str, text: str) -> None:
        super().__init__(text)
        self.http_status = http_status
        self.code = code


@dataclass(frozen=True)
class HttpCall:
    request: BaseRequest
    params: Mapping[str, str]
    """The `{parts}` of the route's path."""
    grant: Grant | None
    """None only on a route that has no scope."""

    @property
    def caller(self) -> str:
        return self.grant.name if self.grant else "someone"

    async def body(self, shape: type[T]) -> T:
        try:
            check_json(data := await self.request.read())
            return msgspec.json.decode(data, type=shape)
        except ValueError as error:
            raise HttpError(400, "bad_request", f"The body does not fit: {error}.") from None


@dataclass(frozen=True)
class Route:
    method: str
    """`*` is any."""
    path: str
    """Such as `/api/channels/{channel}/send`."""
    handler: Callable[[HttpCall], Awaitable[object]]
    """Returns an aiohttp response, a value to send as JSON, or None to let the next route try."""
    scope: Scope | None
    """With None anybody gets to the handler, which must then do its own checking."""
    stream: bool = False
    """The token may be in `?token=`, since a browser's EventSource cannot set a header."""
    otherwise: Literal[401, 404] = 404
    """The status if this route, and all after it, decline."""
