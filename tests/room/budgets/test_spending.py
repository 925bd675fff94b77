from tests.support.clis import use_claude
from tests.support.site import bot


def test_a_budget_holds_the_next_tool_call_and_new_messages_until_it_is_raised(site):
    """The scripted model reports 1,050 tokens for each reply."""
    steps = [{"tool": "Bash", "input": {"command": f"touch {n}"}, "delay": 0.3} for n in "abcd"]
    use_claude(site, [{"match": "work", "steps": [*steps, {"text": "All four."}]}])
    claude = {"cli": "claude", "budget": {"tokens": 2000}, "task": "work"}
    rules = {"allow": ["Bash(touch *)", "Budget"]}
    prices = {"claude": {"input": 100, "output": 0}}
    site.up({"A": claude, "Bot": bot("--osc")}, permissions=rules, prices=prices)
    screen = site.open()
    screen.until("A has reached a budget", 60)
    assert site.call("send", to="A", text="more")["reason"] == "A is over budget"
    assert not (site.project / "d").exists()
    site.call("approve", id=site.wait_request()["id"], input={"tokens": 50_000})
    screen.until("All four.")
    site.wait_message(body="more", status="delivered")
    site.until(lambda: site.call("spending")[0]["spent"]["tokens"] == 6 * 1050)
    screen.command("$")
    screen.until("$0.60")
    screen.send("\r0.5\r\r")  # The room's own budget, in dollars.
    site.wait_state("Bot", "blocked")
    site.run("down")
    site.up({"A": claude, "Bot": bot("--osc")}, permissions=rules, prices=prices)
    room, _, other = site.json("spending")
    assert (room["spent"]["dollars"], other["spent"]["tokens"]) == (0.6, None)
    site.wait_request()
    site.run("budget", "--dollars", "5")
    site.wait_state("Bot", "idle")
    assert site.call("pending") == []


def test_one_key_interrupts_whoever_works_and_answers_no_dialog(site):
    site.up({"Busy": bot("--osc"), "Asking": bot("--osc")})
    site.call("send", to="Busy", text="!do head -c1 > key")
    site.call("send", to="Asking", text="!dialog")
    screen = site.open()
    screen.until("Busy working")
    screen.until("Asking needs you")
    screen.command("!")
    screen.until("Busy finished")
    assert (site.project / "key").read_bytes() == b"\x1b"
    assert not (site.project / "Asking.dialog").exists()
    assert site.call("status")["paused"] == ["*"]
