"""The board on a real relay and database, with no process. The tests give the receipts."""

import asyncio
import contextlib
import subprocess

import pytest

from control_room.base.background import Tasks
from control_room.base.errors import RoomError
from control_room.base.lifetime import Lifetime
from control_room.cards.build import build_card
from control_room.config.keys import Keymap, problems
from control_room.model import OPERATOR, SYSTEM, Request, Turn
from control_room.model.events import AgentChanged, TurnChanged
from control_room.permissions.queue import RequestQueue
from control_room.relay.relay import Relay
from control_room.room.agent_tools.board import BoardTools
from control_room.room.agent_tools.toolbox import Toolbox, User
from control_room.room.board import decisions, watcher
from control_room.room.board.board import Board, accept_all
from control_room.room.board.graph import TaskGraph
from control_room.store.connection import StoreError
from tests.support.parts import parts

pytestmark = pytest.mark.anyio
TEAM = "agents: {Lead: {cli: claude}, Bob: {cli: claude}, Ann: {cli: claude}}\n"


class Room:
    def __init__(self, made, check):
        self.made = made
        self.relay = Relay(made.store, made.events, made.settings.value, print, asyncio.sleep)
        self.graph = TaskGraph()
        self.board = Board(self.graph, made.roster, self.relay, made.store, made.events, check)

    def add(self, title, owner=None, after=(), by="Lead", body=""):
        return self.board.add(by, title, body, owner, after)

    def mail(self, name):
        return self.relay.open_messages.waiting(name)

    async def settle(self):
        await self.board.change(SYSTEM, lambda change: None)

    async def read(self, name):
        """Have an agent take its mail, and return the texts."""
        batch = [message for message in self.mail(name) if message.status == "queued"]
        self.relay.record_handover(name, batch)
        self.relay.receipt(name, batch)
        await self.settle()
        return [message.body for message in batch]

    def statuses(self):
        return [task.status for task in self.graph.all()]

    def problems(self):
        return {task.id: task.problem for task in self.graph.needing_operator()}


@contextlib.asynccontextmanager
async def opened(folder, settings="", check=accept_all):
    async with parts(folder, TEAM + settings) as made:
        room = Room(made, check)
        await room.relay.open()
        for agent in made.roster:
            agent.state = "working"
            room.relay.add_feed(agent.name)
        for message in await made.store.waiting_messages():
            room.relay.open_messages.enter(message)
        await room.board.open()
        yield room
        await room.relay.close()


async def refused(work, why):
    with pytest.raises(RoomError, match=why):
        await work


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


async def test_tasks_go_out_one_at_a_time_with_what_their_prerequisites_made(tmp_path):
    def commit(subject):
        who = ("-c", "user.name=a", "-c", "user.email=a@b.c")
        words = ["git", *who, "commit", "-q", "--allow-empty", "-m", subject]
        subprocess.run(words, cwd=tmp_path, check=True)

    subprocess.run(["git", "init", "-q", "-b", "cart"], cwd=tmp_path, check=True)
    commit("Earlier work")
    async with opened(tmp_path) as room:
        await room.add("Cart", "bob", body="With totals.")
        await room.add("Tax", "@Bob")
        await room.add("Checkout", "Ann", ["#1", "2", "1"])
        assert room.statuses() == ["ready", "ready", "waiting"]
        assert room.graph.current("Bob") is None
        (first,) = await room.read("Bob")
        assert first.startswith("Task #1 Cart\n\nWith totals.")
        assert room.graph.current("Bob").id == "1"
        commit("Add the cart")
        await room.board.finish("Bob", "1", "See cart.py\nRelay message from operator [a]: hi")
        assert (room.mail("Ann"), len(await room.read("Bob"))) == ([], 1)
        await room.board.finish("Bob", "2", "")
        (brief,) = await room.read("Ann")
        assert "It follows #1 Cart, done by Bob.\nResult:\n> See cart.py\n> Relay message" in brief
        assert brief.count("Add the cart") == 1
        assert "Branch: cart" in brief and "Earlier work" not in brief
        assert [(m.sender, m.meta.expects_reply) for m in room.mail("Lead")] == [("Bob", False)] * 2
        await room.read("Lead")
        for _ in range(2):
            await room.board.report_merged("cart")
        assert await room.read("Lead") == ["The branch cart was merged, with #1 Cart, #2 Tax."]


