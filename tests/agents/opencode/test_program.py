"""What is particular to the real OpenCode. `tests/conformance` has what all CLIs share."""

import json
from pathlib import Path

import psutil
import pytest

from tests.agents.scripts import rule
from tests.support.clis import many_turns, saw, turns
from tests.support.opencode import use_opencode

PATIENCE = 90
QUESTION = {
    "question": "Which DB?",
    "header": "DB",
    "options": [{"label": "SQLite", "description": "Small"}],
    "multiple": True,
}
USAGE_LIMIT = {"type": "error", "error": {"type": "x", "message": "Usage limit reached"}}


def call(tool, **input):
    return {"tool": tool, "input": input}


def bash(command):
    return call("bash", command=command)


SCRIPT = [
    rule(r"run (.+)", bash("$1"), {"text": "Ran."}),
    rule(r"do both", {"tools": [bash("touch first"), bash("touch second")]}, {"text": "Both."}),
    rule(r"write (\S+)", call("write", filePath="$1", content="TO: operator\n\nhello")),
    rule(r"read (\S+)", call("read", filePath="$1")),
    rule(r"ask me", call("question", questions=[QUESTION]), {"text": "Asked."}),
    rule(r"tell me", call("control-room_send", to="operator", text="by the tool")),
    rule(
        r"delegate",
        call("task", description="Help", prompt="run touch helped", subagent_type="explore"),
        {"text": "Delegated."},
    ),
    rule(r"loop", *[{"tools": [call("glob", pattern="none")] * 3}], {"text": "Looped."}),
    rule(r"no credit", {"error": 400, "body": USAGE_LIMIT}),
    rule(r"over quota", {"error": 429, "body": USAGE_LIMIT}),
]


class Oona:
    """One OpenCode agent in a room."""

    def __init__(self, site, **settings):
        self.site = site
        self.model = use_opencode(site, SCRIPT, **settings)

    def start(self, permissions=None, env=None, **agent):
        env = {"TEST_SITE": self.site.env["TEST_SITE"]} | (env or {})
        agents = {"Oona": {"cli": "opencode", "cwd": ".", "env": env} | agent}
        self.site.up(agents, permissions=permissions or {})
        self.wait("idle")
        return self

    def until(self, condition):
        return self.site.until(condition, PATIENCE)

    def wait(self, state):
        self.until(lambda: self.site.agent("Oona")["state"] == state)

    def send(self, text):
        self._before = len(turns(self.site, "Oona"))
        self.site.call("send", to="Oona", text=text)

    def ending(self):
        """Wait for the end of the turn that the last message opened, and return it."""
        return self.until(
            lambda: [t for t in turns(self.site, "Oona")[self._before :] if t[0] != "working"]
        )[0]

    def do(self, text):
        self.send(text)
        return self.ending()

    def request(self, text):
        self.send(text)
        return self.until(lambda: self.site.call("pending"))[0]

    def made(self, name):
        return (self.site.project / name).exists()

    def attach(self):
        outer = self.site.open("attach")
        outer.until(outer.shows_room)
        outer.command("1")
        return outer

    def shows(self, text):
        self.until(lambda: text in self.site.call("screen", agent="Oona"))

    def last_request(self):
        return [r["body"] for r in list(self.model.requests) if r["body"].get("tools")][-1]


