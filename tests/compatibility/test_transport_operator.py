"""A transport from another package calls each plain method of `context.operator`."""

from pathlib import Path

from tests.support.packages import install
from tests.support.repository import repository
from tests.support.site import bot


def test_a_transport_can_call_each_method_of_the_operator(site):
    repository(site)
    source = Path(__file__).with_name("calling_transport.py").read_text()
    install(site, "calling", source, calling="calling:Calling")
    channels = {"c": {"transport": "calling", "approvals": "none"}}
    site.up({"Bot": bot("--osc", worktree=True)}, channels=channels, http={})
    site.wait_state("Bot", "idle")
    site.call("send", to="#c", text="Begin.")
    outcome = site.project / "outcome.log"
    assert site.until(lambda: outcome.exists() and outcome.read_text(), 90) == "passed"
    site.until(lambda: not list(site.rooms.glob("*/address.json")))
