"""Each real CLI runs headless against its scripted server, bound by the rules."""

import pytest

from tests.agents.headless.support import ended, headless, send, thread, tokens, turn
from tests.agents.scripts import EACH_CLI, SHELL, USE, rule, shell, write
from tests.support.clis import saw

PER_CALL = {"claude": (1000, 50), "codex": (100, 20), "gemini": (100, 20)}


def read(cli, path):
    if cli == "codex":
        return shell(cli, f"cat {path}", asks=False)
    return {"tool": "Read" if cli == "claude" else "read_file", "input": {"file_path": str(path)}}


def users_settings(site):
    names = (".claude/settings.json", ".codex/config.toml", ".gemini/settings.json")
    paths = [site.home / name for name in (*names, ".gemini/trustedFolders.json")]
    return {path: path.read_bytes() for path in paths if path.exists()}


@pytest.mark.parametrize("cli", EACH_CLI)
def test_two_turns(site, cli):
    rules = []
    model = USE[cli](site, rules)
    site.up({"Bob": headless(site, cli)}, permissions={"deny": ["Read(**/secret.txt)"]})
    folder = site.project / ".agent-relay" / "attachments"
    [workspace] = site.home.glob("*/*/control-room/workspaces/*/Bob")
    (folder / "note.txt").write_text("attached words")
    (workspace / "secret.txt").write_text("hidden words")
    steps = [
        read(cli, folder / "note.txt"),
        read(cli, workspace / "secret.txt"),
        shell(cli, "touch made"),
        write(cli, site.outbox("Bob") / "m", "TO: operator\n\nBy file."),
        {"text": "All of that is done."},
    ]
    rules += [rule("]: work", *steps), rule("]: again", {"text": "Once more."})]
    before = users_settings(site)

    send(site, "Bob", "work on @secret.txt")
    if cli != "gemini":  # It cannot ask without a terminal, and denies the call itself.
        request = site.wait_request()
        assert (request["tool"], request["input"]["command"]) == (SHELL[cli], "touch made")
        assert not (workspace / "made").exists()
        site.call("approve", id=request["id"])
    assert ended(site, "Bob", 1) == ("ok", "All of that is done.")
    assert (workspace / "made").exists() == (cli != "gemini")
    assert saw(model, "attached words")
    assert saw(model, "You run headless")
    assert saw(model, "denied this")
    assert not saw(model, "hidden words")
    assert "touch made" in site.screen("Bob")
    assert "denied this" in site.screen("Bob")
    first = thread(site, "Bob")

    model.requests.clear()
    assert turn(site, "Bob", "again") == ("ok", "Once more.")
    assert saw(model, "]: work on")
    assert saw(model, "You run headless")
    site.wait_message(body="Once more.")
    assert [m["body"] for m in site.messages(from_="Bob")] == ["By file.", "Once more."]
    second = thread(site, "Bob")
    assert (second["turn_count"], second["session"]) == (2, first["session"])
    assert tokens(site, "Bob") == tuple(6 * count for count in PER_CALL[cli])
    cost = first["usage"]["total_cost_usd"]
    assert (cost is not None) == (cli == "claude")
    assert second["usage"]["total_cost_usd"] == (cost and pytest.approx(cost * 6 / 5))
    assert not site.call("status")["warnings"]
    assert users_settings(site) == before
