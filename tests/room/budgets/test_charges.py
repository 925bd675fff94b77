"""What the room charges is what the scripted model servers were paid, with each real CLI."""

import re
import time

import pytest

from control_room.model.spending import Spent
from tests.agents.headless.support import headless, send, thread, turn
from tests.agents.scripts import EACH_CLI, USE, rule, shell
from tests.support.clis import saw, turns

COUNTED = r'"(?:\w*input_tokens|output_tokens)": (\d+)'
THOUGHT = {
    "claude": {"cache_read_input_tokens": 3000, "cache_creation_input_tokens": 2000},
    "codex": {
        "input_tokens_details": {"cached_tokens": 60},
        "output_tokens": 5020,
        "output_tokens_details": {"reasoning_tokens": 5000},
        "total_tokens": 5120,
    },
    "gemini": {"cachedContentTokenCount": 60, "thoughtsTokenCount": 5000, "totalTokenCount": 5120},
}
DELEGATE = {
    "claude": {"tool": "Agent", "input": {"description": "Help", "prompt": "help me"}},
    "codex": {
        "namespace": "collaboration",
        "tool": "spawn_agent",
        "input": {"task_name": "helper", "message": "help me", "fork_turns": "none"},
    },
    "gemini": {"tool": "invoke_agent", "input": {"agent_name": "generalist", "prompt": "help me"}},
}
OUT_OF_CREDIT = {
    "claude": (400, {"type": "invalid_request_error", "message": "Your credit balance is too low"}),
    "codex": (429, {"type": "insufficient_quota", "code": "insufficient_quota"}),
    "gemini": (
        429,
        {
            "code": 429,
            "message": "You have exhausted your daily quota on this model.",
            "details": [
                {
                    "@type": "type.googleapis.com/google.rpc.QuotaFailure",
                    "violations": [{"quotaId": "GenerateRequestsPerDay"}],
                }
            ],
        },
    ),
}


def script(cli):
    """The helper answers late, and `hang` waits for ever in its second request."""
    look = {"tool": "list_directory", "input": {"dir_path": "."}}
    step = look if cli == "gemini" else shell(cli, "ls", asks=False)
    return [
        rule("]: delegate", DELEGATE[cli], {"text": "Asked.", "usage": THOUGHT[cli]}),
        rule("]: hang", step, {"delay": 600}),
        rule("help me|<environment_context>", {"text": "Helped.", "delay": 1}),
    ]


def is_unlisted(request):
    """Return whether a request is Claude Code's for a title, or Gemini CLI's for a summary."""
    asks_title = "title" in str(request["body"].get("output_config"))
    return asks_title or request["path"].endswith(":generateContent")


def paid(model, listed_only=False):
    """Add up the tokens in the server's replies, or only in those that the CLI's record lists."""
    total = 0
    for request in list(model.requests):
        if listed_only and is_unlisted(request):
            continue
        reply = request["reply"] or ""
        stated = re.findall(r'"(?:total_tokens|totalTokenCount)": (\d+)', reply)
        total += sum(map(int, stated or re.findall(COUNTED, reply.partition("message_delta")[2])))
    return total


def charged(site):
    return site.call("spending")[0]["spent"]["tokens"]


def settle(site, model):
    site.until(lambda: paid(model, listed_only=True) <= charged(site) <= paid(model))


def press_enter(outer):
    """A CLI takes an Enter that follows other keys closely for a part of a paste."""
    time.sleep(1)
    outer.send("\r")
    time.sleep(1)


def hang(site, model):
    """Start a turn, and wait until it has been paid for one request and has made another."""
    before = len(model.requests)
    send(site, "Bob", "hang")
    site.until(lambda: sum(not is_unlisted(r) for r in model.requests[before:]) >= 2, 90)


@pytest.mark.parametrize("cli", EACH_CLI)
def test_a_pane_is_charged_for_every_request_however_its_turn_ends(site, cli):
    model = USE[cli](site, script(cli))
    team = {"Bob": {"cli": cli}}
    site.up(team)
    send(site, "Bob", "delegate")
    site.until(lambda: saw(model, "help me") and len(model.requests) >= 3, 90)
    site.until(lambda: all(r["reply"] for r in model.requests) and paid(model) > 5000)
    site.wait_state("Bob", "idle")
    settle(site, model)
    site.until(lambda: site.call("spending")[1]["spent"]["dollars"])
    _, account = site.call("spending")
    assert account["spent"]["unpriced"] == 0 < account["spent"]["dollars"]
    assert 0 < account["context"]["tokens"] < (account["context"]["window"] or 10_000)

    outer = site.open("attach")
    before = len(model.requests)
    outer.until("Asked.")
    outer.send("/compress" if cli == "gemini" else "/compact")
    outer.until(lambda: "/comp" in site.screen("Bob"))
    site.until(lambda: len(model.requests) > before or press_enter(outer))
    outer.until(lambda: re.search("ompacted|ompress(ed|ion)", site.screen("Bob")))
    settle(site, model)

    hang(site, model)
    site.call("interrupt")
    site.call("resume")
    site.wait_state("Bob", "idle")
    outer.send("/clear")
    outer.until(lambda: "/clear" in site.screen("Bob"))
    press_enter(outer)
    outer.until(lambda: "delegate" not in site.call("screen", agent="Bob"))

    hang(site, model)
    site.call("restart", agent="Bob")
    settle(site, model)

    hang(site, model)
    site.kill_room()
    site.until(lambda: not site.running(f"{site.top}/bin/{cli}"))
    site.up(team)
    settle(site, model)

    hang(site, model)
    site.run("down")
    site.up(team)
    assert charged(site) == paid(model, listed_only=cli == "gemini")
    usage = thread(site, "Bob")["usage"]
    assert usage["input_tokens"] + usage["output_tokens"] == charged(site)


@pytest.mark.parametrize("cli", EACH_CLI)
def test_a_headless_agent_is_charged_for_every_request_and_keeps_its_mail_without_credit(site, cli):
    status, error = OUT_OF_CREDIT[cli]
    broke = rule("]: overdo it", {"error": status, "body": {"type": "error", "error": error}})
    rules = [broke, *script(cli)]
    if cli == "codex":  # It would exit, and hang up on its helper.
        rules[1]["steps"].insert(
            1, {"namespace": "collaboration", "tool": "wait_agent", "input": {}}
        )
    model = USE[cli](site, rules)
    site.up({"Bob": headless(site, cli)})
    assert turn(site, "Bob", "delegate")[0] == "ok"
    assert len(model.requests) >= 3
    assert charged(site) == paid(model) > 5000

    hang(site, model)
    site.call("restart", agent="Bob")
    assert charged(site) == paid(model)

    send(site, "Bob", "overdo it")
    send(site, "Bob", "later")
    site.wait_message(body="later", reason="Bob has hit its usage limit")
    site.until(lambda: turns(site, "Bob")[-1][0] == "error")
    outer = site.open("attach")
    outer.until("overdo it")
    outer.send("x")
    site.until(lambda: turns(site, "Bob")[-1] == ("ok", "OK"))
    site.until(lambda: charged(site) == paid(model))

    hang(site, model)
    site.call("release", agent="Bob")
    assert charged(site) == paid(model)
    spent = site.call("spending")[0]["spent"]
    assert spent["unpriced"] == 0 < spent["dollars"]


def test_a_budget_holds_a_background_subagent(site):
    """The script would pay for 25 replies of 1,050 tokens."""
    steps = [shell("claude", "ls")] * 22
    model = USE["claude"](site, [rule("]: delegate", DELEGATE["claude"]), rule("help me", *steps)])
    site.up({"Bob": {"cli": "claude", "budget": {"tokens": 5000}, "task": "delegate"}})
    assert site.until(lambda: site.call("pending"), 90)[0]["tool"] == "Budget"
    site.run("down")
    assert 5000 < paid(model, listed_only=True) <= 6 * 1050


def test_dollars_are_always_shown_to_the_cent():
    shown = [Spent(dollars=cost).brief() for cost in (0, 0.0004, 0.0352, 0.11, 1234.5)]
    assert shown == ["$0.00", "<$0.01", "$0.04", "$0.11", "$1,234.50"]
