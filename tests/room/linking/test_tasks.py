"""Tasks for the agents of a linked room, on real boards and databases, with no process."""

import pytest

from control_room.base.errors import RoomError
from control_room.model import OPERATOR, SYSTEM
from control_room.room.board import decisions
from control_room.room.linking.mail.frames import TaskReport
from tests.room.linking.pair import claims, paired, until

pytestmark = pytest.mark.anyio


async def test_a_task_is_given_once_and_its_result_frees_tasks_in_both_rooms(tmp_path):
    async with paired(tmp_path) as pair:
        shop, gpu = pair.shop, pair.gpu
        with pytest.raises(RoomError, match="has not been up yet"):
            await shop.board.add("Lead", "Train", "", "Dev@gpu", ())
        await pair.connected()
        with pytest.raises(RoomError, match="Did you mean Dev@gpu"):
            await shop.board.add("Lead", "Train", "", "Deb@gpu", ())
        with pytest.raises(RoomError, match="but no task"):
            await gpu.board.add("Dev", "Train", "", "Lead@shop", ())
        await gpu.board.add(OPERATOR, "Its own", "", None, ())
        await pair.cut()
        await shop.board.add("Lead", "Train", "On the new data.", "dev@gpu", ())
        await shop.board.add("Lead", "Measure", "", "Ann@gpu", ["1"])
        await shop.board.add("Lead", "Publish", "", "Bob", ["2"])
        pair.connect(gpu=2)  # The task gets there, and no report comes back.
        await gpu.task("2", "ready")
        await pair.cut()
        pair.connect()
        await shop.reason(shop.mail("Dev@gpu")[0], "Dev is not connected")
        brief = await gpu.gets("Dev")
        assert brief.sender == "Lead@shop"
        assert brief.body.startswith("Task #2 Train\n\nOn the new data.\n\nWhen it is finished")
        await shop.task("1", "doing")

        await pair.cut()
        await gpu.board.finish("Dev", "2", "Loss 0.1")
        pair.connect()
        assert "done by Dev@gpu.\nResult:\n> Loss 0.1" in (await gpu.gets("Ann")).body
        await gpu.board.finish("Ann", "3", "Fast")
        assert "> Fast" in (await shop.gets("Bob", "Task #3 Publish")).body
        assert [m.sender for m in shop.mail("Lead")] == ["Dev@gpu", "Ann@gpu"]
        assert len(gpu.graph.all()) == 3 and not gpu.relay.waiting()


async def test_a_task_is_blocked_resumed_edited_and_taken_back_across_the_link(tmp_path):
    async with paired(tmp_path) as pair:
        shop, gpu = pair.shop, pair.gpu
        await pair.connected()
        await shop.board.add(OPERATOR, "Train", "", "Dev@gpu", ())
        await gpu.gets("Dev")
        await gpu.board.block("Dev", "1", "No data")
        assert (await shop.task("1", "blocked", "blocked")).reason == "No data"

        await pair.cut()
        await shop.board.resume("1")
        pair.connect()
        await gpu.gets("Dev", "Task #1 Train")
        await shop.task("1", "doing")
        await gpu.board.change(
            SYSTEM, lambda change: decisions.owner_idle(change, gpu.graph["1"], interrupted=True)
        )
        await shop.task("1", "doing", "idle")
        await gpu.board.change(SYSTEM, lambda c: decisions.owner_working(c, gpu.graph["1"]))
        await shop.task("1", "doing")

        await shop.board.edit(OPERATOR, "1", None, "Twice.", None)
        await gpu.gets("Dev", "Your task has changed. Task #1 Train\n\nTwice.")
        await shop.task("1", "doing")

        await pair.cut()
        await shop.board.assign(OPERATOR, "1", "Ann@gpu")
        pair.connect()
        await gpu.gets("Dev", "Stop working on it")
        await gpu.gets("Ann", "Task #2 Train")
        await gpu.board.drop(OPERATOR, "2")
        assert "gpu has dropped it" in (await shop.task("1", "blocked", "blocked")).reason
        assert not gpu.mail("Dev") and not gpu.graph.count_open()


async def test_a_task_that_was_done_during_a_cut_is_not_done_again(tmp_path):
    async with paired(tmp_path) as pair:
        shop, gpu = pair.shop, pair.gpu
        await pair.connected()
        await shop.board.add(OPERATOR, "Train", "", "Dev@gpu", ())
        await gpu.gets("Dev")
        await gpu.board.block("Dev", "1", "No data")
        await shop.task("1", "blocked", "blocked")
        await pair.cut()
        await shop.board.resume("1")
        await gpu.board.finish("Dev", "1", "Found some")
        pair.connect()
        assert (await shop.task("1", "done")).result == "Found some"
        assert len(gpu.graph.all()) == 1


async def test_a_task_waits_for_review_and_a_room_reports_only_on_its_own(tmp_path):
    async with paired(tmp_path, shop='relay: {review: ["Lead -> *@gpu"]}') as pair:
        shop, gpu = pair.shop, pair.gpu
        await pair.connected()
        local = await shop.board.add("Lead", "Here", "", "Bob", ())
        await claims(shop, TaskReport(handover=local.message, status="done"))
        assert shop.graph["1"].is_open

        task = await shop.board.add("Lead", "Train", "Long.", "Dev@gpu", ())
        await shop.steering.edit(task.message, "Train\n\nBriefly.")
        assert not gpu.graph.all()
        await shop.steering.let_pass(task.message)
        (brief,) = await until(lambda: gpu.mail("Dev"))
        assert "Briefly." in brief.body
        await gpu.steering.drop(brief.id)
        await gpu.board.change(SYSTEM, lambda change: None)
        assert "did not reach Dev@gpu" in (await shop.task("2", "blocked", "blocked")).reason
        await gpu.task("1", "dropped")


async def test_a_far_owners_notes_about_one_task_do_not_pile_up(tmp_path):
    async with paired(tmp_path) as pair:
        shop = pair.shop
        await pair.connected()
        await shop.board.add("Lead", "Train", "", "Dev@gpu", ())
        await pair.gpu.gets("Dev")
        handover = (await shop.task("1", "doing")).handover
        for text in "abc":
            await claims(shop, TaskReport(handover=handover, status="blocked", text=text))
        assert [m.body for m in shop.mail("Lead")] == ["Task #1 Train is blocked: c"]
