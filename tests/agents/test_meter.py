"""The meter and the CLIs' records, on files that are written here in their formats."""

import asyncio
import json
import time
from datetime import UTC, datetime
from unittest import mock

import msgspec
import pytest

from control_room.agents import limits
from control_room.agents.limits import Limit, is_out_of_usage, is_rate_limit
from control_room.agents.meter import Meter, MeterState
from control_room.agents.status import AgentStatus
from control_room.config.settings import AgentSettings
from control_room.model.spending import Tokens

SESSION = "01a2b744-8b6a-7d50-9b4f-3051070e8902"


class Books:
    """Keeps the charges, and the meter's state as the database would."""

    def __init__(self):
        self.calls, self.dollars, self.stored = [], [], b"{}"

    def charge(self, name, calls, price_keys):
        self.calls += calls

    def reprice(self, name, price_keys, dollars):
        self.dollars.append((self.tokens.total, dollars))

    async def save(self, name, state):
        self.stored = msgspec.json.encode(state)

    def new_room(self):
        return Meter("Bob", self, msgspec.json.decode(self.stored, type=MeterState))

    @property
    def tokens(self):
        return sum((call.tokens for call in self.calls), Tokens())


def append(path, *lines, age=0):
    stamp = datetime.fromtimestamp(time.time() - age, UTC).isoformat()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps({"timestamp": stamp} | line) + "\n" for line in lines)


def reply(id, output=5):
    usage = {"input_tokens": 10, "output_tokens": output}
    return {"type": "assistant", "message": {"id": id, "model": "opus", "usage": usage}}


def sums(taken, given, dollars):
    used = {"opus": {"inputTokens": taken, "outputTokens": given}}
    return {"type": "cost-state", "totalCostUSD": dollars, "modelUsage": used}


def test_each_request_is_charged_once_across_killed_rooms(tmp_path):
    async def test():
        books, path = Books(), tmp_path / "talk.jsonl"
        append(path, reply("earlier"), sums(10, 5, 1.0), age=60)
        meter = books.new_room()
        await meter.follow(AgentSettings(cli="claude", headless=True), str(path))
        append(path, reply("a", output=1), {"usage": "no request"})
        await meter.read()
        assert books.tokens == Tokens(input=10, output=1)

        append(path, reply("a"))  # It grew, and the room was killed before it looked.
        append(tmp_path / "talk/subagents/workflows/agent-1.jsonl", reply("b"))
        for _ in range(2):
            await books.new_room().read()
            assert books.tokens == Tokens(input=20, output=10)

        append(path, sums(130, 15, 1.5))  # 100 tokens went on a request that is not listed.
        for _ in range(2):
            await books.new_room().close()
            assert books.tokens == Tokens(input=120, output=10)
        assert books.dollars == [(130, 0.5)]

        append(path, reply("made outside the room"))
        usage = await books.new_room().take()
        assert (usage.input_tokens, usage.output_tokens, usage.total_cost_usd) == (120, 10, 0.5)
        assert await books.new_room().take() is None

    asyncio.run(test())


def test_a_half_written_line_and_a_rewritten_record_are_charged_once(tmp_path):
    def answer(id):
        tokens = {"input": 100, "cached": 60, "tool": 1, "output": 20, "thoughts": 5000}
        return {"type": "gemini", "id": id, "model": "flash", "tokens": tokens}

    async def test():
        books, path = Books(), tmp_path / "session-2026-12-27T11-30-11323560.jsonl"
        meter = books.new_room()
        await meter.follow(AgentSettings(cli="gemini"), str(path))
        append(path, answer("a"), answer("a"), answer("b"))
        whole = path.read_bytes()
        path.write_bytes(whole[:-9])
        await meter.read()
        path.write_bytes(whole)
        await meter.read()
        path.unlink()
        append(path, answer("a"), answer("b"))
        await meter.read()
        each = Tokens(input=41, cache_read=60, output=5020)
        found = [(call.id, call.model, call.tokens) for call in books.calls]
        assert found == [("a", "flash", each), ("b", "flash", each)]

    asyncio.run(test())


@pytest.mark.parametrize("lists_requests", [True, False])
def test_codex_is_charged_for_its_own_rollouts_only(tmp_path, lists_requests):
    def request(number):
        usage = {"input_tokens": 100, "output_tokens": 20}
        listed = {"response_id": f"r{number}", "usage": usage}
        total = {"total_token_usage": {key: n * number for key, n in usage.items()}}
        lines = [{"type": "token_usage_record", "payload": listed}] if lists_requests else []
        return [*lines, {"type": "event_msg", "payload": {"type": "token_count", "info": total}}]

    async def test():
        books, path = Books(), tmp_path / f"2026/12/31/rollout-1-{SESSION}.jsonl"
        append(path, *request(1), age=60)
        meter = books.new_room()
        await meter.follow(AgentSettings(cli="codex"), str(path))
        append(path, *request(2))
        for number, session in ((3, SESSION), (4, "another agent's")):
            start = {"type": "session_meta", "payload": {"session_id": session}}
            append(tmp_path / f"2027/01/01/rollout-{number}.jsonl", start, *request(number))
        await meter.close()
        assert books.tokens.total == (240 if lists_requests else 120)

    asyncio.run(test())


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ("API Error: Request rejected (429) · scripted failure", "rate"),
        ("Server is temporarily limiting requests (not your usage limit)", "rate"),
        ("exceeded retry limit, last status: 429 Too Many Requests", "rate"),
        ("[API Error: 429 Resource has been exhausted (e.g. check quota).]", "rate"),
        ("You've hit your limit · resets 3pm (Asia/Tokyo)", "usage"),
        ("Credit balance is too low", "usage"),
        ("Quota exceeded. Check your plan and billing details.", "usage"),
        ("[API Error: 429 You have exhausted your daily quota on this model.]", "usage"),
        ("API Error: 529 overloaded", None),
    ],
)
def test_a_rate_limit_is_told_from_a_usage_limit(error, kind):
    assert (is_rate_limit(error), is_out_of_usage(error)) == (kind == "rate", kind == "usage")


def test_the_pause_after_a_rate_limit_doubles_while_it_goes_on(monkeypatch):
    clock = mock.Mock(time=time.time)
    monkeypatch.setattr(limits, "time", clock)
    limit, pauses, now = Limit(mock.Mock()), [], 1000
    for quiet in (0, 1, 1, 1, 1, 1, 1, 600):
        now += quiet
        clock.monotonic.return_value = now
        assert limit.apply_to(AgentStatus("idle")).obstacle is None
        limit.refused("429 Too Many Requests")
        pauses.append(limit.apply_to(AgentStatus("idle")).recheck_after)
        now += pauses[-1]
    assert pauses == [5, 10, 20, 40, 80, 120, 120, 5]
