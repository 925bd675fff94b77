"""A host that the sandbox refuses is a request, and a yes opens it."""

import pytest

from control_room.agents.claude.refused_hosts import refused_hosts
from control_room.cards.build import build_card
from control_room.model import Request
from control_room.rules.calls import Call
from control_room.rules.judge import Rules
from control_room.rules.suggest import offers
from control_room.rules.syntax import tidy
from tests.agents.headless.support import headless, send
from tests.agents.sandbox.support import furnish, serve
from tests.agents.scripts import finish, rule, shell
from tests.support.clis import saw, slow, use_claude


def test_only_plain_hosts_in_the_sandboxs_report_are_read():
    names = ["A.test:443 (why)", "a.test:80", "*.test:443", "b.test/x:1", "c.test:22"]
    report = "".join(f"\ndeny network-outbound {name}" for name in names)
    failure = {"tool_name": "Bash", "error": f"<sandbox_violations>{report}"}
    assert refused_hosts(failure) == ["a.test", "c.test"]
    assert refused_hosts(failure | {"error": report}) == []
    assert refused_hosts(failure | {"tool_name": "mcp__a__b"}) == []


def test_only_a_reach_rule_allows_a_host():
    call = Call("Reach", {"host": "a.b.test", "command": "curl"}, "/p", "/p")
    assert offers(call) == [("Reach(a.b.test)",)]
    assert Rules(["Bash", "WebFetch", "Reach(b.test)"]).judge(call).decision == "ask"
    assert Rules(["Reach(*.b.test)"]).judge(call).decision == "allow"
    with pytest.raises(ValueError, match="without a scheme"):
        tidy("Reach(https://b.test)")


def test_the_card_warns_that_a_local_host_opens_this_machine():
    def warnings(host):
        request = Request(id="a", agent="B", tool="Reach", input={"host": host}, created=0)
        return build_card(request).warnings

    assert "this machine" in warnings("127.0.0.1")[0].text
    assert not warnings("example.test")


@pytest.mark.parametrize("where", [slow("pane"), "headless"])
def test_a_refused_host_is_asked_about_opened_kept_and_closed(site, where):
    furnish(site)
    port = serve(site)

    def fetch(host, file, ending=""):
        line = f"curl -fs --noproxy '' http://{host}:{port}/ && touch {file}{ending}"
        return shell("claude", line)

    model = use_claude(
        site,
        [
            rule(r"can now reach (\S+),", fetch("$1", "$1.reached"), {"text": "Reached $1."}),
            rule("stays closed", {"text": "Went without."}),
            rule(
                r"\]: work (\w+)",
                fetch("localhost", "$1.name"),
                fetch("127.0.0.1", "$1.number", "; true"),
                {"text": "Tried $1."},
            ),
        ],
    )
    bob = {"cli": "claude"} if where == "pane" else headless(site, "claude", cwd=".")
    site.up({"Bob": bob}, sandbox=True)

    def work(name):
        send(site, "Bob", f"work {name}")
        finish(site, "Bob", f"Tried {name}.")
        reached = sorted(path.suffix for path in site.project.glob(f"{name}.*"))
        return reached, {r["input"]["host"]: r["id"] for r in site.call("pending")}

    reached, asked = work("first")
    assert (reached, list(asked)) == ([], ["localhost", "127.0.0.1"])
    assert saw(model, "The operator has been asked")
    site.call("approve", id=asked["localhost"])
    finish(site, "Bob", "Reached localhost.")
    assert (site.project / "localhost.reached").exists()
    assert "work first" in str(model.requests[-1]["body"])
    site.call("deny", id=asked["127.0.0.1"])
    finish(site, "Bob", "Went without.")
    if where == "headless":
        return

    site.run("restart", "Bob")
    reached, asked = work("second")
    assert (reached, list(asked)) == ([".name"], ["127.0.0.1"])
    site.run("approve", asked["127.0.0.1"], "--always")
    finish(site, "Bob", "Reached 127.0.0.1.")
    site.run("down")
    site.run("up", "-d")
    reached, asked = work("third")
    assert (reached, list(asked)) == ([".number"], ["localhost"])

    pid = site.agent("Bob")["pid"]
    site.run("rules", "revoke", "Reach(127.0.0.1)")
    site.until(lambda: site.agent("Bob")["pid"] != pid)
    assert work("fourth")[0] == []
