"""What Qwen Code and Copilot CLI both do, beyond the scenarios of the conformance suite."""

import shutil

import pytest

from tests.agents.scripts import ended, rule, turn_for
from tests.conformance.rows import ROWS
from tests.support.clis import saw

pytestmark = [pytest.mark.conformance, pytest.mark.parametrize("cli", ["qwen", "copilot"])]


def test_mail_joins_a_turn_and_a_reply_can_send(site, cli):
    wait = "touch began; until test -e go; do sleep 0.1; done"
    script = [rule("work", ROWS[cli].shell(wait), {"text": "->relay:operator all done"})]
    model = ROWS[cli].use(site, script)
    site.up({"Bob": {"cli": cli, "deliver": "mid-turn", "inline": True}})
    site.call("send", to="Bob", text="work")
    site.call("approve", id=site.until(lambda: site.call("pending"), 60)[0]["id"])
    site.until((site.project / "began").exists)
    id = site.call("send", to="Bob", text="one more thing")["id"]
    site.wait_message(id=id, status="delivering")
    (site.project / "go").touch()
    assert ended(site, 0) == ("ok", "->relay:operator all done")
    assert saw(model, "one more thing")
    assert site.wait_message(id=id, status="delivered")["attempts"] == 1
    site.wait_message(to="operator", body="all done")


def test_a_lost_conversation_starts_afresh(site, cli):
    ROWS[cli].use(site, [])
    site.up({"Bob": {"cli": cli}})
    turn_for(site, "hello")
    site.run("down")
    shutil.rmtree(site.home / (".qwen/projects" if cli == "qwen" else ".copilot/session-state"))
    site.run("up", "-d")
    site.until(lambda: "could not be resumed" in site.warnings(), 60)
    assert turn_for(site, "again") == ("ok", "OK")


def test_with_hooks_off_the_room_warns_and_mail_goes_in_once(site, cli):
    ROWS[cli].use(site, [rule("hello", {"text": "Hi.", "delay": 1})])
    folder = site.project / (".qwen" if cli == "qwen" else ".github/copilot")
    folder.mkdir(parents=True)
    (folder / "settings.json").write_text('{"disableAllHooks": true}')
    site.up({"Bob": {"cli": cli}})
    site.until(lambda: site.agent("Bob")["state"] == "idle", 90)
    assert turn_for(site, "hello")[0] == "ok"
    assert site.wait_message(status="delivered")["attempts"] == 1
    assert "hooks are not arriving" in site.warnings()
