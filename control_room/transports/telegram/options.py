"""Reads a Telegram channel's keys in agents.yaml."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from control_room.base.durations import seconds
from control_room.base.text import excerpt
from control_room.config.relay import duration
from control_room.transports.interface import read_options
from control_room.transports.records import ChannelConfigError

_NO_TOKEN = 'Get one from @BotFather, and write token: "${TELEGRAM_TOKEN}".'


class Options(Struct, frozen=True, kw_only=True):
    token: str = ""
    """The bot's token. Write "${TELEGRAM_TOKEN}" to keep it out of the file."""
    allow_from: tuple[str, ...] = ()
    """The numeric ids of the people who may write and decide."""
    api_url: str = "https://api.telegram.org"
    """The origin of the Bot API."""
    pairing: bool = True
    """Whether a stranger is given a code, with which you can let them in."""
    delay: str | None = None
    """How long something must have waited for the operator before it is sent."""

    @property
    def delay_seconds(self) -> float:
        return seconds(self.delay) if self.delay else 0.0


def read(given: Mapping[str, Any]) -> Options:
    users = given.get("allow_from") or []
    listed = [str(user) for user in (users if isinstance(users, list | tuple) else [users])]
    options = read_options({**given, "allow_from": listed}, Options)
    if not options.token:
        raise ChannelConfigError(f"The channel needs a token. {_NO_TOKEN}")
    if not re.fullmatch(r"[\w:-]+", options.token, re.ASCII):
        raise ChannelConfigError(f"The token has a character that no token has. {_NO_TOKEN}")
    for user in options.allow_from:
        if not re.fullmatch(r"[1-9][0-9]{0,18}", user):
            raise ChannelConfigError(
                f"allow_from takes people's numeric ids, and {excerpt(user)!r} is none. Remove "
                "it and write to the bot, which answers with a pairing code."
            )
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", options.api_url):
        raise ChannelConfigError("api_url must be an origin, such as https://api.telegram.org.")
    try:
        if options.delay is not None:
            duration(options.delay)
    except ValueError as error:
        raise ChannelConfigError(f"delay: {error}") from None
    return options
