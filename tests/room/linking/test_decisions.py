"""What a link decides without a process: names, command lines, limits and untrusted records."""

import asyncio
import shlex
import socket

import msgspec
import pytest

from control_room.base.errors import RoomError, UsageError
from control_room.base.paths import RoomPaths
from control_room.cards.build import build_card
from control_room.cards.target import OnDisk, look_at_disk
from control_room.config.load import Sources, parse
from control_room.config.rooms import LinkSettings
from control_room.model import Decision, Request
from control_room.model.inbox import InboxItem, ItemAction
from control_room.model.tasks import TaskOrigin
from control_room.room.linking import imported, wire
from control_room.room.linking.frames import Beat, Call
from control_room.room.linking.names import RoomNames
from control_room.room.linking.publisher import _item_frame
from control_room.room.linking.room_view import RoomView
from control_room.room.linking.route import explain_failure, link_command
from control_room.room.linking.view_frames import LARGEST_ITEM, MOST_ITEMS, ItemShown, View


def item(id="a", **more):
    fields = {"kind": "message", "agent": "Dev", "title": "says", "text": "Hi", "created": 1}
    return InboxItem(id=id, **fields | more)


def request(**input):
    return Request(id="a", agent="Dev", tool="Write", input=input, created=1, cwd="/")


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ("gpu: {ssh: -oProxyCommand=x, dir: a}", "no destination for ssh"),
        ("gpu: {ssh: box -p 22, dir: a}", "put options in that file"),
        ("gpu: {ssh: box}", "dir"),
        ("gpu: {ssh: box, dir: ~}", "home folder"),
        ("a@b: {dir: a}", "cannot be a room's name"),
    ],
)
def test_a_wrong_entry_is_refused(entry, problem, tmp_path):
    text = f"agents: {{A: {{cli: claude}}}}\nrooms:\n  {entry}\n"
    with pytest.raises(UsageError, match=problem):
        parse(RoomPaths(tmp_path / "agents.yaml"), Sources(text, ""), {})


def test_the_folder_is_one_word_for_the_far_shell_and_nothing_is_forwarded():
    argv = link_command(LinkSettings(ssh="me@box", dir="-x 'y'; $(z)"))
    assert argv[-3:-1] == ["--", "me@box"]
    assert shlex.split(argv[-1]) == ["control-room", "serve-link", "--", "-x 'y'; $(z)"]
    assert {"-oBatchMode=yes", "-oForwardAgent=no", "-oClearAllForwardings=yes"} <= set(argv)
    assert "-oLogLevel=INFO" in argv  # The reasons for a failure are read from what ssh prints.


@pytest.mark.parametrize(
    ("printed", "said"),
    [
        ("REMOTE HOST IDENTIFICATION HAS CHANGED!\nHost key verification failed.", "has changed"),
        ("me@box: Permission denied (publickey,password).", "ssh-copy-id box"),
        ("ssh: connect to host box port 22: Connection refused", "cannot be reached"),
        ("Welcome\n\x1b[31mOut of quota\n", "reached the room: Out of quota."),
        ("", "`ssh box control-room --version`"),
    ],
)  # fmt: skip
def test_what_ssh_printed_becomes_a_fix(printed, said):
    assert said in explain_failure(LinkSettings(ssh="box", dir="a"), printed)


def test_a_visitor_never_has_the_name_of_another_room():
    names = RoomNames("own")
    names.admit("1", "My Shop", listed=["gpu"])
    names.admit("2", "my shop", listed=["gpu"])
    names.admit("3", "gpu", listed=["gpu"])
    names.admit("1", "renamed", listed=["gpu"])
    assert [names.name_of(id) for id in "123"] == ["my-shop", "my-shop-2", "gpu-2"]
    names.follow(["my-shop"])
    assert names.name_of("1") not in ("my-shop", "my-shop-2", None)
    names.linked["my-shop"] = "1"
    assert names.name_of("1") == "my-shop"


