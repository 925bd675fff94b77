"""The SDK's own client, for tests that are not asynchronous."""

import contextlib
import json
import queue
from functools import partial

import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client, Method, StdioServerParameters
from mcp.client.extension import ClientExtension, NotificationBinding
from pydantic import BaseModel

from tests.support.site import COMMAND

CHANNEL = "notifications/claude/channel"


class Anything(BaseModel, extra="allow"):
    pass


class Channel(ClientExtension):
    """Claude Code's side of a channel."""

    identifier = "test.example/channel"

    def __init__(self):
        self.messages, self.verdicts = queue.Queue(), queue.Queue()

    def notifications(self):
        async def keep(box, params):
            box.put(params.model_dump())

        return [
            NotificationBinding(method=method, params_type=Anything, handler=partial(keep, box))
            for method, box in ((CHANNEL, self.messages), (f"{CHANNEL}/permission", self.verdicts))
        ]


class Connected:
    def __init__(self, site, server):
        self._stack, self._channel = contextlib.ExitStack(), Channel()
        site.cleanup.callback(self.close)
        self.portal = self._stack.enter_context(start_blocking_portal())
        client = Client(server, extensions=[self._channel])
        self.sdk = self._stack.enter_context(self.portal.wrap_async_context_manager(client))

    def close(self):
        self._stack.close()

    def start(self, tool, /, **arguments):
        return self.portal.start_task_soon(self.sdk.call_tool, tool, arguments)

    def call(self, tool, /, **arguments):
        return value_of(self.start(tool, **arguments))

    def refusal(self, tool, /, **arguments):
        return value_of(self.start(tool, **arguments), failed=True)

    def prompt(self, id, tool, preview):
        method = Method(f"{CHANNEL}/permission_request", Anything)
        params = Anything(
            request_id=id, tool_name=tool, description="A call", input_preview=preview
        )
        self.portal.call(self.sdk.session.notify, method, params)

    def pushed(self):
        return self._channel.messages.get(timeout=30)

    def verdict(self):
        verdict = self._channel.verdicts.get(timeout=30)
        return verdict["request_id"], verdict["behavior"]


def value_of(call, failed=False):
    result = call.result(30)
    text = result.content[0].text
    assert result.is_error == failed, text
    return json.loads(text) if text.startswith(("{", "[")) else text


def connect(site, *flags):
    command = StdioServerParameters(
        command=COMMAND[0], args=["mcp", *flags], env=site.env, cwd=site.project
    )
    return Connected(site, command)


def servers(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            found += [process] * ("control_room.mcp" in process.cmdline())
    return found


def has_sdk(process):
    """Whether it has loaded the SDK, whose validator is a shared library."""
    return any("pydantic_core" in area.path for area in process.memory_maps())
