"""Builds the HTTP server, once a setting asks for one."""

from __future__ import annotations

import asyncio
import importlib
from typing import TYPE_CHECKING

from control_room.compose.channels import Channels
from control_room.compose.core import Core
from control_room.compose.services import Services
from control_room.config.relay import HttpSettings
from control_room.mcp import mount
from control_room.room.operator.dispatcher import Dispatcher

if TYPE_CHECKING:
    from control_room.server.http.server import Server


async def make_http_server(
    settings: HttpSettings,
    core: Core,
    services: Services,
    channels: Channels,
    dispatcher: Dispatcher,
) -> Server:
    """Build the HTTP server. Its modules import aiohttp, so they load late and in a thread."""
    for module in ("http.server", "http.channels", "http.streams", "web.page"):
        await asyncio.to_thread(importlib.import_module, f"control_room.server.{module}")
    from control_room.server.http.channels import ChannelRoutes
    from control_room.server.http.operating import OperatorRoutes
    from control_room.server.http.server import Server
    from control_room.server.http.streams import StreamRoutes
    from control_room.server.web.page import Page

    index, directory = channels.index, core.relay.directory
    channel_routes = ChannelRoutes(
        index, directory, core.store, channels.inbound, channels.chats, channels.manager
    )
    streams = StreamRoutes(index, directory, core.requests, core.events)
    page = Page(core.paths, services.browsers, dispatcher)
    routes = [
        *channel_routes.routes(),
        *OperatorRoutes(dispatcher).routes(),
        *streams.routes(),
        mount.route(index, core.paths),
        *page.routes(),
    ]
    return Server(
        settings, services.tokens, index, core.secrets, routes, [streams.close, page.close]
    )
