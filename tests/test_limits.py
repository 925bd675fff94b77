"""Past each limit of docs/limits.md comes a refusal, under a cap on memory and processor time."""

import contextlib
import json
import multiprocessing
import os
import shlex
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from control_room.base import json_limits
from control_room.base.errors import UsageError
from control_room.base.paths import RoomPaths
from control_room.config import load
from control_room.relay import continuity, inline
from control_room.relay.format import Unreadable, parse
from control_room.relay.rate_limit import RateLimit, RateLimitExceeded
from control_room.terminal.input import Decoder, HugePaste, Paste
from tests.relay.support import Lines, Room, quick, unique
from tests.rules.support import bash, call, outcome
from tests.support.caps import cap
from tests.transports.support import Api

MB = 1 << 20


def under_caps(function, *args, **named):
    cap(seconds=5)  # The dearest call needs about half a second.
    return function(*args, **named)


@pytest.fixture(scope="module")
def capped():
    """Calls a function in another process. The caps end that one, and so fail the test."""
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as pool:
        yield lambda *args, **named: pool.submit(under_caps, *args, **named).result()


def nested(depth):
    return "[" * depth + "]" * depth


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=list(table))


# Each parser


def team(size):
    return "agents:\n" + "".join(f"  A{n}: {{cli: x}}\n" for n in range(size))


def options(text):
    return f"{team(1)}channels:\n  a:\n    transport: x\n{text}"


def doubling(form):
    return options(
        "    a0: &a0 {b: c}\n"
        + "".join(f"    a{n + 1}: &a{n + 1} {form.replace('@', f'*a{n}')}\n" for n in range(25))
    )


def load_config(path, environ):
    os.environ["XDG_CONFIG_HOME"] = str(path.parent)
    try:
        return len(load.load(RoomPaths(path), environ).agents)
    except UsageError as refusal:
        return str(refusal)


@cases(
    {
        "size": (team(1) + "#" * MB, "is over 1 MB"),
        "agents": (team(257), "at most 256 agents"),
        "depth": ("agents: " + nested(400_000), ":1: this nests over 32 levels"),
        "values": ("agents: [" + "a," * 400_000 + "]", "holds over 100,000 values"),
        "aliases": (doubling("[@, @]"), "expands to over 100,000 values"),
        "merges": (doubling("{<<: [@, @]}"), "expands to over 100,000 values"),
        "a cycle": (options("    a: &a [*a]"), "nests over 32 levels"),
        "variables": (options("    a: " + "${V}" * 200_000), "or 16 MB"),
        "pattern": (f"agents: {{A: {{cli: x, ready: {'a' * 2001}}}}}", "over 2,000 characters"),
        "rule": (f"permissions: {{deny: Bash({'a' * 2000})}}", "longer than 2000 characters"),
        "rule, spelled out": (f"permissions: {{deny: Read({'a' * 1993}/)}}", "longer than 2000"),
        "key": (f"{team(1)}keys: {{zoom: '{'f, ' * 300_000}'}}", "over 200 characters"),
        "mistakes": ("".join(f"x{n}: 1\n" for n in range(5_000)), "...and more."),
        "a long mistake": ("theme: " + "x" * 900_000, "Accepted: auto"),
    }
)
def test_a_file_past_a_limit_is_refused_in_a_few_lines(case, capped, tmp_path):
    (path := tmp_path / "agents.yaml").write_text(case[0])
    said = capped(load_config, path, {"V": "x" * 100_000})
    assert case[1] in said
    assert len(said) < 10_000


def test_the_largest_team_is_read(capped, tmp_path):
    (path := tmp_path / "agents.yaml").write_text(team(256).ljust(MB, "#"))
    assert capped(load_config, path, {}) == 256


def read_outbox(text):
    try:
        return parse(text.encode()).body
    except Unreadable as refusal:
        return str(refusal)


@cases(
    {
        "depth": ('{"to": "Bob", "body": "hi", "x": ' + nested(100) + "}", "nests over 100 levels"),
        "digits": ('{"to": "Bob", "body": ' + "9" * 5000 + "}", "9" * 5000),
        "NaN": ('{"to": "Bob", "body": "as it is", "x": NaN}', "as it is"),
        "headers": ("TO: Bob\n" + "A: b\n" * 100_000 + "\nhi", "A: b\nA: b"),
        "blanks": ("TO: Bob\n\na" + " " * MB + "b", " b"),
    }
)
def test_a_huge_outbox_file_is_read_or_refused(case, capped):
    assert case[1] in capped(read_outbox, case[0])