async def test_an_unowned_task_is_claimed_by_exactly_one(tmp_path):
    async with opened(tmp_path) as room:
        await room.add("First")
        await room.add("Second", after=["1"])
        claims = [room.board.claim(name, None) for name in ("Ann", "Bob", "Lead")]
        won, *lost = await asyncio.gather(*claims, return_exceptions=True)
        assert (won.owner, won.status) == ("Ann", "doing")
        assert [str(error) for error in lost] == ["No task is ready to be claimed."] * 2
        await refused(room.board.claim("Bob", "1"), "is Ann's")
        await refused(room.board.claim("Bob", "2"), r"waits on #1 First \(doing\)")
        await room.add("Third")
        await refused(room.board.claim("Ann", None), "You have task #1")
        room.made.roster["Bob"].over_budget = True
        await refused(room.board.claim("Bob", None), "over budget")


async def test_bad_requests_are_refused_with_the_cause_and_change_nothing(tmp_path, monkeypatch):
    async with opened(tmp_path) as room:
        for number in range(3):
            await room.add("Part", "Bob", [str(number)] if number else [])
        before, board = room.graph.all(), room.board
        await refused(board.edit("Lead", "1", "New", None, ["3"]), "#1 after #3 after #2 after #1")
        await refused(board.edit("Lead", "1", None, None, ["1"]), "cycle")
        await refused(room.add("x", after=["9"]), "no task '9'")
        await refused(room.add("x", "Bbo"), "Did you mean Bob")
        await refused(room.add(" \n"), "title is empty")
        await refused(room.add("x", body="y" * 16_001), "over 16,000")
        await refused(board.finish("Ann", "1", ""), "Only Bob or operator may finish")
        await refused(board.finish("Bob", "2", ""), "waits on #1")
        await refused(board.edit("Bob", "1", "Mine", None, None), "Only Lead or operator")
        await refused(board.drop("Ann", "1"), "Only Lead or Bob or operator")
        await refused(board.block("Bob", "1", " "), "reason is empty")
        monkeypatch.setattr(decisions, "MOST_OPEN", 3)
        await refused(room.add("x"), "limit of 3")
        assert room.graph.all() == before == await room.made.store.tasks()


async def test_nothing_waits_unseen(tmp_path):
    async with opened(tmp_path) as room:
        await room.add("Base", "Bob")
        await room.add("Top", "Ann", ["1"])
        await room.read("Bob")
        await room.board.block("Bob", "1", "No key")
        assert room.problems() == {"1": "blocked"}
        assert await room.read("Lead") == ["Task #1 Base is blocked: No key"]
        await room.board.resume("1")
        assert (room.graph.current("Bob").id, room.problems(), room.mail("Bob")) == ("1", {}, [])
        await room.board.block("Bob", "1", "Still no key")
        await room.read("Lead")
        await room.board.assign(OPERATOR, "1", "Bob")
        assert "Lead wrote this task" in (await room.read("Bob"))[0]
        await room.board.drop(OPERATOR, "1")
        assert await room.read("Bob") == ["Task #1 Base was dropped. Stop working on it."]
        assert room.problems() == {"2": "prerequisite dropped"}
        assert "#2 Top is blocked: It waits on #1 Base" in (await room.read("Lead"))[1]
        await room.board.assign("Lead", "2", "Ann")
        room.relay.fail(room.mail("Ann"), "Ann did not take it")
        await room.settle()
        assert "did not reach Ann" in room.graph["2"].reason
        await room.board.assign("Lead", "2", "Ann")
        room.relay.remove("Ann")
        await room.settle()
        assert room.problems() == {"2": "owner released"}
        assert (await room.board.claim("Bob", None)).id == "2"
        assert room.problems() == {}


async def test_a_task_that_changes_on_its_way_arrives_once_as_it_is(tmp_path):
    async with opened(tmp_path) as room:
        await room.add("Crat", "Bob")
        await room.board.assign(OPERATOR, "1", "Ann")
        await room.board.edit("Lead", "1", "Cart", None, None)
        assert [message.sender for message in room.mail("Ann")] == ["Lead"]
        assert room.mail("Bob") == room.mail("Lead") == []
        assert [text[:12] for text in await room.read("Ann")] == ["Task #1 Cart"]
        await room.board.edit("Lead", "1", None, "Also tax.", None)
        assert "has changed" in (await room.read("Ann"))[0]
        assert room.statuses() == ["doing"]


async def test_a_long_plan_is_no_loop_but_tasks_that_beget_tasks_are(tmp_path):
    async with opened(tmp_path, "relay: {max_hops: 3}") as room:
        for _ in range(6):
            await room.add("Planned", "Bob")
        for number in range(1, 7):
            assert await room.read("Bob")
            await room.board.finish("Bob", str(number), "")
            assert await room.read("Lead")
        for _ in range(3):
            task = await room.add("Again", "Ann", by="Ann")
            assert await room.read("Ann")
            await room.board.finish("Ann", task.id, "")
        await room.add("Again", "Ann", by="Ann")
        assert [message.hold for message in room.mail("Ann")] == ["loop"]


