"""Checks each request's origin and token, and then finds its route: ours, or a transport's."""

from __future__ import annotations

import asyncio
import functools
import logging
import re
import socket
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from aiohttp import web

from control_room.base.errors import RoomError
from control_room.config.relay import HttpSettings
from control_room.config.secrets import Secrets
from control_room.relay.queues import QueueFull
from control_room.relay.rate_limit import RateLimitExceeded
from control_room.room.access import origins
from control_room.room.access.tokens import Tokens
from control_room.room.channels.index import ChannelIndex
from control_room.store.connection import StoreError
from control_room.transports import (
    ChannelConfigError,
    Grant,
    HttpCall,
    HttpError,
    Refused,
    Route,
    TransportError,
    TryLater,
)

log = logging.getLogger(__name__)

MOST_BYTES = 4 << 20
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_ERRORS: tuple[tuple[Any, int, str], ...] = (
    (ChannelConfigError, 400, "misconfigured"),
    (TryLater | QueueFull | RateLimitExceeded, 429, "busy"),
    (Refused, 400, "refused"),
    (TransportError, 500, "transport_failed"),
    (StoreError, 500, "store_failed"),
    (RoomError, 400, "refused"),
)


class Server:
    """Serves `routes` and those of the running transports, until the port's settings change.

    `end_streams` ends the responses that stay open, so that closing need not wait for them.
    """

    def __init__(
        self,
        settings: HttpSettings,
        tokens: Tokens,
        index: ChannelIndex,
        secrets: Secrets,
        routes: Sequence[Route],
        end_streams: Sequence[Callable[[], None]],
    ) -> None:
        self.settings = settings
        self._tokens = tokens
        self._index = index
        self._secrets = secrets
        self._routes = [Route("GET", "/health", _health, None), *routes]
        self._end_streams = end_streams
        self._calls: dict[asyncio.BaseTransport, str] = {}
        """The grant under which each connection is being served."""
        tokens.on_revoked = self._abort_calls

    async def serve(self, listener: socket.socket) -> None:
        # aiohttp would log whole request lines, and a query can hold a token.
        silent = logging.Logger("aiohttp", logging.CRITICAL + 1)
        server = web.Server(self._handle, handler_cancellation=True, access_log=None, logger=silent)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.5)
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()

    async def close(self) -> None:
        for end in self._end_streams:
            end()
        await self._runner.cleanup()

    def _abort_calls(self, grant: str) -> None:
        for connection in [c for c, id in self._calls.items() if id == grant]:
            if isinstance(connection, asyncio.Transport):
                connection.abort()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        connection = request.transport
        try:
            result = await self._route(request.clone(client_max_size=MOST_BYTES))
            return result if isinstance(result, web.StreamResponse) else _json(200, result)
        except HttpError as error:
            return self._error(error.http_status, error.code, str(error))
        except web.HTTPRequestEntityTooLarge:
            return self._error(413, "too_large", f"The body is over {MOST_BYTES >> 20} MiB.")
        except RoomError as error:
            status, code = next((s, c) for kind, s, c in _ERRORS if isinstance(error, kind))
            return self._error(status, code, str(error))
        except (web.HTTPException, ConnectionError):
            raise
        except Exception:
            log.exception("An HTTP request failed")
            return self._error(500, "internal", "The room hit a bug. See its log.")
        finally:
            if connection:
                self._calls.pop(connection, None)

    async def _route(self, request: web.BaseRequest) -> object:
        headers = request.headers
        if why := origins.objection(self.settings, headers.get("Host", ""), headers.get("Origin")):
            raise HttpError(403, "forbidden", why)
        running = [runner.running for runner in self._index.runners.values() if runner.running]
        found = [
            (route, match.groupdict())
            for route in (*self._routes, *(route for t in running for route in t.routes()))
            if (match := _pattern(route.path).fullmatch(request.path))
        ]
        fitting = [pair for pair in found if pair[0].method in (request.method, "*")]
        grant = await self._grant(request, stream=any(route.stream for route, _ in fitting))
        if grant and request.transport:
            self._calls[request.transport] = grant.id
        for route, params in fitting:
            if route.scope and grant is None:
                raise _unauthorized()
            if route.scope and grant and route.scope not in grant.scopes:
                text = f"This needs a token with the scope {route.scope}."
                raise HttpError(403, "insufficient_scope", text)
            result = await route.handler(HttpCall(request, params, grant))
            if result is not None:
                return result
        if grant is None or any(route.otherwise == 401 for route, _ in fitting):
            raise _unauthorized()
        if found and not fitting:
            raise HttpError(405, "method_not_allowed", f"Use {found[0][0].method} here.")
        raise HttpError(404, "not_found", "There is no such route, or no such channel on it.")

    async def _grant(self, request: web.BaseRequest, *, stream: bool) -> Grant | None:
        """Return what a request may do. A bad token is refused, even beside a good cookie."""
        token = request.query.get("token") if stream else None
        if (header := request.headers.get("Authorization")) is not None:
            scheme, _, token = header.partition(" ")
            token = token.strip() if scheme.casefold() == "bearer" else ""
        if token is not None:
            if grant := self._tokens.check(token):
                return grant
            raise _unauthorized()
        for runner in list(self._index.runners.values()):
            grant = await runner.running.authenticate(request) if runner.running else None
            if grant:
                # A browser adds a cookie by itself, and always names the page that posts.
                if request.method not in ("GET", "HEAD") and "Origin" not in request.headers:
                    raise HttpError(403, "forbidden", "A request with a cookie needs an Origin.")
                return grant
        return None

    def _error(self, status: int, code: str, text: str) -> web.Response:
        body = {"error": code, "message": self._secrets.scrub(text)}
        response = _json(status, body)
        if status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response


async def _health(call: HttpCall) -> object:
    return {"status": "ok"}


def _unauthorized() -> HttpError:
    text = "Send `Authorization: Bearer TOKEN`. `control-room token create` makes one."
    return HttpError(401, "unauthorized", text)


def _json(status: int, value: object) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(status=status, body=body, content_type="application/json", headers=_HEADERS)


@functools.cache
def _pattern(path: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", re.escape(path)))
