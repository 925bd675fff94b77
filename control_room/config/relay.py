"""The `relay:` and `channels:` sections."""

from __future__ import annotations

from msgspec import Struct


class RelaySettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class ChannelSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass
