"""The footer puts first what the room's state calls for."""

from types import SimpleNamespace

import pytest

from control_room.model.inbox import InboxItem
from control_room.ui.footer import pressing_keys


def item(kind, agent, **more):
    return InboxItem(id="1", kind=kind, agent=agent, title="", text="", created=0, **more)


@pytest.mark.parametrize(
    ("state", "inbox", "paused", "wanted"),
    [
        ("idle", [], [], {}),
        ("idle", [item("review", "Ann")], [], {"changes": "review"}),
        ("idle", [item("review", "Bob")], [], {"approvals": "review Bob"}),
        ("idle", [item("request", "Bob"), item("review", "Bob")], [], {"approvals": "inbox"}),
        ("idle", [item("blocked", "Bob", in_pane=True)], [], {"needs_you": "go to Bob"}),
        ("blocked", [item("blocked", "Ann", in_pane=True)], [], {}),
        ("exited", [], ["*"], {"restart": "restart", "pause": "resume"}),
        ("idle", [], ["Ann"], {"pause_agent": "resume"}),
    ],
)
def test_the_keys_that_press(state, inbox, paused, wanted):
    team = [SimpleNamespace(name="Ann", state=state), SimpleNamespace(name="Bob", state="exited")]
    assert pressing_keys(team, "Ann", inbox, paused) == wanted
