"""A channel whose messages and threads are notes in a Parachute Vault.

The vault calls its webhook once for a note, and never again. So every start looks for the notes
that were missed, and so does a webhook that cannot be taken.
"""

from __future__ import annotations

import asyncio
import contextlib
import hmac
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
from yarl import URL

from control_room.store.connection import STORE_RETRY, StoreError
from control_room.tasks import Bell
from control_room.threads import ThreadRecord
from control_room.transports import callbacks
from control_room.transports.interface import Transport, TransportContext, read_options
from control_room.transports.records import (
    CallbackMetadata,
    ChannelConfigError,
    DownloadArgs,
    InboundAttachment,
    InboundMessage,
    Meta,
    Refused,
    ReplyArgs,
    Sent,
    TransportError,
    TryLater,
)
from control_room.transports.routes import HttpCall, HttpError, Route
from control_room.transports.vault import notes
from control_room.transports.vault.client import Client, Missing
from control_room.transports.vault.notes import Note

PAGE = 200


class Options(msgspec.Struct):
    token: str
    """The vault's token. Write "${VAULT_TOKEN}" to keep it out of the file."""
    vault: str = "default"
    """The vault's name."""
    url: str = "http://127.0.0.1:1940"
    """Where the vault is served."""
    prefix: str = "channel"
    """The folder of the vault that the notes go in."""
    webhook_secret: str = ""
    """Lets the vault's webhook in without a token of the room's."""
    tags: Literal["hash", "plain"] = "hash"
    """Whether the notes' tags start with a #."""


class _Webhook(msgspec.Struct):
    note: Note


