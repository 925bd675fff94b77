"""Builds the channels, and the runners of their transports."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial

from control_room.compose.core import Core
from control_room.compose.services import Services
from control_room.config.relay import ChannelSettings
from control_room.room.channels.chat import Chats
from control_room.room.channels.context import Context
from control_room.room.channels.inbound import Inbound
from control_room.room.channels.index import ChannelIndex
from control_room.room.channels.manager import ChannelManager
from control_room.room.channels.mirror import Mirror
from control_room.room.channels.replies import ChannelReplies
from control_room.room.channels.runner import TransportRunner
from control_room.room.operator.dispatcher import Dispatcher


class Channels:
    """The parts that carry messages and requests to and from transports."""

    def __init__(
        self,
        core: Core,
        services: Services,
        drain_outbox: Callable[[str], Awaitable[None]],
        dispatcher: Callable[[], Dispatcher],
    ) -> None:
        relay, store, events, secrets, warn = (
            core.relay,
            core.store,
            core.events,
            core.secrets,
            core.warn,
        )
        self.index = index = ChannelIndex(relay.directory)
        self.inbound = inbound = Inbound(index, relay, store, core.paths)
        self.chats = Chats(index, relay, store, events, core.paths)
        mirror = Mirror(index, services.linked_rooms, services.turns, relay.directory)
        replies = ChannelReplies(
            relay,
            store,
            services.turns,
            index,
            inbound,
            mirror,
            secrets,
            core.lifetime,
            core.tasks,
            drain_outbox,
        )
        make_context = partial(
            Context,
            inbound=inbound,
            mirror=mirror,
            directory=relay.directory,
            http_url=lambda: services.port.url,
            make_operator=lambda *who: dispatcher().operator(*who),
            hang_up=lambda grant: services.tokens.on_revoked(grant),
        )

        def make_runner(channel: str, own: ChannelSettings) -> TransportRunner:
            return TransportRunner(
                channel,
                own,
                relay,
                store,
                events,
                secrets,
                warn,
                inbound.callback,
                make_context,
                mirror.prompt_again,
            )

        self.manager = ChannelManager(
            index,
            relay,
            store,
            events,
            core.settings,
            secrets,
            mirror,
            replies,
            warn,
            make_runner,
            services.port.follow_settings,
        )
