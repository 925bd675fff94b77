"""A real CLI's closing question, answered from a phone and in its pane."""

from tests.support.clis import saw, use_claude
from tests.support.mock_telegram import MockTelegram

SCRIPT = [
    {"match": "plan it", "steps": [{"text": "The plan is made.\n\nShould it accept hex input?"}]},
    {"match": "hex too", "steps": [{"text": "Added.\n\nWhich port should it use?"}]},
    {"match": "eighty", "steps": [{"text": "All done."}]},
]


def test_a_turn_that_ends_by_asking_is_an_item_until_it_is_answered(site):
    model = use_claude(site, SCRIPT)
    telegram = site.cleanup.enter_context(MockTelegram())
    site.up({"Bob": {"cli": "claude"}}, channels={"phone": telegram.settings()})
    screen = site.open()
    site.call("send", to="Bob", text="plan it")
    screen.until("Bob asks you")
    (item,) = site.json("inbox")
    assert (item["kind"], item["gist"]) == ("question", "Should it accept hex input?")
    telegram.say("hex too", reply_to=telegram.wait("Should it accept hex input?"))
    site.until(lambda: saw(model, "hex too"))
    site.until(
        lambda: [item["gist"] for item in site.call("inbox")] == ["Which port should it use?"]
    )
    site.wait_state("Bob", "idle")
    screen.send("eighty")
    screen.until("eighty")
    screen.idle(0.3)
    screen.send("\r")
    screen.until("Bob finished")
    assert site.call("inbox") == []
