"""Runs the program that carries one link, and reads the far room's greeting through it."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
import socket
from collections.abc import AsyncIterator
from pathlib import Path

from control_room import __version__
from control_room.base.text import excerpt
from control_room.config.rooms import LinkSettings
from control_room.model.links import MARKER
from control_room.room.linking import route
from control_room.room.linking.frames import PROTOCOL, Hello
from control_room.room.linking.wire import ClosedError, LinkError, Wire, by_tag
from control_room.terminal import processes

_LOGIN_WAIT = 60.0
_START_WAIT = 120.0
_LAST_WORDS_WAIT = 2.0
_KEPT_OF_ERRORS = 8192


class LoginError(LinkError):
    """The far machine did not let the user in."""


@contextlib.asynccontextmanager
async def connect(
    settings: LinkSettings, folder: Path, env: dict[str, str], *, start: bool
) -> AsyncIterator[tuple[Wire, Hello]]:
    """Yield the wire to a room and its greeting. Raises LinkError with the cause and the fix."""
    argv = route.link_command(settings, *(() if start else ("--no-start",)))
    async with contextlib.AsyncExitStack() as cleanup:
        with contextlib.ExitStack() as their_ends:
            # Each direction has a socket, so that a failed write cannot lose the last frame read.
            stdin, _, writer = await _stream_pair(their_ends, cleanup)
            stdout, reader, _ = await _stream_pair(their_ends, cleanup)
            stderr, errors, _ = await _stream_pair(their_ends, cleanup)
            streams, wire = (stdin, stdout, stderr), Wire(reader, writer)
            cleanup.callback(wire.close)
            try:
                if settings.ssh:
                    await cleanup.enter_async_context(_child(argv, folder, env, streams))
                else:  # A room that it starts must outlive this one. It ends when the wire does.
                    await asyncio.to_thread(processes.start_apart, argv, folder, env, streams)
            except OSError as error:
                fix = " Install OpenSSH's client." if error.filename == "ssh" else ""
                raise LinkError(f"Cannot use {error.filename}: {error.strerror}.{fix}") from None
        printed = asyncio.create_task(_read_last(errors))
        cleanup.callback(printed.cancel)
        try:
            await _skip_banner(wire)
            hello = await read_hello(wire, _START_WAIT)
        except ClosedError:
            await asyncio.wait([printed], timeout=_LAST_WORDS_WAIT)
            text = printed.result() if printed.done() else ""
            kind = LoginError if route.refused_login(text) else LinkError
            raise kind(route.explain_failure(settings, text)) from None
        yield wire, hello


async def read_hello(wire: Wire, patience: float) -> Hello:
    hello = await wire.receive(by_tag(Hello), patience)
    assert isinstance(hello, Hello)
    if hello.protocol != PROTOCOL:
        older = "that one" if hello.protocol < PROTOCOL else "this one"
        raise LinkError(
            f"It runs Control Room {excerpt(hello.version)}, which cannot be linked with "
            f"{__version__}. Upgrade {older}, and restart its room."
        )
    return hello


async def _skip_banner(wire: Wire) -> None:
    try:
        async with asyncio.timeout(_LOGIN_WAIT):
            while (await wire.read_line(2 * _LOGIN_WAIT)).strip() != MARKER:
                pass
    except TimeoutError:
        raise LinkError(
            f"Control Room did not start there within {_LOGIN_WAIT:.0f} seconds. Check that the "
            "shell's start-up files there wait for no input. If your ssh config shares "
            "connections, end a dead one with `ssh -O exit`."
        ) from None


async def _stream_pair(
    their_ends: contextlib.ExitStack, our_ends: contextlib.AsyncExitStack
) -> tuple[int, asyncio.StreamReader, asyncio.StreamWriter]:
    """Return a descriptor for a program, and the streams of its other end."""
    ours, theirs = socket.socketpair()
    their_ends.enter_context(theirs)
    reader, writer = await asyncio.open_unix_connection(sock=ours)
    our_ends.callback(writer.close)
    return theirs.fileno(), reader, writer


@contextlib.asynccontextmanager
async def _child(
    argv: list[str], folder: Path, env: dict[str, str], streams: tuple[int, int, int]
) -> AsyncIterator[None]:
    stdin, stdout, stderr = streams
    process = await asyncio.create_subprocess_exec(
        *argv,
        cwd=folder,
        env=env,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    )
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # With the programs of any jump host.
        await process.wait()


async def _read_last(errors: asyncio.StreamReader) -> str:
    """Read a stream to its end, and return the last of it."""
    kept = b""
    with contextlib.suppress(OSError):
        while piece := await errors.read(_KEPT_OF_ERRORS):
            kept = (kept + piece)[-_KEPT_OF_ERRORS:]
    return kept.decode(errors="replace")
