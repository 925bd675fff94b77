"""Backs a channel whose messages and threads are notes in a Parachute Vault."""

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

from control_room.model import SYSTEM
from control_room.model.turns import ThreadRecord
from control_room.store.connection import StoreError
from control_room.transports import callbacks
from control_room.transports.attachments import MOST_BYTES, read_outgoing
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
from control_room.transports.vault.intake import Intake
from control_room.transports.vault.notes import Attachment, Note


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
    trigger: str = "control_room"
    """The name of the vault's trigger that calls this room."""


class _Webhook(msgspec.Struct):
    note: Note


class Vault(Transport):
    kind = "vault"
    _client: Client
    _context: TransportContext
    _intake: Intake

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = own = read_options(options, Options)
        self._open = contextlib.AsyncExitStack()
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
            await self._client.page(self._tag(notes.INBOUND), limit=1)
        except Missing:
            text = f"{own.url} has no vault called {own.vault}. Correct `vault` and reload."
            raise ChannelConfigError(text) from None
        context.remark("" if context.http_url else "new notes take up to a minute: add `http:`")
        context.run(self._declare_tags())
        place = f"{own.url}/{own.vault}"
        self._intake = Intake(context, self._client, place, own.trigger, self._answer)
        await self._intake.start()

    async def stop(self) -> None:
        await self._open.aclose()

    # Messages

    async def reply(self, args: ReplyArgs) -> Sent:
        """Write a reply. Its files go up first, so that the note can name any that is refused."""
        files: list[Attachment] = []
        texts = [args.text] if args.text else []
        problems = []
        for path in map(Path, args.files):
            try:
                uploaded = await self._upload(path)
            except Refused as error:
                problems.append(f"Not attached: {path.name}. {error}")
            else:
                if isinstance(uploaded, Attachment):
                    files.append(uploaded)
                else:
                    texts.append(uploaded)
        left_out = " ".join(problems) or None
        if left_out and not (texts or files):
            raise Refused(left_out)
        optional = {
            "in_reply_to": args.reply_to
            or args.meta.get("note_id")
            or args.meta.get("in_reply_to"),
            "thread": args.thread or args.meta.get("thread"),
            "author": args.sender,
        }
        meta = {key: value for key, value in optional.items() if value}
        note = await self._write(
            "outbound", "\n\n".join(texts + problems), "session", meta, args.id
        )
        there = len(await self._client.attachments(note.id)) if files else 0
        for file in files[there:]:
            await self._client.attach(note.id, file)
        return Sent((note.id,), left_out=left_out)

    async def _upload(self, path: Path) -> Attachment | str:
        """Upload a file. If the vault refuses a text file, return it as text for the note."""
        data = await asyncio.to_thread(read_outgoing, path, MOST_BYTES)
        try:
            return await self._client.upload(path.name, data)
        except Refused:
            if quoted := notes.quoted_file(path.name, data):
                return quoted
            raise

    async def write_inbound(self, message: InboundMessage) -> Sent:
        """Write a message as a note that holds all of it, since its webhook may come first."""
        given = {"to": message.to, "thread": message.thread}
        meta = message.meta | {key: value for key, value in given.items() if value}
        note = await self._write("inbound", message.content, message.sender, meta, None)
        try:
            await self._intake.take_own(note)
        except (TryLater, StoreError):  # It is in the vault, so the caller must not send it again.
            self._intake.search_soon()
        return Sent((note.id,))

    async def write_callback(self, content: str, meta: CallbackMetadata, id: str) -> Sent:
        sender = f"callback:{meta.source_channel}"
        note = await self._write("inbound", content, sender, callbacks.as_meta(meta), id)
        await self._intake.take_own(note)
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
        """Return a note's id: the same for a repeat, but not for another room's equal short id."""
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
        if not note.is_from_agents:
            await asyncio.shield(self._intake.take_new(note))
        return {"ok": True}

    async def _answer(self, note: Note, text: str) -> None:
        """Write the room's own reply to a note. The same words are written only once."""
        meta = {"in_reply_to": note.id, "author": SYSTEM, "status": "error"}
        if thread := note.meta.get("thread"):
            meta["thread"] = thread
        await self._write("outbound", text, "session", meta, f"{note.id}:{text}")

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
        """Declare the tags for people who browse the vault. A token that may not is no fault."""
        for name, description in notes.TAGS.items():
            parents = [self._tag(notes.MESSAGE)] if name.startswith(f"{notes.MESSAGE}/") else []
            fields = {"description": description, "parent_names": parents, "fields": {}}
            with contextlib.suppress(TransportError):
                await self._client.declare(self._tag(name), fields)
