"""Makes the vault's REST calls, and sorts each failure by what the room should do about it."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import mimetypes
from collections.abc import AsyncIterator
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec
from yarl import URL

from control_room.base.text import excerpt
from control_room.model import Json
from control_room.transports.attachments import check_size
from control_room.transports.records import ChannelConfigError, Refused, TransportError, TryLater
from control_room.transports.vault.notes import Attachment, Note

T = TypeVar("T")
PAGE = 200
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=30)


class Missing(Refused):
    """The vault answered 404: there is no such note."""


class Taken(Refused):
    """The vault answered 409: the path is taken."""


class Client:
    def __init__(self, url: str, vault: str, token: str) -> None:
        self._origin = str(URL(url).origin())
        self._base = f"{str(URL(url)).rstrip('/')}/vault/{quote(vault, safe='')}/api"
        headers = {"Authorization": f"Bearer {token}"}
        self._session = aiohttp.ClientSession(headers=headers, timeout=_TIMEOUT)

    async def close(self) -> None:
        await self._session.close()

    async def create(self, note: Json) -> Note:
        """Create a note. If its path is taken, an earlier attempt arrived after all."""
        try:
            return await self._call(Note, "POST", "/notes", json=note)
        except Taken:
            return await self._call(Note, "GET", _note(note["path"]))

    async def read(self, path: str) -> Note | None:
        """Return a note, or None on a 404. Any other failure is raised."""
        try:
            return await self._call(Note, "GET", _note(path))
        except Missing:
            return None

    async def change(self, path: str, fields: Json) -> Note:
        return await self._call(Note, "PATCH", _note(path), json=fields | {"force": True})

    async def upsert(self, note: Json) -> Note:
        """Change or create a note. A newer vault creates on PATCH; an older one needs a POST."""
        try:
            return await self.change(note["path"], note | {"if_missing": "create"})
        except Missing:
            return await self._call(Note, "POST", "/notes", json=note)

    async def page(self, tag: str, offset: int = 0, limit: int = PAGE) -> list[Note]:
        """Return some of the notes that have a tag, without their content."""
        query = f"tag={quote(tag, safe='')}&limit={limit}&offset={offset}"
        return await self._call(list[Note], "GET", f"/notes?{query}")

    async def tagged(self, tag: str) -> AsyncIterator[Note]:
        """Yield every note that has a tag, without its content."""
        for offset in itertools.count(0, PAGE):
            page = await self.page(tag, offset)
            for note in page:
                yield note
            if len(page) < PAGE:
                return

    async def declare(self, tag: str, fields: Json) -> None:
        await self._call(Json, "PUT", f"/tags/{quote(tag, safe='')}", json=fields)

    async def attachments(self, id: str) -> list[Attachment]:
        return await self._call(list[Attachment], "GET", f"{_note(id)}/attachments")

    async def upload(self, name: str, data: bytes) -> Attachment:
        form, kind = aiohttp.FormData(), await asyncio.to_thread(mimetypes.guess_type, name)
        form.add_field("file", data, filename=name, content_type=kind[0])
        return await self._call(Attachment, "POST", "/storage/upload", data=form)

    async def attach(self, id: str, file: Attachment) -> None:
        await self._call(Json, "POST", f"{_note(id)}/attachments", json=msgspec.to_builtins(file))

    async def storage(self, path: str) -> AsyncIterator[bytes]:
        if {"", ".", ".."} & set(path.replace("\\", "/").split("/")):
            raise Refused("Its path leads out of the vault's storage.")
        async with self._request("GET", f"/storage/{quote(path, safe='/')}") as response:
            check_size(response.content_length)
            async for chunk in response.content.iter_chunked(1 << 18):
                yield chunk

    async def _call(self, shape: type[T], method: str, path: str, **body: Any) -> T:
        async with self._request(method, path, **body) as response:
            data = await response.read()
        try:
            return msgspec.json.decode(data, type=shape)
        except ValueError as error:
            text = f"{self._origin} does not answer like a vault ({error}). Check `url`."
            raise ChannelConfigError(text) from None

    @contextlib.asynccontextmanager
    async def _request(
        self, method: str, path: str, **body: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        if self._session.closed:  # A webhook's call can outlast the transport.
            raise TransportError("The connection to the vault has ended.")
        url = URL(self._base + path, encoded=True)
        try:
            async with self._session.request(method, url, allow_redirects=False, **body) as answer:
                if answer.status >= 300:
                    detail = (await answer.content.read(500)).decode(errors="replace")
                    raise _failure(answer.status, excerpt(detail, 200))
                yield answer
        except (aiohttp.ClientError, TimeoutError) as error:
            raise TransportError(
                f"Cannot reach the vault at {self._origin} ({type(error).__name__}). "
                "Start it, or correct `url`."
            ) from None


def _note(id_or_path: str) -> str:
    return f"/notes/{quote(id_or_path, safe='')}"


def _failure(status: int, detail: str) -> TransportError:
    text = f"The vault answered {status}: {detail}"
    if status in (401, 403):
        return ChannelConfigError(f"The vault refuses the token ({status}). Correct it and reload.")
    if status < 400:
        return ChannelConfigError("The vault redirects. Give its own address as `url`.")
    if status == 429:
        return TryLater(text)
    return (
        TransportError(text)
        if status >= 500
        else {404: Missing, 409: Taken}.get(status, Refused)(text)
    )
