"""One room with the real Claude Code, Codex and Gemini CLI, each against its scripted model."""

from functools import partial

from tests.agents.scripts import (
    SHELL,
    USE,
    common,
    finish,
    request_of,
    rule,
    shell,
    warnings,
    write,
)
from tests.support.clis import saw, turns, use_gemini

NEXT = {"claude": "codex", "codex": "gemini", "gemini": "operator"}


def script(site, cli):
    passed = write(cli, site.outbox(cli) / "m1", f"TO: {NEXT[cli]}\n\nround: $1 {cli}")
    # Codex's model reads of the edit in the tool's result, and Gemini's in a new prompt.
    redo = [shell(cli, "touch codex.edited")] * (cli == "codex")
    return [
        rule(r"\]: round: (.*\S)", passed, {"text": "Passed on."}),
        rule(r"\]: draft", shell(cli, f"touch {cli}.original"), *redo, {"text": "Redone."}),
        rule(r"\]: sign off", {"text": f"Done.\n->relay:operator <<<\n__{cli}__\nis done>>>"}),
        *common(cli),
    ]


def test_messages_and_decisions_reach_all_three(site):
    uses = USE | {"gemini": partial(use_gemini, linked=False)}
    models = {cli: use(site, script(site, cli)) for cli, use in uses.items()}
    assert "writes under" in site.run("link", "gemini", "--yes").stdout
    settings = [site.home / ".codex/config.toml", site.home / ".gemini/settings.json"]
    before = settings[1].read_text()
    team = {cli: {"cli": cli, "inline": True} for cli in USE}
    team["codex"]["permission_mode"] = "read-only"  # So that it asks about its outbox too.
    site.up(team)

    site.run("send", "claude", "round: go")
    assert site.until(lambda: site.messages(to="operator"), 90)[0]["body"] == (
        "round: go claude codex gemini"
    )
    for cli in USE:
        finish(site, cli, "Passed on.")
        assert saw(models[cli], f"You are {cli}, one of a team")

    for cli in USE:
        site.run("send", cli, f"run touch {cli}.approved")
    for cli in USE:
        request = request_of(site, cli)
        assert (request["tool"], request["input"]["command"]) == (
            SHELL[cli],
            f"touch {cli}.approved",
        )
        assert not (site.project / f"{cli}.approved").exists()
        site.run("approve", request["id"])
        site.run("send", cli, f"run touch {cli}.denied")
    for cli in USE:
        site.run("deny", request_of(site, cli)["id"], "--reason", "not on a Friday")
        site.run("send", cli, "draft")
    for cli in USE:
        edited = f'{{"command": "touch {cli}.edited"}}'
        site.run("approve", request_of(site, cli)["id"], "--input", edited)
    for cli in USE:
        finish(site, cli, "Redone.")
        assert saw(models[cli], "The operator denied this: not on a Friday")
        assert saw(models[cli], "The operator edited")
        assert {path.suffix for path in site.project.glob(f"{cli}.*")} == {".approved", ".edited"}
        assert [status for status, _ in turns(site, cli)] == ["ok"] * 4
        site.run("send", cli, "sign off")

    for cli in USE:
        site.wait_message(from_=cli, body=f"__{cli}__\nis done")
        site.wait_state(cli, "idle")
    assert len(site.messages(to="operator")) == 4

    for cli in USE:  # A busy machine may leave the last call to be counted with the next turn.
        site.until(lambda name=cli: site.call("threads", agent=name)[0]["turn_count"] == 5)
        usage = site.call("threads", agent=cli)[0]["usage"]
        calls, each = (9, 1000) if cli == "claude" else (10, 100)
        assert usage["input_tokens"] / each in (calls, calls - 1)
        assert usage["total_cost_usd"] is None
    assert site.json("pending") == []
    assert {message["attempts"] for message in site.messages() if message["to"] in USE} == {1}
    assert warnings(site) == "[]"
    assert "hooks" not in settings[0].read_text()
    assert settings[1].read_text() == before