def find_inline(unit):
    return len(list(inline.find(unit * (MB // len(unit)))))


@pytest.mark.parametrize("unit", ["->relay:a <<<", "x ->relay:a[thread:\n", "x ->relay:a b <<< "])
def test_a_flood_of_unfinished_inline_forms_is_no_command(unit, capped):
    assert capped(find_inline, unit) == 0


def test_huge_notes_are_cut(capped):
    notes = capped(continuity.saved, continuity.Notes(), "-" + " " * MB + "x")
    assert len(capped(continuity.render, notes)) <= 4000


@pytest.mark.parametrize(
    "line",
    [
        "ls " + "x" * 1_000_000,
        "ls;" * 10_000,
        "a|" * 15_000,
        "a>b " * 7_000,
        "echo " + "$(" * 5_000 + ")" * 5_000,
        "echo " + '"${x:-' * 4_000,
        "(" * 30_000,
        "eval " * 5_000 + "ls",
        "sudo " * 1_000 + "ls",
        "cat <<A " * 3_000,
        "git " + "{a,b}" * 5_000,
        "ls " + "{a,b}{a,b}{a,b}{a,b}{a,b} " * 1_000,
        "${x" + "=]" * 15_000,
        "cd a; cd b; cd c; cd d; rm " + " ".join(map(str, range(1_900))),
    ],
    ids=lambda line: line[:12],
)
def test_a_huge_line_is_asked_about(line, capped):
    assert capped(outcome, bash(line), allow=["Bash"], deny=["Bash(git push *)"]) == "ask"


@pytest.mark.parametrize(
    "one",
    [
        call("Grep", glob=["*.py"] * 501 + [".env"]),
        call("Grep", glob="*" * MB),
        call("Read", file_path="a/" * 129 + "b"),
        call("Read", file_path="a" * 4097),
    ],
)
def test_a_call_that_names_too_much_is_asked_about(one, capped):
    assert capped(outcome, one, allow=["Read"], deny=["Read(**/.env)"]) == "ask"


def paste(size):
    data, decoder = b"\x1b[200~" + b"x" * size + b"\x1b[201~k", Decoder()
    found = [e for at in range(0, len(data), 4093) for e in decoder.feed(data[at : at + 4093])]
    return [type(found[0]), *(key.spelling for key in found[1:])]


def test_none_of_a_huge_paste_is_kept_or_taken_for_keys(capped):
    assert capped(paste, 16 * MB) == [Paste, "k"]
    assert capped(paste, 16 * MB + 1) == [HugePaste, "k"]


TEXT = st.text('[]{},"\\a', max_size=5)


@given(st.integers(97, 103), st.lists(TEXT, min_size=1), st.booleans())
def test_the_depth_of_json_is_that_of_its_values_whatever_its_texts_hold(depth, texts, as_keys):
    value = texts
    for level in range(depth - 1):
        text = texts[level % len(texts)]
        value = {text: value} if as_keys else [text, value, text]
    with pytest.raises(ValueError) if depth > 100 else contextlib.nullcontext():
        json_limits.check_json(json.dumps(value).encode())


def test_the_rate_is_each_senders_own_and_starts_again_each_minute():
    def refusal(sender, now):
        try:
            return pace.count(sender, 2, now)
        except RateLimitExceeded as error:
            return "told" if error.first else "untold"

    pace = RateLimit()
    assert [refusal("A", now) for now in (1, 2, 3, 60)] == [None, None, "told", "untold"]
    assert [refusal("B", 60), refusal("A", 61)] == [None, None]


# One room, which has to outlive them all


@pytest.fixture
def room(site):
    room = Room(site)
    room.name = unique("Al")
    agents = {room.name: quick(), "Fast": quick()}
    room.up(agents, channels={"web": {"transport": "http-ui"}}, relay={"max_rate": 20})
    cap(room.call("status")["pid"], seconds=60)
    return room


def test_a_room_refuses_what_is_past_a_limit_and_goes_on(room, site):
    for check in (files, control, frames, clients, groups, lines, http, rate, requests, screen):
        check(room, site)
        room.send(room.name, f"after {check.__name__}")
        room.hears(room.name, f"after {check.__name__}")


def files(room, site):
    huge = site.outbox(room.name) / "huge.tmp"
    with huge.open("wb") as file:
        file.truncate(8 << 30)
    huge = huge.rename(huge.with_suffix(""))
    room.hears(room.name, "it is over 2 MB")
    huge.unlink()
    room.write(room.name, "TO: operator\n\n" + "x" * (MB + 1))
    room.hears(room.name, "The message is over 1 MB")


def control(room, site):
    def refusal(text):
        with Lines(json.loads(room.address().read_text())["socket"]) as client:
            with contextlib.suppress(BrokenPipeError):
                client.socket.sendall(f'{{"op": "status", "x": {text}}}\n'.encode())
            return client.read()["error"]

    assert "over 32 MB" in refusal(f'"{"x" * 32 * MB}"')
    assert "over 1,000,000 values" in refusal(f"[{'[],' * 2 * MB}1]")
    assert "nests over 100 levels" in refusal(nested(100))
    assert "over 1 MB" in site.run("send", "operator", "-", input="x" * (MB + 1), status=1).stderr


def frames(room, site):
    client = room.connect("Deep")
    deepest = {"a": json.loads(nested(97))}
    client.send("SEND", {"body": "deepest", "data": deepest}, to="Deep")
    assert client.next("DELIVER")["payload"]["data"] == deepest
    client.send("MESSAGES_QUERY", {"to": "Deep"})
    assert client.next("MESSAGES_RESPONSE")["payload"]["messages"][0]["data"] == deepest
    client.send("SEND", {"body": "deeper", "data": {"a": deepest}}, to="Deep")
    assert "nests over 100 levels" in client.next("ERROR")["payload"]["message"]
    client = room.connect()
    client.socket.sendall((MB + 1).to_bytes(4))
    assert client.next("ERROR")["payload"]["fatal"]


def clients(room, site):
    client = room.connect()
    for n in range(501):
        client.send("UNSUBSCRIBE", {"topic": "t"}, **{"from": f"C{n}"})
    client.send("LIST_AGENTS")
    names = [agent["name"] for agent in client.next("LIST_AGENTS_RESPONSE")["payload"]["agents"]]
    assert len(names) == 2 + 500 and "C500" in names and "C0" not in names
    for name in names[2:]:  # They would make each later change dearer.
        client.send("REMOVE_AGENT", {"name": name})
    client.catch_up()


def groups(room, site):
    def errors():
        return [f["payload"]["message"] for f in client.catch_up() if f["type"] == "ERROR"]

    client = room.connect("Joiner")
    for kind, undo, field, what in (
        ("SUBSCRIBE", "UNSUBSCRIBE", "topic", "topics"),
        ("SHADOW_BIND", "SHADOW_UNBIND", "primaryAgent", "shadowed names"),
        ("CHANNEL_JOIN", "CHANNEL_LEAVE", "channel", "channels"),
    ):
        for n in range(1001):
            client.send(kind, {field: f"g{n}"})
        assert set(errors()) == {f"The room has 1,000 {what}, and takes no more. Use one of them."}
        client.send(undo, {field: "g0"})
        client.send(kind, {field: "another"})
        assert errors() == []


def lines(room, site):
    client = room.inject(room.name)
    assert "nests over" in client.ask(type="status", x=json.loads(nested(100)))["message"]
    with contextlib.suppress(ConnectionError):
        client.send(type="status", x="x" * 2 * MB)
    assert "over 2 MB" in client.read()["message"]


def http(room, site):
    send = partial(Api(site).call, "POST", "/api/channels/web/send")
    assert send({"text": "x" * 4 * MB})[0] == 413
    status, answer = send({"text": "hi", "x": json.loads(nested(100))})
    assert status == 400 and "nests over" in answer["message"]
    assert 429 in [send({"text": "hi"})[0] for _ in range(41)]


def rate(room, site):
    """Twice the limit and one more are too many, wherever the minute ends."""
    client = room.connect("Flood")
    for _ in range(41):
        client.send("SEND", {"body": "hi"}, to="operator")
    assert client.next("ERROR")["payload"]["code"] == "BUSY"
    for _ in range(41):
        room.write("Fast", "TO: operator\n\nhi")
    room.hears("Fast", "relay.max_rate")
    site.until(lambda: len(room.messages(from_="Fast")) == 41)
    assert len(room.messages(from_="system", to="Fast")) <= 2


ASKER = """
import os, select, socket
askers = [socket.socket(socket.AF_UNIX) for _ in range(201)]
for asker in askers:
    asker.connect(os.environ["CONTROL_ROOM_SOCKET"])
    asker.sendall(b'{"op": "ask", "tool": "X", "input": {}, "cwd": ""}' + bytes([10]))
answered, _, _ = select.select(askers, [], [])
open("answer.tmp", "wb").write(answered[0].recv(4096))
os.rename("answer.tmp", "answer")
"""


def requests(room, site):
    (site.project / "asker.py").write_text(ASKER)
    room.send("Fast", f"!do {shlex.quote(sys.executable)} asker.py")
    site.until((site.project / "answer").exists)
    answer = json.loads((site.project / "answer").read_text())["result"]
    assert answer["behavior"] == "deny" and "Fast has 200 open requests" in answer["message"]
    site.until(lambda: not room.call("pending"))


def screen(room, site):
    terminal = site.open()
    terminal.until("detach")
    terminal.send(f"\x1b[200~{'x' * (16 * MB + 1)}\x1b[201~")
    terminal.until("That paste is over 16 MB")
