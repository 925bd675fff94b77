"""Protocol v1, frame by frame, for what the real clients never send or show."""

import contextlib
import socket

from tests.relay.support import Frames, quick

IDLE = {"Shell": {"command": "cat"}}


def say(client, to, body, **fields):
    return client.send("SEND", {"kind": "message", "body": body}, to=to, **fields)


def ack(client, frame, **more):
    client.send("ACK", {"ack_id": frame["id"], "seq": frame["delivery"]["seq"], **more})


def test_handshake_eviction_and_reserved_names(room):
    room.up(IDLE)
    first = room.connect("Ext")
    assert first.welcome["server"] == {"max_frame_bytes": 1 << 20, "heartbeat_ms": 5000}
    first.send("HELLO", {"agent": "Ext"})
    assert first.next("ERROR")["payload"]["message"] == "Unexpected HELLO"
    second = room.connect("Ext")
    error = first.next("ERROR")["payload"]
    assert (error["code"], error["fatal"]) == ("DUPLICATE_CONNECTION", True)
    for name in ("shell", "operator", "a]: b"):
        client = room.connect()
        client.send("HELLO", {"agent": name})
        assert client.next("ERROR")["payload"]["code"] == "UNAUTHORIZED"
    tabs = [room.connect("Ann", entityType="user") for _ in range(2)]
    say(second, "@users", "hello")
    assert [tab.next("DELIVER")["delivery"]["originalTo"] for tab in tabs] == ["@users"] * 2
    second.send("BYE")
    assert second.next("BYE") and second.read() is None
    clients = {client["name"]: client["connected"] for client in room.call("status")["clients"]}
    assert clients == {"Ext": False, "Ann": True}


def test_what_is_not_acknowledged_comes_again_under_its_id(room, site):
    room.up(IDLE)
    sender, client = room.connect("Src"), room.connect("Ext")
    for body in ("taken", "missed", "refused"):
        say(sender, "Ext", body)
    taken, missed, refused = (client.next("DELIVER") for _ in range(3))
    ack(client, taken)
    client.send("NACK", {"ack_id": refused["id"], "code": "INVALID", "message": "not mine"})
    notice = sender.next("DELIVER")
    assert notice["from"] == "system" and "Ext refused it: not mine" in notice["payload"]["body"]
    assert client.next("DELIVER") | {"ts": 0} == missed | {"ts": 0}
    assert sender.next("PING")["payload"]["nonce"]

    resumed = room.connect("Ext", session={"resume_token": client.welcome["resume_token"]})
    assert resumed.welcome["session_id"] == client.welcome["session_id"]
    assert resumed.next("DELIVER")["delivery"] == missed["delivery"]
    assert missed["delivery"]["seq"] == 2

    resumed.catch_up()
    site.kill_room()
    site.run("up", "-d")
    room.send("Ext", "while away")
    back = room.connect()
    back.send(
        "HELLO", {"agent": "Ext", "session": {"resume_token": client.welcome["resume_token"]}}
    )
    assert back.read()["payload"]["code"] == "RESUME_TOO_OLD"
    assert back.next("DELIVER")["id"] == missed["id"]
    assert back.next("DELIVER")["payload"]["data"] == {"_offlineQueued": True}


def test_channel_queries_and_errors_that_name_their_request(room):
    room.up({"Bob": quick(channels=["dev"])})
    client = room.connect("Ext")
    blocking = {"sync": {"blocking": True, "correlationId": "c", "timeoutMs": 50}}
    for code, id in (
        ("UNAUTHORIZED", client.send("CHANNEL_MESSAGE", {"channel": "#dev", "body": "hi"})),
        ("NOT_FOUND", say(client, "Nobody", "hi")),
        ("BAD_REQUEST", client.send("SEND", {"body": 7}, to="Bob")),
        ("BAD_REQUEST", client.send("VOTE")),
        ("INTERNAL", say(client, "Bob", "well?", payload_meta=blocking)),
    ):
        error = client.next("ERROR")
        assert (error["id"], error["payload"]["code"]) == (id, code)
    assert error["payload"]["message"] == "ACK timeout after 50ms"
    client.send("CHANNEL_JOIN", {"channel": "#dev"})
    for query in ("CHANNEL_INFO", "CHANNEL_MEMBERS"):
        client.send(query, {"channel": "#dev"})
        members = client.next(query)["payload"]["members"]
        assert [(m["name"], m["status"]) for m in members] == [("Bob", "online"), ("Ext", "online")]


def test_a_client_obeys_review_and_answers_a_pane_by_an_explicit_ack(room):
    room.up({"Bob": quick()}, relay={"review": "Spy -> *"})
    client, spy = room.connect("Ext"), room.connect("Spy")
    say(spy, "Ext", "psst")
    assert room.message(body="psst")["status"] == "held"
    client.send("INBOX", {"agent": "Ext"})
    assert client.read()["payload"] == {"messages": []}
    room.write("Bob", "TO: Ext\nAWAIT: 1m\n\nready?")
    question = client.next("DELIVER")
    correlation = question["payload_meta"]["sync"]["correlationId"]
    ack(client, question, correlationId=correlation, response="yes")
    assert room.hears("Bob", "from Ext").endswith(": yes")
    assert room.message(body="ready?")["status"] == "answered"


def test_bad_and_stalled_clients_harm_no_other(room, site):
    room.up(IDLE, relay={"queue_limit": 5})
    good, stalled = room.connect("Good"), room.connect("Stalled")
    for data in (b"\xff\xff\xff\xff", b"\0\0\0\0\x32{", b"\0\0\0\x02{]", b"\0\0\0\x02[]"):
        bad = room.connect()
        bad.socket.sendall(data)
        assert bad.read()["payload"]["fatal"] and bad.next("BYE")
        with contextlib.suppress(ConnectionResetError):
            assert bad.read() is None
    room.connect().socket.sendall(b"\0\0\1\0half a frame")
    flood = room.connect("Flood")
    ids = [say(flood, "Stalled", "x" * 400_000) for _ in range(8)]
    say(good, "Good", "half a pair \ud83d")
    assert good.next("DELIVER")["payload"]["body"] == "half a pair ?"
    assert flood.next("BUSY")["payload"]["queue_depth"] == 5
    assert [flood.next("ERROR")["id"] for _ in range(3)] == ids[5:]
    assert room.message(to="Stalled", status="queued")["reason"] == "Stalled is not reading"
    assert len({stalled.next("DELIVER")["id"] for _ in range(5)}) == 5


def test_a_client_that_has_hung_up_is_still_heard(room):
    room.up({"Bob": quick()})
    client = room.connect()
    for n in range(150):
        say(client, "Bob", f"n{n}.", **{"from": "Once"})
    client.send("STATUS")
    client.socket.shutdown(socket.SHUT_WR)
    assert client.read()["type"] == "STATUS_RESPONSE" and client.read() is None
    assert [m["body"] for m in room.messages(from_="Once")] == [f"n{n}." for n in range(150)]


def test_a_project_with_a_long_path_still_has_its_socket(room, site, monkeypatch):
    site.project = site.project / ("deep" * 30)
    site.project.mkdir()
    room.up(IDLE)
    monkeypatch.chdir(site.project)
    with Frames(".agent-relay/relay.sock") as client:
        client.send("STATUS")
        assert client.read()["payload"]["agentCount"] == 1
