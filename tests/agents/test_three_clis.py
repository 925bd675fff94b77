"""One room with the real Claude Code, Codex and Gemini CLI, each against its scripted model.

Each works in a worktree, so this also shows that outboxes, path rules and commits work there.
"""

import json
import re
import tomllib
from functools import partial
from itertools import pairwise

import psutil
import pytest

from control_room.base.paths import RoomPaths
from control_room.ui.answer_guard import SETTLE
from tests.agents.scripts import (
    SHELL,
    USE,
    common,
    finish,
    request_of,
    room_tool,
    rule,
    shell,
    write,
)
from tests.mcp.clients import has_sdk, servers
from tests.support.clis import saw, slow, turns, use_gemini
from tests.support.repository import git, repository
from tests.support.site import LINUX

DENIED = ["mcp__control-room__who", "mcp__control_room__who"]
QUESTION = "Should prices include tax?"


def script(site, cli, folder, passes_to):
    passed = write(cli, site.outbox(cli) / "m1", f"TO: {passes_to}\n\nround: $1 {cli}")
    # Codex's model reads of the edit in the tool's result, and Gemini's in a new prompt.
    redo = [shell(cli, "touch codex.edited")] * (cli == "codex")
    ask = room_tool(cli, "send", to="operator", text="which colour?", **{"await": "1m"})
    tools = ask, room_tool(cli, "inbox"), room_tool(cli, "who")
    plan = [
        room_tool(cli, "task_add", title="Cart", owner="codex"),
        room_tool(cli, "task_add", title="Tax", owner="gemini", after=["1"]),
        room_tool(cli, "task_add", title="Checkout", owner="codex", after=["1", "2"]),
    ]
    finished = room_tool(cli, "task_done", id="$1", result=f"part $1 by {cli}")
    return [
        rule(r"\]: plan", *plan, {"text": "Planned."}),
        rule(r"control-room task done 2", {"text": f"I have read the cart.\n\n{QUESTION}"}),
        rule(r"\]: Yes, include it in #(\d)", finished, {"text": "Tax is included."}),
        rule(r"control-room task done (\d)", finished, {"text": "Finished."}),
        rule(r"Task #\d \w+ is done", {"text": "Noted."}),
        rule(r"sender\): ask", *tools, {"text": "Asked."}),
        rule(
            r"\]: round: (.*\S)", write(cli, folder / "notes", cli), passed, {"text": "Passed on."}
        ),
        rule(r"\]: draft", shell(cli, f"touch {cli}.original"), *redo, {"text": "Redone."}),
        rule(r"\]: sign off", {"text": f"Done.\n->relay:operator <<<\n__{cli}__\nis done>>>"}),
        *common(cli),
    ]


def users_settings(site):
    codex = tomllib.loads((site.home / ".codex/config.toml").read_text())
    codex.pop("tui", None)  # Codex writes notes to itself there, outside a room too.
    return codex, {path: path.read_bytes() for path in site.home.glob(".*/settings.json")}


