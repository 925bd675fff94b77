"""What `opencode acp` and `gemini --acp` need beyond the conformance suite's scenarios."""

import urllib.error
import urllib.request

import psutil
import pytest

from tests.agents.headless.support import ended, send, turn
from tests.agents.scripts import rule
from tests.conformance.rows import acp
from tests.conformance.trial import PATIENCE
from tests.support.clis import many_turns, saw, turns, use_gemini
from tests.support.opencode import use_opencode
from tests.support.repository import repository

OPENCODE, GEMINI = acp.OPENCODE.agent, acp.GEMINI.agent
DONE = {"text": "Done."}


def call(tool, **input):
    return {"tool": tool, "input": input}


def slow_turn(site, text):
    """Return the outcome of a first turn, which includes the program's start."""
    send(site, "Ann", text)
    site.until(
        lambda: [status != "working" for status, _ in turns(site, "Ann")] == [True], PATIENCE
    )
    return turns(site, "Ann")[0]


@many_turns
def test_opencode_locks_its_port_and_keeps_the_users_denials(site):
    script = [
        rule(r"\]: run (.*)", call("bash", command="$1"), DONE),
        rule(r"\]: tell", call("control-room_send", to="operator", text="By tool."), DONE),
    ]
    use_opencode(site, script, permission={"bash": {"touch *": "deny"}})
    site.up({"Ann": OPENCODE})
    send(site, "Ann", "run env > seen")
    site.call("approve", id=site.until(lambda: site.call("pending"), PATIENCE)[0]["id"])
    assert ended(site, "Ann", 1) == ("ok", "Done.")

    # A child has the same command line until it runs its own program.
    (agent,) = {*site.running("acp")} & {*psutil.Process(site.call("status")["pid"]).children()}
    password = agent.environ()["OPENCODE_SERVER_PASSWORD"]
    seen = (site.project / "seen").read_text()
    assert "AGENT_RELAY_NAME=Ann" in seen
    assert password not in seen
    (address,) = [c.laddr for c in agent.net_connections() if c.status == psutil.CONN_LISTEN]
    assert address.ip == "127.0.0.1"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="401"):
        direct.open(f"http://127.0.0.1:{address.port}/session")

    assert turn(site, "Ann", "run touch banned") == ("ok", "Done.")
    assert not (site.project / "banned").exists()
    turn(site, "Ann", "tell")
    site.wait_message(from_="Ann", body="By tool.")


@pytest.mark.conformance
@pytest.mark.parametrize("name", ["opencode", "gemini"])
def test_an_edit_shows_its_diff_and_can_be_undone(site, name):
    file, letter = site.project / "a.txt", site.outbox("Ann") / "m"
    text = "TO: operator\n\nBy file."
    if name == "opencode":
        use, agent = use_opencode, OPENCODE | {"model": "anthropic/claude-haiku-4-5"}
        change = call("edit", filePath=str(file), oldString="two", newString="three")
        write = call("write", filePath=str(letter), content=text)
        tell = call("control-room_send", to="operator", text="By tool.")
        inside = call("bash", command="cat key", workdir="private")
    else:
        use, agent = use_gemini, GEMINI | {"model": "gemini-2.5-pro"}
        change = call(
            "replace", file_path=str(file), old_string="two", new_string="three", instruction="x"
        )
        write = call("write_file", file_path=str(letter), content=text)
        tell = call("mcp_control-room_send", to="operator", text="By tool.")
        inside = call("run_shell_command", command="cat key | tee copy", dir_path="private")
    script = [rule(r"\]: change", change, DONE), rule(r"\]: tell", write, tell, inside, DONE)]
    model = use(site, script)
    file.write_text("one\ntwo\n")
    (site.project / "private").mkdir()
    (site.project / "private/key").write_text("hunter2")
    repository(site)
    site.up({"Ann": agent}, permissions={"deny": ["Read(private/**)"]})

    send(site, "Ann", "change")
    request = site.until(lambda: site.call("pending"), PATIENCE)[0]
    diff = {"file_path": str(file), "old_string": "one\ntwo\n", "new_string": "one\nthree\n"}
    assert (request["tool"], request["input"]) == ("Edit", diff)
    site.call("approve", id=request["id"])
    assert ended(site, "Ann", 1) == ("ok", "Done.")
    assert file.read_text() == "one\nthree\n"
    assert agent["model"].rpartition("/")[2] in str(model.requests[-1])
    site.run("undo", "Ann")
    assert file.read_text() == "one\ntwo\n"

    send(site, "Ann", "tell")
    site.wait_message(from_="Ann", body="By file.")
    site.wait_message(from_="Ann", body="By tool.")
    site.until(lambda: saw(model, "The deny rule Read(private/**)"))
    assert not saw(model, "hunter2")


@pytest.mark.conformance
def test_opencode_in_plan_mode_still_cannot_edit(site):
    write = call("write", filePath=str(site.project / "a"), content="x")
    use_opencode(site, [rule("write it", write, DONE)])
    site.up({"Ann": OPENCODE | {"permission_mode": "plan"}}, permissions={"allow": ["Edit(**)"]})
    assert slow_turn(site, "write it")[0] == "ok"
    assert not (site.project / "a").exists()


@pytest.mark.conformance
def test_opencode_runs_nothing_unasked_if_the_plugin_does_not_load(site):
    use_opencode(site, [rule(r"\]: run", call("bash", command="touch unchecked"), DONE)])
    site.up({"Ann": OPENCODE | {"env": {"OPENCODE_PURE": "1"}}})
    assert slow_turn(site, "run")[0] == "ok"
    assert not (site.project / "unchecked").exists()


@pytest.mark.conformance
def test_an_opencode_subagent_is_refused_and_not_left_waiting(site):
    task = call("task", description="Help", prompt="do the part", subagent_type="general")
    script = [
        rule(r"\]: delegate", task, DONE),
        rule("do the part", call("bash", command="touch a")),
    ]
    model = use_opencode(site, script)
    site.up({"Ann": OPENCODE})
    assert slow_turn(site, "delegate") == ("ok", "Done.")
    assert saw(model, "a subagent cannot ask")
    assert not (site.project / "a").exists()


@pytest.mark.conformance
def test_gemini_without_a_key_asks_for_a_login(site):
    use_gemini(site, [], linked=False)
    del site.env["GEMINI_API_KEY"], site.env["GOOGLE_GEMINI_BASE_URL"]
    site.up({"Ann": GEMINI})
    assert "`gemini --acp` needs a login" in slow_turn(site, "hello")[1]
