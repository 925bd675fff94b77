"""What rests on the hooks around each tool call, in one room with all three real CLIs."""

import json

from tests.agents.scripts import SHELL, USE, finish, request_of, rule, shell
from tests.support.clis import saw
from tests.support.site import until

RULES = {"allow": ["Bash(sh wait *)"], "ask": ["Bash(mkdir *)"], "deny": ["Bash(touch *)"]}
# In these modes none of the CLIs would ask by itself.
LAX = {"claude": "acceptEdits", "codex": "workspace-write", "gemini": "yolo"}
WAIT = 'echo > "$1.waiting"; until [ -e "$2" ]; do sleep 0.05; done\n'


def script(cli):
    def quietly(command):
        return shell(cli, command, asks=False)

    return [
        rule(
            r"\]: try",
            quietly(f"touch {cli}.banned"),
            quietly(f"mkdir {cli}.refused"),
            quietly(f"mkdir {cli}.original"),
            shell(cli, f"mkdir {cli}.approved"),
            {"text": "Tried."},
        ),
        rule(r"\]: work", quietly(f"sh wait {cli} go")),
        rule(r"\]: go on", quietly(f"sh wait {cli}.2 cut"), quietly(f"mkdir {cli}.unchecked")),
    ]


def test_rules_and_mid_turn_mail_reach_a_cli_that_would_not_ask(site):
    models = {cli: use(site, script(cli)) for cli, use in USE.items()}
    (site.project / "wait").write_text(WAIT)
    team = {
        cli: {"cli": cli, "permission_mode": mode, "task": "try", "deliver": "mid-turn"}
        for cli, mode in LAX.items()
    }
    site.up(team, permissions=RULES)

    for name in ("refused", "original", "approved"):
        for cli in USE:
            request = request_of(site, cli)
            assert (request["tool"], request["input"]["command"]) == (
                SHELL[cli],
                f"mkdir {cli}.{name}",
            )
            if name == "refused":
                site.call("deny", id=request["id"], reason="no folders")
            else:
                edit = {"command": f"mkdir {cli}.edited"} if name == "original" else None
                site.call("approve", id=request["id"], input=edit)
    for cli in USE:
        finish(site, cli, "Tried.")
        assert {path.suffix for path in site.project.glob(f"{cli}.*")} == {".edited", ".approved"}
        assert saw(models[cli], "Bash(touch *)")
        assert saw(models[cli], "The operator denied this: no folders")
        assert saw(models[cli], "The operator edited this call")
        site.call("send", to=cli, text="work")

    for cli in USE:
        site.until((site.project / f"{cli}.waiting").exists)
        sent = site.call("send", to=cli, text="one more thing")
        site.wait_message(id=sent["id"], status="delivering")
    asked = {cli: len(conversation(model)) for cli, model in models.items()}
    (site.project / "go").touch()
    for cli in USE:
        site.wait_message(to=cli, body="one more thing", status="delivered", attempts=1)
        site.wait_state(cli, "idle")
        assert "one more thing" in conversation(models[cli])[asked[cli]]
        site.call("send", to=cli, text="go on")

    for cli in USE:
        site.until((site.project / f"{cli}.2.waiting").exists)
    [address] = site.home.glob(".local/state/control-room/rooms/*/address.json")
    socket = site.top / json.loads(address.read_text())["socket"]
    hidden = socket.rename(socket.with_name("hidden"))
    try:
        (site.project / "cut").touch()
        for model in models.values():
            until(lambda model=model: saw(model, "could not check this call"))
    finally:
        hidden.rename(socket)
    assert not list(site.project.glob("*.unchecked"))


def conversation(model):
    """The requests that carry the conversation, without side calls such as for its title."""
    bodies = [json.dumps(request["body"]) for request in list(model.requests)]
    return [body for body in bodies if "Tried." in body and '"tools"' in body]