@many_turns
def test_the_users_own_settings_hold_and_stay_unchanged(site):
    own = {"bash": {"rm *": "deny", "touch free*": "allow", "touch careful*": "ask"}}
    oona = Oona(site, permission=own)
    plugin = site.top / "own.js"
    plugin.write_text(
        """export default async () => ({
          "shell.env": async (_, { env }) => void (env.OWN = "loaded"),
          "chat.message": async (_, { parts }) => {
            if (parts[0].text.includes("forbidden")) throw new Error("not that word");
          },
        })"""
    )
    project_file = site.project / "opencode.jsonc"
    agents = json.dumps({"build": {"permission": {"edit": {"*.lock": "deny"}}}})
    project_file.write_text(f'{{"$schema": "x", // Mine.\n"agent": {agents}}}')
    content = f'{{"plugin": ["{plugin.as_uri()}",], /* Mine too. */}}'
    files = [project_file, site.home / ".config/opencode/opencode.json"]
    before = [file.read_text() for file in files]
    (site.project / "kept").touch()
    oona.start({"allow": ["Bash", "Edit"]}, {"OPENCODE_CONFIG_CONTENT": content})

    oona.do("run rm kept")
    oona.do("run true && rm kept")
    oona.do("write a.lock")
    assert oona.made("kept")
    assert not oona.made("a.lock")
    oona.do("run touch free-$OWN")
    assert oona.made("free-loaded")
    oona.do("run printenv OPENCODE_CONFIG_CONTENT")
    assert saw(oona.model, content)  # Another OpenCode would not load the room's plugin.

    request = oona.request("run touch careful")
    assert "bash: touch careful*" in request["why"]
    site.call("approve", id=request["id"])
    assert oona.ending() == ("ok", "Ran.")
    assert oona.made("careful")

    site.call("deny", id=oona.request("write opencode.json")["id"])  # No rule allows this file.
    oona.ending()
    oona.send("a forbidden word")
    assert "refused the prompt" in oona.until(lambda: site.messages(status="failed"))[0]["reason"]

    assert [file.read_text() for file in files] == before
    program = psutil.Process(site.agent("Oona")["pid"])
    assert not [c for c in program.net_connections() if c.status == psutil.CONN_LISTEN]


@many_turns
def test_parallel_calls_subagents_questions_and_the_rooms_tools(site):
    oona = Oona(site).start()

    oona.send("do both")
    both = oona.until(lambda: len(found := site.call("pending")) == 2 and found)
    ids = {request["input"]["command"]: request["id"] for request in both}
    site.call("deny", id=ids["touch first"], reason="only the second")
    site.call("approve", id=ids["touch second"], input={"command": "touch edited"})
    assert oona.ending() == ("ok", "Both.")
    assert [oona.made(name) for name in ("first", "second", "edited")] == [False, False, True]
    assert saw(oona.model, "only the second")
    assert saw(oona.model, "The operator edited this call")

    request = oona.request("delegate")
    assert request["subagent"] == "explore"
    site.call("approve", id=request["id"])
    assert oona.ending() == ("ok", "Delegated.")
    assert oona.made("helped")
    replies = len([r for r in oona.model.requests if r["body"].get("tools")])
    oona.until(lambda: site.call("spending")[0]["spent"]["tokens"] == replies * 1050)

    request = oona.request("ask me")
    assert request["input"]["questions"][0]["multiSelect"]
    answers = {"answers": {"Which DB?": "DuckDB"}}
    site.call("approve", id=request["id"], input=request["input"] | answers)
    assert oona.ending() == ("ok", "Asked.")
    assert saw(oona.model, "DuckDB")

    oona.do("tell me")
    site.wait_message(to="operator", body="by the tool")
    oona.do(f"write {site.outbox('Oona')}/note")
    site.wait_message(to="operator", body="hello")


@pytest.mark.conformance
def test_a_message_follows_what_the_user_chose_on_the_screen(site):
    oona = Oona(site).start({"allow": ["Bash", "Edit"]})
    outer = oona.attach()
    outer.send("\t")
    oona.shows("Plan ·")
    outer.send("half a thought")
    oona.shows("half a thought")
    oona.do("write planned")
    assert not oona.made("planned")
    assert saw(oona.model, "for its plan agent deny this")
    oona.shows("Plan ·")
    oona.shows("half a thought")
    request = oona.request("run touch planned")
    assert "Plan" in request["why"]
    outer.until(lambda: outer.send("\x1b") or outer.idle(0.3) or not site.call("pending"))
    assert oona.ending()[0] == "interrupted"
    assert not oona.made("planned")

    outer.send("\x18n")  # A new session.
    oona.shows("tab agents")
    oona.until(lambda: "write planned" not in site.call("screen", agent="Oona"))
    oona.do("start anew")
    oona.shows("start anew")
    assert "write planned" not in json.dumps(oona.last_request())
    site.run("restart", "Oona")
    oona.do("once more")
    assert "start anew" in json.dumps(oona.last_request())
    assert "write planned" not in json.dumps(oona.last_request())


