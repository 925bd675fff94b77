"""A transport that runs in the room's process. Its first message makes it check the operator."""

import asyncio
import subprocess
import traceback
from pathlib import Path

from control_room.actions.subjects.pausing import Pause
from control_room.base.errors import RoomError
from control_room.git.merging import NotMerged
from control_room.transports import Sent, Transport


class Calling(Transport):
    async def start(self, context):
        self.context = context
        self.checking = None

    async def stop(self):
        pass

    async def reply(self, args):
        self.checking = self.checking or asyncio.create_task(self.check())
        return Sent(())

    async def check(self):
        operator = self.context.operator("ann")
        outcome = operator.state.paths.root / "outcome.log"
        try:
            for check in (room, messages, requests, worktrees, team, access):
                await check(operator)
        except Exception:
            outcome.write_text(traceback.format_exc())
        else:
            outcome.write_text("passed")
            operator.stop()


async def until(condition):
    async with asyncio.timeout(30):
        while not (value := condition()):
            await asyncio.sleep(0.02)
    return value


async def refusal(call):
    try:
        await call()
    except RoomError as error:
        return error
    raise AssertionError("It was not refused.")


async def room(operator):
    assert operator.name == "shop"
    assert list(operator.settings.agents) == [agent.name for agent in operator.agents()] == ["Bot"]
    assert operator.channels() == ["general", "c"]
    assert [status.channel for status in operator.transports()] == ["c"]
    for reader in ("warnings", "notes", "clis", "clients", "neighbours", "loops", "leftovers"):
        assert isinstance(getattr(operator, reader)(), list), reader
    assert operator.awaiting("Bot") == ()
    await operator.set_budget("Bot", "tokens", 12345)
    assert "12345" in repr(operator.accounts()[1])
    assert await operator.continue_loops() == []
    assert await operator.continue_leftovers() is None
    assert await operator.discard_leftovers() is None
    review = await operator.changes()
    assert not any((await operator.reload(review.digest)).values())


async def messages(operator):
    assert "has no say" in str(await refusal(lambda: operator.do(Pause())))
    events = []
    unsubscribe = operator.subscribe(events.append)
    assert await operator.pause("bot") is None
    assert operator.paused() == ("Bot",)
    (held,) = await operator.send("Bot", "first", "plan")
    unsubscribe()
    assert events
    assert (held.status, held.sender, held.thread) == ("held", "operator", "plan")
    assert held.id in [message.id for message in operator.waiting()]
    assert (await operator.edit_message(held.id, "second"))[0].body == "second"
    assert (await operator.drop_message(held.id, "unwanted"))[0].status == "dropped"
    (again,) = await operator.resend_message(held.id)
    assert [m.to for m in await operator.redirect_message(again.id, "#c")] == ["#c"]
    (passed,) = await operator.send("Bot", "third", "plan")
    assert [message.id for message in await operator.pass_message(passed.id)] == [passed.id]
    assert isinstance(await operator.interrupt_all(), list)
    assert "*" in operator.paused()
    await operator.resume()
    assert operator.paused() == ()
    await until(lambda: not operator.waiting())
    assert (await operator.messages(1, thread="plan"))[0].body == "third"
    assert [message.id for message in await operator.search("third")] == [passed.id]
    assert "plan" in [found.thread for found in await operator.conversations()]
    assert "third" in await operator.export("plan")
    assert "third" in (await operator.export_to_file("plan")).read_text()
    assert len(await operator.threads("Bot")) == 1
    assert passed.id in [
        m.id for m in await operator.messages_of((await operator.turns("Bot"))[-1])
    ]


async def requests(operator):
    async def ask(command):
        await operator.send("Bot", f"""!do control-room ask Bash '{{"command": "{command}"}}'""")
        return (await until(operator.pending))[0].id

    assert await operator.approve(await ask("make one"), {"command": "make two"}) is None
    assert await operator.deny(await ask("make three"), "not today") is None
    request = await ask("make four")
    assert ("Bash(make four)",) in await operator.offers(request)
    kept = await operator.approve_always(request, ["Bash(make four)"], everyone=True)
    assert kept == operator.kept_rules() == await operator.revoke("Bash(make four)")
    assert [(rule.rule, rule.agent) for rule in kept] == [("Bash(make four)", None)]
    audit = repr(await operator.audit(search="make", agent="Bot"))
    assert all(words in audit for words in ("make two", "not today", "calling #c: ann"))


async def worktrees(operator):
    (tree,) = operator.worktrees()
    (Path(tree.path) / "app.py").write_text("changed\n")
    assert [change.path for change in await operator.diff("Bot")] == ["app.py"]
    assert operator.shared_files() == {}
    (comment,) = await operator.comment("Bot", "app.py", 1, "Why?", "+changed")
    assert comment.body.startswith("Review comment on app.py:1\n> changed")
    (job,) = await operator.hand_over_merge("Bot", NotMerged("It conflicts.", "Mend it."))
    assert (job.body, job.thread) == ("Mend it.", "review")
    assert await operator.losses("Bot")
    commit = ["git", "commit", "-am", "Change"]
    await asyncio.to_thread(subprocess.run, commit, cwd=tree.path, check=True)
    assert "Merged" in await operator.merge("Bot")


async def team(operator):
    async def cancel():
        operator.cancel_turn("Bot")

    assert "not in a headless turn" in str(await refusal(cancel))
    assert await operator.spawn("Cat", "cat", args=("-u",), channels=("c",)) is None
    assert operator.agents()[1].settings.args == ("-u",)
    assert await operator.restart("Cat", fresh=True) is None
    assert await operator.release("Bot") is None
    assert isinstance(await operator.clean("Bot", force=True), list)
    assert [agent.name for agent in operator.agents()] == ["Cat"]
    assert operator.worktrees() == []


async def access(operator):
    assert "/#sign-in/" in await operator.web_link()
    assert await operator.browsers() == await operator.sign_out() == []
    assert operator.pairings.people() == []
    assert "Nobody waits" in str(await refusal(lambda: operator.pairings.accept("1")))
    assert "nobody's id" in str(await refusal(lambda: operator.pairings.revoke("1")))