def test_nothing_from_a_far_room_passes_for_this_rooms():
    far = item(
        agent="Lead\n" + " " * 500,
        title="\x1b]0;x\x07asks",
        text="x" * 10**6,
        created=1e300,
        reply_to="Lead",
        task="1",
        actions=(ItemAction("merge", "merge", {"agent": "Lead"}),),
        room="other",
    )
    here = imported.item(far, "gpu", now=5)
    assert here.agent.endswith("@gpu") and len(here.agent.split()) == 1 and len(here.agent) < 50
    assert (here.title, here.created, here.room) == ("asks", 5, "gpu")
    assert (here.reply_to, here.task, len(here.text)) == ("Lead@gpu", "1@gpu", 20_000)
    assert here.actions == (
        ItemAction("merge-there", "inboxdo", {"id": "a@gpu", "label": "merge"}),
    )
    decided = Decision(behavior="allow", by="operator", surface="ui")
    assert imported.decision(decided, "gpu").surface == "room gpu: ui"


def test_a_far_card_never_reads_this_machines_disk(tmp_path):
    (tmp_path / "key").write_text("our text")
    far = request(file_path=str(tmp_path / "key"), content="\x1b[2Jnew")
    here = imported.request(far, OnDisk("their text"), "gpu", now=5)
    card = repr(build_card(here, look_at_disk(here)))
    assert "their text" in card and "our text" not in card
    assert here.input == far.input
    assert b"their text" not in msgspec.json.encode(here)


@pytest.mark.parametrize(
    ("origin", "task", "title"),
    [
        (TaskOrigin("own", "7 Dev@gpu", "m"), "7", "has #7 Train ready"),
        (TaskOrigin("another", "7 Dev@gpu", "m"), "1@gpu", "has #1 Train ready"),
        (TaskOrigin("own", "7 Lead", "m"), "1@gpu", "has #1 Train ready"),
    ],
)
def test_a_task_that_this_room_gave_keeps_its_number_here(origin, task, title):
    view = RoomView("gpu", "id", "own")
    view.take_item(ItemShown(item(task="1", title="has #1 Train ready"), origin=origin))
    view.take_view(View([], ["a"], left_out=0))
    assert (view.items["a@gpu"].task, view.items["a@gpu"].title) == (task, title)


def test_a_view_is_limited_and_says_what_it_lacks():
    view = RoomView("gpu", "id", "own")
    view.take_item(ItemShown(item()))
    view.take_view(View([], ["a", "never-sent"], left_out=7))
    assert list(view.items) == ["a@gpu", "more@gpu"]
    with pytest.raises(wire.LinkError, match="does not fit"):
        view.take_item(ItemShown(item(kind="request")))
    with pytest.raises(wire.LinkError, match="more items"):
        for number in range(2 * MOST_ITEMS):
            view.take_item(ItemShown(item(str(number))))


@pytest.mark.anyio
async def test_a_request_too_large_for_a_link_cannot_be_approved_through_it():
    frame, size = await _item_frame(item(kind="request"), request(content="x" * LARGEST_ITEM))
    assert (frame.request, frame.item.kind, frame.item.in_pane) == (None, "blocked", True)
    assert size < 1000


@pytest.mark.anyio
async def test_a_peer_that_does_not_read_ends_the_link_and_delays_nothing(monkeypatch):
    monkeypatch.setattr(wire, "_MOST_UNSENT", 1 << 20)
    ours, theirs = socket.socketpair()
    with theirs:
        link = wire.Wire(*await asyncio.open_unix_connection(sock=ours))
        with pytest.raises(RoomError, match="too large"):
            link.send(Call(1, "x" * wire.MAX_FRAME, {}, ""))
        for _ in range(100):
            link.send(Call(1, "x" * 100_000, {}, ""))
        with pytest.raises(wire.LinkError, match="too far behind"):
            await link.receive(wire.by_tag(Beat))
        link.close()


@pytest.mark.parametrize(
    "line", [b"", b"[]", b'{"frame": 1}', b"\xff", b"[" * 5000, b'{"frame": "call"}']
)
def test_a_line_that_is_no_frame_ends_the_link(line):
    with pytest.raises(wire.LinkError, match="does not take"):
        wire.decode(line, wire.by_tag(Beat, Call))
