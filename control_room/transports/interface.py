"""Defines what a transport offers the room, and what the room offers it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

import msgspec

from control_room.actions.action import Operator
from control_room.model.access import Grant
from control_room.model.turns import ThreadRecord
from control_room.transports.records import (
    CallbackMetadata,
    ChannelConfigError,
    DownloadArgs,
    EditArgs,
    InboundAttachment,
    InboundMessage,
    Outcome,
    PermissionArgs,
    ReactArgs,
    Refused,
    ReplyArgs,
    Sent,
    State,
    Verdict,
)
from control_room.transports.routes import Route

if TYPE_CHECKING:
    from aiohttp.web import BaseRequest

    from control_room.transports.pairing import Pairing

S = TypeVar("S", bound=msgspec.Struct)


class TransportContext(Protocol):
    @property
    def channel(self) -> str: ...

    @property
    def state(self) -> State: ...

    @property
    def pairing(self) -> Pairing:
        """Return the list of people whom the operator has let in by a code.

        For built-in transports.
        """

    def members(self) -> tuple[str, ...]: ...

    def oversees(self, name: str) -> bool:
        """Return whether the channel's `approvals` covers an agent, or with `*` all of them."""

    def warn(self, topic: str, text: str | None) -> None:
        """Show the operator a problem that does not stop the transport, until None ends it."""

    @property
    def http_url(self) -> str | None:
        """Return the address of the room's HTTP port, or None if it has none."""

    async def emit(self, message: InboundMessage, key: str | None = None) -> bool:
        """Give a message to the channel, and return once it is on disk.

        A `key` is taken once, ever: False means that it was before. Raises Refused for a message
        that can never be taken, TryLater while the members' queues are full, and StoreError while
        the room's database cannot be written.
        """

    async def has_taken(self, key: str) -> bool:
        """Return whether `emit` has stored a message under this key."""

    async def emit_verdict(self, verdict: Verdict) -> None:
        """Decide a request. Raises Refused, saying why, if the answer did not count."""

    async def stage(self, filename: str, chunks: AsyncIterator[bytes]) -> Path:
        """Save a file where agents can read it, under a safe name and within the size limit."""

    def run(self, work: Coroutine[Any, Any, object]) -> None:
        """Run a task until the transport stops. If it raises, the transport is started again."""

    def fail(self, error: Exception) -> None:
        """Have the room show this, and start the transport again after a while."""

    def remark(self, text: str) -> None:
        """Show some words beside the transport's state while it is up."""

    def operator(self, who: str) -> Operator:
        """Return the room for `who` to use. Its `do` keeps within the channel's `approvals`.

        It also has plain methods, such as `pause()`: see `room/channels/transport_operator.py`.
        """

    def hang_up(self, grant: str) -> None:
        """End the HTTP calls that run under a grant's id, as when a cookie is revoked."""


class Transport:
    """Connects one channel to one backend. Override `start`, `stop`, `reply` and what else it has.

    After a failure the room calls `stop`, waits, and calls `start` again on the same object.
    """

    kind: ClassVar[str]
    """The name that `transport:` gives."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        """Check the channel's other keys, with no I/O. Their scalars come as text."""

    async def start(self, context: TransportContext) -> None:
        """Connect and return. Whatever goes on listening belongs in `context.run`."""
        raise NotImplementedError

    async def stop(self) -> None:
        """Free everything. It may be called twice, and after a `start` that failed."""
        raise NotImplementedError

    async def reply(self, args: ReplyArgs) -> Sent:
        raise NotImplementedError

    # Messages

    async def react(self, args: ReactArgs) -> None:
        raise self._lacks("react to messages")

    async def edit(self, args: EditArgs) -> None:
        raise self._lacks("edit messages")

    async def download(self, args: DownloadArgs) -> Path:
        raise self._lacks("download files")

    def fetch(self, attachment: InboundAttachment) -> AsyncIterator[bytes]:
        """Yield the bytes of an attachment that this transport has emitted."""
        raise self._lacks("fetch attachments")

    async def write_inbound(self, message: InboundMessage) -> Sent:
        """Record a message that came by the HTTP API in the backend too, and emit it."""
        raise self._lacks("record messages")

    async def write_callback(self, content: str, meta: CallbackMetadata, id: str) -> Sent:
        """Record a callback in the backend, and emit it. `id` is the same on every attempt."""
        raise self._lacks("record callbacks")

    # Requests

    async def send_permission(self, args: PermissionArgs) -> Sent:
        raise self._lacks("show requests")

    async def permission_settled(self, outcome: Outcome) -> None:
        """Show how a request ended. It follows each `send_permission`, unless the room stops."""

    # Threads

    async def write_thread(self, record: ThreadRecord) -> Sent:
        raise self._lacks("keep threads")

    async def read_thread_session(self, channel: str, name: str) -> str | None:
        raise self._lacks("keep sessions")

    async def clear_thread_session(self, channel: str, name: str) -> None:
        raise self._lacks("keep sessions")

    # HTTP

    def routes(self) -> Sequence[Route]:
        """Return the transport's HTTP routes.

        They are tried after the room's own, while it runs.
        """
        return ()

    async def authenticate(self, request: BaseRequest) -> Grant | None:
        """Return a grant for a request with no token, by the transport's own sign-in, or None."""
        return None

    def offers(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Transport, method)

    def _lacks(self, ability: str) -> Refused:
        return Refused(f"The {self.kind} transport cannot {ability}.")


def read_options(options: Mapping[str, Any], shape: type[S]) -> S:
    """Return a channel's keys as a msgspec Struct. Raises ChannelConfigError."""
    known = shape.__struct_encode_fields__
    if unknown := [key for key in options if key not in known]:
        accepted = ", ".join(("transport", "approvals", "wake", *known))
        raise ChannelConfigError(f"The key {unknown[0]} is unknown. Accepted: {accepted}.")
    try:
        return msgspec.convert(options, shape, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("Object missing required field", "The channel needs")
        raise ChannelConfigError(f"{problem.replace('$.', '')}. Correct it and reload.") from None
