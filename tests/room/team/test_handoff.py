"""Moving an agent to another CLI."""

import sys

import pytest

from control_room.config.handoff import can_run_on, left_behind, on_cli
from control_room.config.settings import AgentSettings
from control_room.model import FileChange, Turn
from control_room.room.team.handoff_brief import WorkSoFar, brief
from tests.agents.scripts import rule, write
from tests.support.clis import need, saw, turns, use_claude, use_codex
from tests.support.repository import repository
from tests.support.site import LINUX, SUPPORT, bot


def test_only_what_the_old_cli_took_is_left_behind():
    own = AgentSettings(cli="claude", model="opus", args=("-x",), role="Build.", sandbox=True)
    moved = on_cli(own, "Codex")
    assert moved == AgentSettings(cli="codex", role="Build.", sandbox=True)
    assert left_behind(own, moved) == ["args", "model"]
    assert on_cli(own, "claude") == own


def test_an_acp_agent_moves_into_a_pane_unless_it_has_a_setting_for_headless_agents():
    own = AgentSettings(cli="acp", command="gemini --acp")
    assert can_run_on(own, "qwen")
    assert on_cli(own, "qwen") == AgentSettings(cli="qwen", cwd=".")
    threaded = AgentSettings(cli="acp", command="gemini --acp", mode="multi-threaded")
    assert not can_run_on(threaded, "qwen")
    assert on_cli(threaded, "claude").headless
    assert on_cli(AgentSettings(cli="codex", headless=True), "claude").headless


def test_a_brief_of_much_work_is_short_and_quotes_only_what_may_be_read():
    files = [FileChange(".env", 1, 0, "+KEY=hidden")]
    files += [FileChange(f"f{n}", 1, 0, f"+line {n}\n" * 100) for n in range(500)]
    turn = Turn(id="1", agent="A", input="x" * 10**6, output="y" * 10**6 + "\nNext: tax", started=0)
    readable = {file.path for file in files[1:]}
    text = brief("A", "claude", WorkSoFar("Cart", None, [], [turn] * 4, files, readable, "room/A"))
    assert len(text) < 25_000
    assert "hidden" not in text
    for part in ("> Cart", "> Next: tax", "> +line 0", "- .env +1 -0", "and 461 more"):
        assert part in text


def test_a_handoff_outlasts_a_reload_and_a_crash_until_the_file_names_another_cli(site):
    profiles = {"other": {"command": [sys.executable, str(SUPPORT / "bot.py"), "--osc"]}}
    team = {"A": bot("--osc", args=["--own"], task="Build the cart.")}
    site.up(team, profiles=profiles)
    site.until(lambda: site.heard("A"))
    assert "A stays on generic. codx is not" in site.run("handoff", "A", "codx", status=1).stderr
    assert site.json("handoff", "a", "other")["dropped"] == ["command", "args"]
    site.until(lambda: "> Build the cart." in site.heard("A")[-1])
    team["A"]["args"].append("--more")
    site.write(team, profiles=profiles)
    assert site.json("reload", "--accept")["restarted"] == []
    assert "A was handed off to other, so its args" in site.warnings()
    site.kill_room()
    site.run("up", "-d")
    assert site.agent("A")["cli"] == "other"
    assert len(site.messages(thread="handoff")) == 1
    site.call("handoff", agent="A", cli="generic")
    site.until(lambda: site.running("--own"))
    site.call("handoff", agent="A", cli="other")
    site.write({"A": {"cli": "cat"}}, profiles=profiles)
    site.run("reload", "--accept")
    assert site.agent("A")["cli"] == "cat"


@pytest.mark.skipif(not LINUX, reason="the sandbox is set up for Linux")
def test_codex_takes_over_from_claude_code_at_its_usage_limit(site):
    need("bwrap")
    need("socat")
    repository(site)
    (site.project / "private.txt").write_text("not-for-models\n")
    refusal = {
        "type": "error",
        "error": {"type": "billing_error", "message": "Credit balance is too low"},
    }
    edit = write("claude", site.project / "cart.py", "total = 41\n")
    use_claude(site, [rule("Sum the prices", edit, {"error": 400, "body": refusal})])
    codex = use_codex(site, [rule("You take over as Dev", {"text": "Taken over."})])
    rules = {"allow": ["Edit(**)"], "deny": ["Read(private.txt)"]}
    site.up({"Dev": {"cli": "claude", "model": "haiku"}}, sandbox=True, permissions=rules)
    site.run("task", "add", "Cart", "--body", "Sum the prices.", "--for", "Dev")
    (item,) = site.until(lambda: [i for i in site.call("inbox") if "usage limit" in i["title"]], 90)
    site.call("send", to="Dev", text="Mind the tax.")
    assert "in a sandbox, and would leave it" in site.run("handoff", "Dev", "cat", status=1).stderr
    assert "handoff-gemini" not in str(item["actions"])

    assert "claude: model." in site.run("inbox", "do", item["id"], "handoff-codex").stdout
    site.until(lambda: ("ok", "Taken over.") in turns(site, "Dev"), 90)
    site.until(lambda: saw(codex, "Mind the tax."))
    for part in ("#1 Cart", "+total = 41", "Credit balance", "commands run in a sandbox"):
        assert saw(codex, part), part
    assert not saw(codex, "not-for-models")
    assert not saw(codex, "haiku")
    assert [(t["owner"], t["status"]) for t in site.json("task", "list")] == [("Dev", "doing")]
    assert "usage limit" not in site.warnings() + str(site.call("inbox"))
