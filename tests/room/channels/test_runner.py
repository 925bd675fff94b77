"""A transport that was down for long is told again of the requests that are still open."""

import asyncio
from unittest import mock

from control_room.config.relay import ChannelSettings
from control_room.config.secrets import Secrets
from control_room.model import Request
from control_room.model.events import Events
from control_room.room.channels import runner as runners
from control_room.room.channels.mirror import Mirror
from control_room.transports import Sent, Transport


class Recording(Transport):
    kind = "recording"

    def __init__(self):
        self.prompts = asyncio.Queue()

    async def start(self, context):
        pass

    async def stop(self):
        pass

    async def send_permission(self, args):
        self.prompts.put_nowait(args.request_id)
        return Sent(())


def test_dropped_writes_are_counted_and_open_requests_sent_again(monkeypatch):
    transport, warnings = Recording(), {}
    monkeypatch.setattr(runners.registry, "create", lambda kind, options: transport)
    request = Request(id="r1", agent="Bob", tool="Bash", input={}, created=0)
    requests = mock.Mock(**{"pending.return_value": [request]})
    mirror = Mirror(mock.Mock(), requests, mock.Mock(), mock.Mock())

    async def scenario():
        runner = runners.TransportRunner(
            "phone",
            ChannelSettings(transport="recording", approvals="all"),
            relay=mock.Mock(**{"open_messages.waiting.return_value": []}),
            store=None,
            events=Events(),
            secrets=Secrets(),
            warn=warnings.__setitem__,
            take_callback=None,
            make_context=mock.Mock(),
            resend_requests=mirror.prompt_again,
        )
        mirror.prompt_all(runner)
        for _ in range(runners.MOST_WRITES + 2):
            runner.later("write_thread", mock.AsyncMock())
        runner.start()
        assert await asyncio.wait_for(transport.prompts.get(), 30) == "r1"
        assert "3 request prompts and thread records were dropped" in warnings["#phone dropped"]
        await runner.close()
        assert transport.prompts.empty()

    asyncio.run(scenario())
