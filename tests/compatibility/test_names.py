"""Every name that the release offered is still there. Later versions may add to them."""

import json
from pathlib import Path

import pytest

from control_room.model.events import Event
from tests.compatibility import names
from tests.relay.support import Lines, Room
from tests.transports.support import Api, wait_for
from tests.transports.vault import StandIn

RELEASE = json.loads(Path(__file__).with_name("release.json").read_text())
ROUTES = """
    GET /  GET /health  GET /static/main.js  GET /events  GET /ui/events  POST /mcp/page
    GET /api/status  GET /api/requests  POST /api/requests/x  POST /api/agents/x/restart
    GET /api/channels  POST /api/channels  DELETE /api/channels/x  POST /api/channels/page/send
    GET /api/channels/page/messages  GET /api/channels/page/turn-events  POST /api/permission
    POST /api/reply  POST /api/react  POST /api/edit  POST /api/download  POST /api/vault/inbound
    POST /web/sign-in  POST /web/sign-out  POST /web/do  GET /web/room  GET /web/pane
    GET /web/messages  GET /web/threads  GET /web/turns  GET /web/offers
""".split()  # noqa: SIM905
NO_FIELD_TAKES = [[[]]]


def missing(section, today):
    """Return the release's names in a section, and those names' members, that are gone."""
    gone = [name for name in RELEASE[section] if name not in today]
    for name, members in RELEASE[section].items():
        gone += [f"{name}: {member}" for member in members if member not in today.get(name, ())]
    return gone


@pytest.mark.parametrize(
    ("section", "read"),
    [
        ("commands", names.commands),
        ("settings", names.settings),
        ("transports", names.transport_api),
        ("events", lambda: names.event_fields(Event)),
    ],
)
def test_names_that_need_no_room(section, read):
    assert missing(section, read()) == []


def test_mcp_tools_and_socket_operations(site):
    site.up({"Idle": {"command": ["cat"]}})
    path = json.loads(Room(site).address().read_text())["socket"]

    def error(op, **fields):
        with Lines(path) as room:
            return room.ask(op=op, **fields).get("error", "")

    assert missing("tools", names.mcp_tools(site)) == []
    assert "no tool" in error("tool", guest="Ext", tool="made-up", arguments={})
    for tool in RELEASE["tools"]:
        assert "no tool" not in error("tool", guest="Ext", tool=tool, arguments={}), tool

    assert "no operation" in error("made-up")
    for op, fields in RELEASE["operations"].items():
        # A field is known if a wrong value for it is refused by name. The operation does not run.
        for field in fields:
            assert f"$.{field}" in error(op, **{field: NO_FIELD_TAKES}), (op, field)
        if not fields and op != "down":
            assert "no operation" not in error(op), op
    assert site.call("down")["room"] == "shop"


def test_http_routes(site):
    vault = StandIn()
    site.cleanup.callback(vault.close)
    channels = {"page": {"transport": "http-ui"}, "notes": vault.settings()}
    site.up({"Idle": {"command": ["cat"]}}, http={}, channels=channels)
    for channel in channels:
        wait_for(site, channel, "up")
    api = Api(site)

    def is_served(method, path):
        with api.open(method, f"{path}?channel=page", None if method == "GET" else {}) as answer:
            if answer.status == 404:
                return b"no such route" not in answer.read()
            return answer.status != 405

    assert not is_served("GET", "/made-up") and not is_served("DELETE", "/health")
    routes = zip(ROUTES[::2], ROUTES[1::2], strict=True)
    assert [route for route in routes if not is_served(*route)] == []