class Vault(Transport):
    kind = "vault"
    _client: Client
    _context: TransportContext

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = own = read_options(options, Options)
        self._open = contextlib.AsyncExitStack()
        self._missed = Bell()
        try:
            url = URL(own.url)
        except ValueError:
            url = URL()
        if url.scheme not in ("http", "https") or not url.host or url.user or url.query_string:
            raise ChannelConfigError(
                "`url` must be a plain address, such as http://127.0.0.1:1940."
            )
        if not own.token.strip() or not own.token.isprintable():
            raise ChannelConfigError("`token` is empty or has a line break. Correct it and reload.")

    async def start(self, context: TransportContext) -> None:
        own, self._context = self._options, context
        self._client = Client(own.url, own.vault, own.token)
        self._open.push_async_callback(self._client.close)
        try:
            await self._client.latest(self._tag(notes.INBOUND), 1)
        except Missing:
            text = f"{own.url} has no vault called {own.vault}. Correct `vault` and reload."
            raise ChannelConfigError(text) from None
        context.remark("" if context.http_url else "new notes come only at start: add `http:`")
        context.run(self._declare_tags())
        context.run(self._keep_up())

    async def stop(self) -> None:
        await self._open.aclose()

    # Messages

    async def reply(self, args: ReplyArgs) -> Sent:
        """Files go up first, so that one which the vault refuses leaves no half of a reply."""
        files = [await self._client.upload(Path(file)) for file in args.files]
        optional = {
            "in_reply_to": args.reply_to
            or args.meta.get("note_id")
            or args.meta.get("in_reply_to"),
            "thread": args.thread or args.meta.get("thread"),
            "author": args.sender,
        }
        meta = {key: value for key, value in optional.items() if value}
        note = await self._write("outbound", args.text, "session", meta, args.id)
        there = len(await self._client.attachments(note.id)) if files else 0
        for file in files[there:]:
            await self._client.attach(note.id, file)
        return Sent((note.id,))

    async def write_inbound(self, message: InboundMessage) -> Sent:
        """The note holds all of it, since its webhook may get here before we do."""
        given = {"to": message.to, "thread": message.thread}
        meta = message.meta | {key: value for key, value in given.items() if value}
        note = await self._write("inbound", message.content, message.sender, meta, None)
        try:
            await self._take(note, has_files=False)
        except (TryLater, StoreError):  # It is in the vault, so the caller must not send it again.
            self._missed.ring()
        return Sent((note.id,))

    async def write_callback(self, content: str, meta: CallbackMetadata, id: str) -> Sent:
        sender = f"callback:{meta.source_channel}"
        note = await self._write("inbound", content, sender, callbacks.as_meta(meta), id)
        await self._take(note, has_files=False)
        return Sent((note.id,))

    def fetch(self, attachment: InboundAttachment) -> AsyncIterator[bytes]:
        return self._client.storage(attachment.path)

    async def download(self, args: DownloadArgs) -> Path:
        return await self._context.stage(args.file_id, self._client.storage(args.file_id))

    async def _write(
        self, direction: str, text: str, sender: str, meta: Meta, id: str | None
    ) -> Note:
        channel = self._context.channel
        own = {"agent": channel, "direction": direction, "sender": sender}
        return await self._client.create(
            {
                "content": text,
                "path": f"{self._options.prefix}/{channel}/{await self._leaf(id)}",
                "tags": [self._tag(notes.MESSAGE), self._tag(f"{notes.MESSAGE}/{direction}")],
                "metadata": meta | own | {"ts": datetime.now(UTC).isoformat()},
            }
        )

    async def _leaf(self, id: str | None) -> uuid.UUID:
        """The same for a repeat, but not for another room's message that has the same short id."""
        if id is None:
            return uuid.uuid4()
        if (space := await self._context.state.get("namespace")) is None:
            await self._context.state.set("namespace", space := uuid.uuid4().hex)
        return uuid.uuid5(uuid.UUID(space), id)

    # The way in

    def routes(self) -> Sequence[Route]:
        return [Route("POST", "/api/vault/inbound", self._webhook, None, otherwise=401)]

    async def _webhook(self, call: HttpCall) -> object:
        secret, given = self._options.webhook_secret, call.request.query.get("secret", "")
        if call.grant and "send" not in call.grant.scopes:
            raise HttpError(403, "insufficient_scope", "This needs a token with the scope send.")
        knows = secret and hmac.compare_digest(given.encode(errors="replace"), secret.encode())
        if not (call.grant or knows):
            return None
        note = (await call.body(_Webhook)).note
        if not note.id or not note.channel:
            raise HttpError(400, "bad_request", "The note needs an id and metadata.agent.")
        if note.channel != self._context.channel:
            return None
        if not note.is_outbound:
            try:
                await asyncio.shield(self._take(note, has_files=bool(note.attachments)))
            except (TryLater, StoreError):
                self._missed.ring()
                raise
        return {"ok": True}

    async def _take(self, note: Note, *, has_files: bool) -> None:
        files = []
        if has_files:
            with contextlib.suppress(TransportError):  # The text alone is better than nothing.
                files = await self._client.attachments(note.id)
        await self._context.emit(notes.inbound(note, files), note.id)

    async def _keep_up(self) -> None:
        """One search at a time, however many notes are turned away meanwhile."""
        while True:
            await self._catch_up()
            await self._missed.wait()

    async def _catch_up(self) -> None:
        state, channel = self._context.state, self._context.channel
        place = f"seen:{self._options.url}/{self._options.vault}"
        mark = await state.get(place, "")
        found: dict[str, Note] = {}
        for spelling in notes.SPELLINGS.values():
            found |= {note.id: note for note in await self._since(spelling + notes.INBOUND, mark)}
        for note in sorted(found.values(), key=lambda note: note.created_at):
            if note.channel == channel and not (note.is_outbound or note.was_taken):
                await self._take_patiently(note)
        if found:
            with contextlib.suppress(StoreError):
                await state.set(place, max(note.created_at for note in found.values()))

    async def _take_patiently(self, note: Note) -> None:
        while True:
            try:
                return await self._take(note, has_files=True)
            except TryLater as error:
                await asyncio.sleep(error.seconds)
            except StoreError:
                await asyncio.sleep(STORE_RETRY)
            except Refused:
                return None  # It is empty, or too long. The vault still has it.

    async def _since(self, tag: str, mark: str) -> list[Note]:
        """Oldest first. The list has no offset, so a page is asked for again, larger."""
        limit = PAGE
        while len(page := await self._client.latest(tag, limit)) >= limit:
            if page[-1].created_at < mark:
                break
            limit *= 4
        return [note for note in reversed(page) if note.created_at >= mark]

    # Threads

    async def write_thread(self, record: ThreadRecord) -> Sent:
        before = await self._client.read(path := notes.path_of(record))
        thread = notes.folded(before, record)
        fields = {
            "content": notes.thread_body(thread, record),
            "metadata": notes.thread_metadata(thread, record),
        }
        if before:
            return Sent(((await self._client.change(before.id, fields)).id,))
        note = await self._client.upsert(fields | {"path": path, "tags": [self._tag(notes.THREAD)]})
        return Sent((note.id,))

    async def read_thread_session(self, channel: str, name: str) -> str | None:
        note = await self._client.read(notes.thread_path(channel, name))
        return (note.meta.get("session") or None) if note else None

    async def clear_thread_session(self, channel: str, name: str) -> None:
        with contextlib.suppress(Missing):
            await self._client.change(
                notes.thread_path(channel, name), {"metadata": {"session": ""}}
            )

    # Tags

    def _tag(self, name: str) -> str:
        return notes.SPELLINGS[self._options.tags] + name

    async def _declare_tags(self) -> None:
        """Only for people who browse the vault, so a token that may not do it is no fault."""
        for name, description in notes.TAGS.items():
            parents = [self._tag(notes.MESSAGE)] * name.startswith(f"{notes.MESSAGE}/")
            fields = {"description": description, "parent_names": parents, "fields": {}}
            with contextlib.suppress(TransportError):
                await self._client.declare(self._tag(name), fields)