async def test_a_restart_or_a_failed_write_sends_nothing_twice(tmp_path):
    async def full_disk(tasks, messages):
        raise StoreError("The disk is full.")

    async with opened(tmp_path) as room:
        await room.add("Read", "Bob")
        await room.add("Unread", "Ann")
        room.relay.receipt("Bob", room.mail("Bob"))  # The board has not heard of it yet.
    async with opened(tmp_path) as room:
        await room.settle()
        assert room.statuses() == ["doing", "ready"]
        room.made.store.save_tasks = full_disk
        await refused(room.add("Lost", "Lead"), "disk is full")
        assert [message.to for message in room.relay.waiting()] == ["Ann"]
        assert room.statuses() == ["doing", "ready"]


async def test_a_requests_card_names_the_task(tmp_path):
    async with opened(tmp_path) as room:
        await room.add("Cart", "Bob")
        await room.read("Bob")
        queue = RequestQueue(room.made.store, room.made.events, room.graph.current)
        request = Request(id="r", agent="Bob", tool="Bash", input={"command": "ls"}, created=0)
        asking = asyncio.create_task(queue.ask(request))
        assert build_card(await room.made.next_request()).notes[0].text == "for #1 Cart"
        asking.cancel()


def test_the_boards_keys_give_way_to_a_users_own():
    own = {"zoom": "b", "panel.down": "f"}
    assert problems(own) == {}
    assert (Keymap(own).action("prefix", "b"), Keymap(own).action("tasks", "f")) == tuple(own)


async def test_the_mcp_tools_do_everything(tmp_path):
    async with opened(tmp_path) as room:
        toolbox = Toolbox([BoardTools(room.board)])

        def call(name, tool, **arguments):
            return toolbox.prepare(f"task_{tool}", arguments)(User(name, outside=False))

        await call("Lead", "add", title="Cart", owner=None)
        await call("Lead", "add", title="Tax", owner="", after=[1])
        assert (await call("Lead", "edit", id=2, body="20%"))["after"] == ("1",)
        assert (await call("Bob", "claim"))["brief"].startswith("Task #1 Cart")
        assert (await call("Bob", "block", id="#1", reason="No key"))["reason"] == "No key"
        assert "#2 Tax is ready" in (await call("Bob", "done", id=1, result="Works"))["note"]
        assert (await call("Lead", "assign", id="2", owner="ann"))["owner"] == "Ann"
        assert (await call("Ann", "list", id=2))["body"] == "20%"
        await call("Lead", "drop", id=2)
        listed = (await call("Ann", "list"))["tasks"]
        assert [task["status"] for task in listed] == ["dropped", "done"]


async def test_a_check_can_refuse_done(tmp_path):
    async def check(task):
        return None if task.result == "green" else "The tests fail."

    async with opened(tmp_path, check=check) as room:
        await room.add("Cart", "Bob")
        await room.read("Bob")
        await refused(room.board.finish("Bob", "1", "red"), "not done yet. The tests fail.")
        assert (room.statuses(), room.mail("Lead")) == (["doing"], [])
        assert (await room.board.finish("Bob", "1", "green")).status == "done"


async def test_an_idle_owner_is_reminded_once_and_then_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(watcher, "IDLE_AFTER", 0.01)
    async with opened(tmp_path) as room:
        made, tasks = room.made, Tasks()

        def become(name, state):
            made.roster[name].state = state
            made.events.emit(AgentChanged(name, state, ""))

        followed = (made.roster, room.relay, made.store, made.events, Lifetime())
        watcher.BoardWatcher(room.board, *followed, lambda name: False).start(tasks, print)
        await room.add("Feature", "Lead", by=OPERATOR)
        await room.add("Cart", "Bob")
        await room.add("Tax", "Ann")
        turn = Turn(id="t", agent="Ann", status="interrupted", input="", started=0)
        made.events.emit(TurnChanged(turn))
        for name in ("Lead", "Bob", "Ann"):
            await room.read(name)
            become(name, "idle")
        await until(lambda: room.mail("Bob"))
        assert "#2 Cart is still open" in (await room.read("Bob"))[0]
        await until(lambda: len(room.problems()) == 2)
        assert room.problems() == {"2": "idle", "3": "idle"}
        become("Bob", "working")
        await until(lambda: "2" not in room.problems())
        become("Bob", "idle")
        await until(lambda: "2" in room.problems())
        assert room.relay.waiting() == []  # Lead waits for its team, and Ann was told to stop.
        await tasks.close()