@pytest.mark.parametrize("clis", ["claude codex", slow("claude codex gemini")])
def test_a_team_of_different_clis_works_together(site, monkeypatch, clis):
    clis = clis.split()
    repository(site)
    for name in ("XDG_STATE_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(site.home))
    folders = {cli: RoomPaths(site.project / "agents.yaml").worktree(cli) for cli in clis}
    uses = USE | {"gemini": partial(use_gemini, linked=False)}
    models = {
        cli: uses[cli](site, script(site, cli, folders[cli], passes_to))
        for cli, passes_to in pairwise([*clis, "operator"])
    }
    if "gemini" in clis:
        trusted = {str(folders["gemini"]): "TRUST_FOLDER", str(site.project): "TRUST_FOLDER"}
        (site.home / ".gemini/trustedFolders.json").write_text(json.dumps(trusted))
        assert "writes under" in site.run("link", "gemini", "--yes").stdout
    (site.home / ".claude").mkdir()
    (site.home / ".claude/settings.json").write_text('{"cleanupPeriodDays": 9}')
    before = users_settings(site)
    team = {cli: {"cli": cli, "inline": True, "worktree": True} for cli in clis}
    team["codex"]["permission_mode"] = "read-only"  # So that it asks about its outbox too.
    site.up(team, permissions={"allow": ["Edit(**)"], "deny": DENIED})

    site.call("send", to="claude", text="round: go")
    assert site.until(lambda: site.messages(to="operator"), 90)[0]["body"] == (
        f"round: go {' '.join(clis)}"
    )
    for cli in clis:
        finish(site, cli, "Passed on.")
        assert saw(models[cli], f"You are {cli}, one of a team")

    saving = "git add notes && git commit -qm Notes && touch {}.approved"
    for cli in clis:
        site.call("send", to=cli, text=f"run {saving.format(cli)}")
    for cli in clis:
        request = request_of(site, cli)
        assert (request["tool"], request["input"]["command"]) == (
            SHELL[cli],
            saving.format(cli),
        )
        assert not (folders[cli] / f"{cli}.approved").exists()
        site.call("approve", id=request["id"])
        site.call("send", to=cli, text="draft")
    for cli in clis:
        edited = {"command": f"touch {cli}.edited"}
        site.call("approve", id=request_of(site, cli)["id"], input=edited)
    for cli in clis:
        finish(site, cli, "Redone.")
        assert saw(models[cli], "The operator edited")
        assert {path.suffix for path in folders[cli].glob(f"{cli}.*")} == {".approved", ".edited"}
        assert git(site, site.project, "show", f"room/{cli}:notes").strip() == cli
        assert [status for status, _ in turns(site, cli)] == ["ok"] * 3
        site.call("send", to=cli, text="sign off")

    for cli in clis:
        site.wait_message(from_=cli, body=f"__{cli}__\nis done")
        site.wait_state(cli, "idle")
    assert len(site.messages(to="operator")) == len(clis) + 1

    check_that_the_rooms_tools_need_no_approval(site, models)
    if "gemini" in clis:
        leave_while_a_lead_splits_work_into_tasks(site)
        screen = site.open("attach")
        check_that_one_screen_tells_what_happened(site, screen)
        check_that_a_reply_in_the_inbox_finishes_the_work(site, screen, models)
    assert site.call("pending") == []
    assert {message["attempts"] for message in site.messages() if message["to"] in clis} == {1}
    [warning] = site.call("status")["warnings"]
    assert re.fullmatch(rf"{' and '.join(clis)} are \w+ changing notes\.", warning)
    assert users_settings(site) == before


def check_that_the_rooms_tools_need_no_approval(site, models):
    room = psutil.Process(site.call("status")["pid"])
    started = servers(room.children(recursive=True))
    assert len(started) == len(models)
    assert not LINUX or not any(map(has_sdk, started))
    site.call("send", to="*", text="ask")
    for cli in models:
        assert not site.wait_message(from_=cli, body="which colour?")["unverified"]
        site.call("pause", agent=cli)
        site.call("send", to=cli, text=f"teal for {cli}")
        site.call("send", to=cli, text=f"and hurry, {cli}")
        site.call("resume", agent=cli)
    for cli in models:
        finish(site, cli, "Asked.")
        assert saw(models[cli], f"teal for {cli}")
        assert saw(models[cli], f"and hurry, {cli}")
        assert saw(models[cli], "The MCP server `control-room`")
        assert {m["status"] for m in site.messages(to=cli)} == {"delivered"}
    denials = {e["agent"]: e["rule"] for e in site.call("audit") if e["rule"] in DENIED}
    assert denials == {cli: DENIED[cli == "codex"] for cli in models}
    assert not LINUX or (all(map(has_sdk, started)) and not has_sdk(room))


def leave_while_a_lead_splits_work_into_tasks(site):
    """Ask for the plan and detach. Codex is paused until then, so that all work is done unseen."""
    for item in site.call("inbox"):
        site.call("inboxdismiss", id=item["id"])
    site.call("pause", agent="codex")
    screen = site.open("attach")
    screen.until(screen.shows_room)
    site.call("send", to="claude", text="plan")
    screen.until(lambda: turns(site, "claude")[-1] == ("ok", "Planned."))
    screen.command("d")
    assert screen.exit_status() == 0
    site.call("resume", agent="codex")
    site.until(lambda: site.agent("gemini")["activity"] == "asking", 90)
    finish(site, "codex", "Finished.")
    finish(site, "claude", "Noted.")


def check_that_one_screen_tells_what_happened(site, screen):
    cost = r"\$\d+\.\d+"
    rows = [
        r"Summary since \d\d:\d\d",
        rf"gemini asks: .*{re.escape(QUESTION)}",
        rf"claude  .*{cost}.*\n.*“Noted\.”",
        rf"codex  waiting for gemini.*#3 Checkout.*{cost}.*\n.*“Finished\.”",
        rf"gemini  asks you.*#2 Tax.*{cost}.*\n.*“I have read the cart\.",
        rf"done +#1 Cart  codex.*{cost}",
        r"doing +#2 Tax  gemini",
        r"waiting +#3 Checkout  codex",
        rf"Spent .*{cost} in this time",
    ]
    screen.until(lambda: all(re.search(row, screen.text()) for row in rows))
    reports = site.call("summary")["agents"]
    assert [report["dollars"] > 0 for report in reports] == [True] * 3


def check_that_a_reply_in_the_inbox_finishes_the_work(site, screen, models):
    screen.command("a")
    screen.gone("Summary since")
    screen.until("R reply")
    screen.idle(SETTLE)
    screen.send("r")
    screen.until("Reply to gemini")
    screen.send("Yes, include it in #2\r")
    screen.until(lambda: saw(models["claude"], "Task #3 Checkout is done."), 90)
    assert saw(models["gemini"], "> part 1 by codex")
    assert saw(models["codex"], "> part 2 by gemini")
    assert saw(models["codex"], "Branch: room/gemini")
    tasks = [(task["status"], task["added_by"], task["reminded"]) for task in site.call("tasks")]
    assert tasks == [("done", "claude", False)] * 3
    assert not [item for item in site.call("inbox") if item["asks"]]
