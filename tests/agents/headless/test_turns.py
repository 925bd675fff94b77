"""A headless agent's life, with a small program in the place of Claude Code."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from control_room.agents.headless.environment import allowed
from control_room.agents.headless.retries import after_failure
from control_room.agents.profiles import built_in_profile
from tests.agents.headless.support import ended, fake, runs, send, thread, tokens, turn
from tests.support.clis import turns
from tests.support.repository import repository


def test_messages_sessions_and_answers(site):
    site.env |= {"DEPLOY_TOKEN": "secret", "ANTHROPIC_API_KEY": "key", "OPENAI_API_KEY": "other"}
    site.up({"Ann": fake(site, channels=["dev"]), "Max": fake(site, mode="multi-threaded")})

    # A backlog goes one at a time, in order, in one conversation.
    site.call("pause")
    for to, word in (("Ann", "one"), ("Ann", "two"), ("#dev", "three")):
        send(site, to, word)
    site.call("resume")
    site.wait_message(body="Answer to three.")
    answers = [m["body"] for m in site.messages(from_="Ann", to="operator")]
    assert answers == ["Answer to one.", "Answer to two.", "Answer to three."]
    first, *later = runs(site)
    assert [(run["resumed"], run["session"]) for run in later] == [(True, first["session"])] * 2
    assert "/workspaces/" in first["cwd"]
    assert {"DEPLOY_TOKEN", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"} & set(first["env"]) == {
        "ANTHROPIC_API_KEY"
    }
    [listed] = site.json("threads")
    assert listed | {"started_at": "", "last_turn_at": ""} == {
        "channel": "dev", "name": "Ann", "mode": "single-threaded", "status": "ok",
        "turn_count": 3, "session": first["session"], "started_at": "", "last_turn_at": "",
        "usage": {"input_tokens": 30, "output_tokens": 15, "total_cost_usd": None},
    }  # fmt: skip
    assert "30 in · 15 out" in site.run("threads", "ann").stdout

    # Max's final text reaches Ann, and hers does not go back. Her next turn shows that it is over.
    send(site, "Ann", "to:Max")
    assert ended(site, "Ann", 5) == ("ok", "Answer to hello..")
    turn(site, "Ann", "to:operator")
    turn(site, "Max", "last")
    site.wait_message(body="Answer to last.")
    assert [m["body"] for m in site.messages(to="Max")] == ["hello", "last"]
    assert not site.messages(body="Answer to to:operator.")
    one, two = site.call("threads", agent="Max")
    assert (one["turn_count"], two["turn_count"]) == (1, 1)
    assert len({one["session"], two["session"], None}) == 3

    # A session that is gone is replaced once, and one that is reset is not resumed.
    (site.top / "runs.gone").write_text(first["session"])
    assert turn(site, "Ann", "stale")[0] == "ok"
    assert [run["resumed"] for run in runs(site)[-2:]] == [True, False]
    assert thread(site, "Ann")["session"] == runs(site)[-1]["session"] != first["session"]
    site.call("restart", agent="Ann", fresh=True)
    assert thread(site, "Ann")["session"] is None
    assert "hooks" not in str(site.call("status")["warnings"])
    turn(site, "Ann", "unhooked")
    assert "rules do not bind it" in str(site.call("status")["warnings"])
    assert not runs(site)[-1]["resumed"]
    assert (thread(site, "Ann")["turn_count"], tokens(site, "Ann")) == (8, (80, 40))


def test_failures_timeouts_and_a_crash(site):
    site.up({"Ann": fake(site), "Tim": fake(site, timeout="2s"), "Pat": fake(site, timeout="2s")})
    send(site, "Pat", "ask")
    request = site.wait_request()
    send(site, "Tim", "hang")
    assert turn(site, "Ann", "flaky") == ("ok", "Answer to flaky.")
    status, text = turn(site, "Ann", "act")
    assert status == "error"
    assert "so it was not run again" in text
    words = [run["prompt"].split()[-1] for run in runs(site)]
    assert (words.count("flaky"), words.count("act")) == (2, 1)
    site.until(lambda: any("529" in m["body"] for m in site.messages(from_="system")))

    status, text = ended(site, "Tim", 1)
    assert (status, text.partition(".")[0]) == ("error", "The turn was stopped after 2s")
    assert tokens(site, "Tim") == (None, None)
    assert not site.running("sleep")
    assert "> Relay message from operator" in site.screen("Tim")  # Its text cleared nothing.
    site.call("approve", id=request["id"])  # Pat has waited for longer than Tim was allowed.
    assert ended(site, "Pat", 1) == ("ok", "Answer to ask.")

    send(site, "Ann", "hang")
    site.until(lambda: site.running("sleep"))
    site.kill_room()
    for _ in range(2):  # It is counted once, however often the room starts.
        site.run("down", status=None)
        site.run("up", "-d")
        found = thread(site, "Ann")
        assert (found["status"], found["turn_count"]) == ("error", 3)
        assert [left["agent"] for left in site.call("status")["leftovers"]] == ["Ann"]
    assert not site.running("sleep")
    assert turns(site, "Ann")[-1] == ("cut off", "The room stopped during this turn.")
    turn(site, "Ann", "after")
    assert (runs(site)[-1]["resumed"], runs(site)[-1]["session"]) == (True, found["session"])


@pytest.mark.parametrize(
    ("reason", "gone", "waits", "expected"),
    [
        ("API Error: 429", False, 0, ("wait", 2)),
        ("read ECONNRESET", False, 1, ("wait", 5)),
        ("Overloaded", False, 2, ("give up", 0)),
        ("API Error: 400, over 1500 tokens", False, 0, ("give up", 0)),
        ("No conversation found with session ID", True, 0, ("start afresh", 0)),
    ],
)
def test_what_follows_a_failure(reason, gone, waits, expected):
    then = after_failure(reason, acted=False, gone=gone, waits=waits)
    assert (then.step, then.wait) == expected
    assert after_failure(reason, acted=True, gone=gone, waits=waits).step == "give up"


def test_each_cli_knows_its_own_words_for_a_lost_conversation():
    said = {
        "claude": "No conversation found with session ID",
        "codex": "thread/resume failed: no rollout fo\nund for thread id",
        "gemini": "Error resuming session: Invalid session identifier",
    }
    for cli in said:
        profile = built_in_profile(cli)
        assert [name for name, text in said.items() if profile.says_session_gone(text)] == [cli]


def test_cloud_credentials_pass_only_when_the_cli_uses_them():
    env = {"AWS_SECRET_ACCESS_KEY": "k", "SSH_AUTH_SOCK": "s"}
    assert allowed("claude", env) == {}
    on = {"CLAUDE_CODE_USE_BEDROCK": "1"}
    assert allowed("claude", env | on) == on | {"AWS_SECRET_ACCESS_KEY": "k"}


def test_settings_that_do_not_fit(site):
    site.write({"A": {"cli": "claude", "mode": "multi-threaded"}})
    assert "Add `headless: true`" in site.run("check", status=2).stderr
    site.write({"A": {"cli": "aider", "headless": True}})
    assert "can run headless" in site.run("check", status=2).stderr


def test_a_final_text_does_not_answer_the_question_that_comes_next(site):
    site.up({"Ann": fake(site)})
    site.call("pause")
    send(site, "Ann", "one")
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(site.call, "await", to="Ann", text="two", seconds=60)
        site.wait_message(body="two")
        site.call("resume")
        assert asking.result()["answer"] != "Answer to one."
    assert ended(site, "Ann", 2)[0] == "ok"


def test_a_worktree_is_set_up_once_and_its_set_up_cannot_read_the_prompt(site):
    repository(site)
    site.up({"Ann": fake(site, worktree=True)}, worktrees={"setup": "cat >> ~/log; pwd >> ~/log"})
    assert turn(site, "Ann", "one") == ("ok", "Answer to one.")
    assert turn(site, "Ann", "two") == ("ok", "Answer to two.")
    assert (site.home / "log").read_text() == site.call("worktrees")[0]["path"] + "\n"
