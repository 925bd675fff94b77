"""The gate applies the rules to a call, and asks the operator about the rest."""

import asyncio

import pytest
from msgspec.structs import replace

from control_room.agents.sandbox.confinement import Confinement
from control_room.agents.sandbox.limits import Limits
from control_room.base.errors import RoomError
from control_room.config.permissions import Permissions
from control_room.model import Decision
from control_room.permissions.gate import Gate
from tests.support.parts import parts

pytestmark = pytest.mark.anyio
ALLOW = Decision(behavior="allow", by="operator", surface="ui")
FILE = """
agents: {Bob: {cli: claude}, Ann: {cli: claude}}
permissions:
  allow: ["Bash(git *)", AskUserQuestion]
  ask: ["Bash(git push *)"]
  deny: ["Bash(git push --force *)", "Edit(**)"]
"""


@pytest.fixture
async def room(tmp_path):
    async with parts(tmp_path, FILE) as room:
        room.gate = Gate(
            room.requests, room.roster, room.store, room.events, room.settings, room.paths
        )
        await room.gate.open()
        yield room


def run(room, command, agent="Bob", **more):
    return asyncio.create_task(room.gate.ask(agent, "Bash", {"command": command}, "", **more))


async def test_deny_beats_ask_and_ask_beats_allow(room):
    assert (await run(room, "git status")).rule == "Bash(git *)"
    assert (await run(room, "git push --force origin")).behavior == "deny"
    asking = run(room, "git push origin")
    request = await room.next_request()
    assert "Bash(git push *)" in request.why
    await room.requests.decide(request.id, ALLOW)
    assert await asking == ALLOW
    assert [entry.by for entry in await room.store.audit(0, [], None)] == [
        "rule",
        "rule",
        "operator",
    ]


async def test_only_an_agents_own_outbox_is_past_the_rules(room):
    def write(agent, outbox):
        return room.gate.ask(agent, "Write", {"file_path": f"{room.paths.outbox(outbox)}/m"}, "")

    assert (await write("Bob", "Bob")).behavior == "allow"
    assert (await write("Bob", "Ann")).behavior == "deny"


async def test_no_rule_answers_a_question_or_allows_a_preview(room):
    question = asyncio.create_task(room.gate.ask("Bob", "AskUserQuestion", {"questions": []}, ""))
    preview = run(room, "git status", partial="This is only a preview.")
    assert {(await room.next_request()).tool for _ in range(2)} == {"AskUserQuestion", "Bash"}
    room.gate.withdraw_all("Bob", "Bob has left")
    assert {decision.behavior for decision in (await question, await preview)} == {"withdrawn"}


@pytest.mark.parametrize(
    ("command", "refusal"),
    [
        ("git push origin", "beats any allow rule"),
        ("; ".join(f"step{n}" for n in range(20)), "many parts"),
    ],
    ids=["an ask rule", "no offer"],
)
async def test_a_request_that_no_rule_can_cover_is_marked_and_says_why(room, command, refusal):
    asking = [run(room, command)]
    request = await room.next_request()
    assert request.by_hand
    with pytest.raises(RoomError, match=refusal):
        await room.gate.offers(request)
    asking.append(run(room, "make lint"))
    assert not (await room.next_request()).by_hand
    room.gate.withdraw_all("Bob", "Bob has left")
    await asyncio.gather(*asking)


async def test_always_covers_that_agents_waiting_calls_until_it_is_revoked(room):
    first = run(room, "make lint")
    request = await room.next_request()
    second, anns = run(room, "make test"), run(room, "make test", "Ann")
    await room.next_request(), await room.next_request()
    await room.gate.allow_always(request, ["Bash(make *)"], ALLOW, everyone=False)
    assert [(await call).behavior for call in (first, second)] == ["allow", "allow"]
    assert [waiting.agent for waiting in room.requests.pending()] == ["Ann"]
    await room.gate.revoke("Bash(make *)")
    again = run(room, "make lint")
    assert (await room.next_request()).agent == "Bob"
    for call in (again, anns):
        call.cancel()


async def test_neither_an_edit_nor_a_kept_rule_gets_past_a_stricter_rule(room):
    asking = run(room, "git push origin")
    request = await room.next_request()
    with pytest.raises(RoomError, match="Edit it again"):
        await room.gate.check_edit(request, {"command": "git push --force origin"})
    with pytest.raises(RoomError, match="would not allow"):
        await room.gate.allow_always(request, ["Bash(git push origin)"], ALLOW, everyone=True)
    assert room.requests.is_open(request.id)
    asking.cancel()


async def test_a_confined_agents_file_tools_keep_out_of_hidden_files_and_other_outboxes(room):
    notes = room.paths.root / "my (old) notes"
    bob = room.roster["Bob"]
    bob.confinement = Confinement(Limits((), (), (), (), (notes,), notes, {}, ()))

    async def denial(tool, path):
        match = await room.gate.check_rules(bob, tool, {"file_path": str(path)}, "")
        return match and match.reason

    assert "old" in await denial("Read", notes / "today")
    assert await denial("Read", room.paths.root / "README") is None
    assert await denial("Write", room.paths.outbox("Bob") / "m") is None
    room.settings.replace(replace(room.settings.value, permissions=Permissions()))
    assert await denial("Write", room.paths.root / "README") is None
    for path in (room.paths.outbox("Ann") / "m", room.paths.location_record):
        assert ".agent-relay" in await denial("Write", path)