@pytest.mark.conformance
def test_opencodes_own_dialogs_come_to_the_queue_and_the_first_answer_wins(site):
    oona = Oona(site).start(deliver="mid-turn", permission_mode="paln", sandbox=True)
    assert "OpenCode has no agent called paln" in site.warnings()
    assert not site.agent("Oona")["confined"]
    assert "OpenCode has no sandbox" in site.agent("Oona")["sandbox_problem"]
    outer = oona.attach()

    request = oona.request("loop")
    assert request["tool"] == "doom_loop"
    oona.shows("Permission required")
    site.call("approve", id=request["id"])
    assert oona.ending() == ("ok", "Looped.")

    oona.request("ask me")
    oona.shows("SQLite")
    outer.send("\x1b")
    oona.ending()
    oona.until(lambda: not site.call("pending"))

    (site.top / "outside").write_text("far away")
    site.call("approve", id=oona.request(f"read {site.top}/outside")["id"])
    oona.ending()
    assert saw(oona.model, "far away")

    site.call("approve", id=oona.request("run until test -e go; do sleep 0.1; done")["id"])
    id = site.call("send", to="Oona", text="meanwhile")["id"]
    site.wait_message(id=id, status="delivered")
    (site.project / "go").touch()
    oona.ending()
    assert saw(oona.model, "meanwhile")


@pytest.mark.conformance
def test_no_call_runs_while_the_room_cannot_be_reached(site):
    oona = Oona(site).start({"allow": ["Bash"]})
    outer = oona.attach()
    (address,) = site.rooms.glob("*/address.json")
    socket = Path(json.loads(address.read_text())["socket"])
    outer.send("run touch unchecked")
    oona.shows("run touch unchecked")
    moved = socket.rename(socket.with_name("moved"))
    try:
        outer.send("\r")
        outer.until(lambda: saw(oona.model, "could not check this call"), PATIENCE)
    finally:
        moved.rename(socket)
    assert not oona.made("unchecked")


@pytest.mark.conformance
@pytest.mark.parametrize("headless", [False, True])
@pytest.mark.parametrize("prompt", ["no credit", "over quota"])
def test_a_usage_limit_holds_its_mail(site, prompt, headless):
    oona = Oona(site).start(headless=headless)
    oona.send(prompt)
    oona.until(lambda: site.agent("Oona")["detail"] == "usage limit")
    id = site.call("send", to="Oona", text="later")["id"]
    oona.until(lambda: "usage limit" in (site.messages(id=id, status="queued")[0]["reason"] or ""))


@pytest.mark.conformance
@pytest.mark.parametrize("headless", [False, True])
def test_a_lost_conversation_starts_afresh(site, headless):
    oona = Oona(site).start(headless=headless)
    oona.do("remember this")
    site.run("down")
    for file in site.home.glob(".local/share/opencode/*.db*"):
        file.unlink()
    site.run("up", "-d")
    assert oona.do("and now") == ("ok", "OK")
    assert "remember this" not in json.dumps(oona.last_request())


@pytest.mark.conformance
def test_a_headless_run_asks_where_the_settings_do_and_counts_its_subagents(site):
    oona = Oona(site, permission={"bash": "ask"}).start(headless=True)
    request = oona.request("delegate")
    site.call("approve", id=request["id"])
    assert oona.ending() == ("ok", "Delegated.")
    assert oona.made("helped")
    spent = site.call("spending")[0]["spent"]
    assert spent["tokens"] == 4 * 1050

    (site.top / "outside").write_text("far away")
    site.call("deny", id=oona.request(f"read {site.top}/outside")["id"])
    oona.ending()
    assert not saw(oona.model, "far away")


@pytest.mark.conformance
def test_a_headless_run_has_no_tools_if_the_plugin_does_not_load(site):
    oona = Oona(site)
    wrapper = site.top / "pure"
    wrapper.write_text('#!/bin/sh\nexec opencode "$@" --pure\n')
    wrapper.chmod(0o755)
    oona.start(headless=True, command=[str(wrapper)]).do("run touch unchecked")
    assert not oona.made("unchecked")
    assert "hooks are not arriving" in site.warnings()
