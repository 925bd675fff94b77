"""The operator's hand on the traffic."""

from tests.relay.support import quick, unique


def test_pause_holds_all_traffic_or_one_agents(room, site):
    room.up({"Alice": quick(), "Bob": quick(), "Cy": quick()})
    assert site.json("pause", "bob") == {"paused": ["Bob"]}
    room.write("Bob", "TO: Cy\n\nfrom Bob")
    room.write("Alice", "TO: Bob\n\nto Bob")
    room.write("Alice", "TO: Cy\n\nto Cy")
    room.message(body="to Cy", status="delivered")
    assert [m["reason"] for m in room.messages(status="held")] == ["Bob's traffic is paused"] * 2
    site.run("pause")
    passed = room.message(id=room.send("Cy", "this one"), status="held")
    site.run("message", "pass", passed["id"])
    room.hears("Cy", "this one")
    assert "Paused: all traffic, Bob" in site.run("status").stdout
    site.run("resume")
    site.until(lambda: len(room.messages(status="delivered")) == 4)


def test_a_reviewed_message_can_be_edited_redirected_dropped_and_resent(room, site):
    room.up({"Alice": quick(), "Bob": quick(), "Cy": quick()}, relay={"review": ["Alice -> *"]})
    for text in ("wipe it", "wrong door", "noise"):
        room.write("Alice", f"TO: Bob\nTHREAD: plan\n\n{text}")
    room.message(body="noise")
    edited, moved, dropped = (m["id"] for m in room.messages(status="held", hold="review"))

    assert site.json("message", "edit", edited, "back it up")["status"] == "held"
    room.call("message", action="pass", id=edited)
    room.hears("Bob", "back it up\n(The operator edited this message.)")
    assert room.message(id=edited, status="delivered")["original"] == "wipe it"
    assert "already delivered" in site.run("message", "drop", edited, status=1).stderr

    assert "Did you mean Cy?" in site.run("message", "redirect", moved, "Cyy", status=1).stderr
    new = site.json("message", "redirect", moved, "Cy")["id"]
    room.hears("Cy", f"from Alice [{new}] [thread:plan]: wrong door")
    assert room.message(id=moved, status="dropped")["reason"] == f"redirected to Cy as {new}"

    site.run("message", "drop", dropped, "--reason", "not now")
    room.hears("Alice", "dropped by the operator: not now")
    site.run("message", "resend", dropped)
    room.hears("Bob", "noise")
    assert "wipe it" not in room.heard("Bob") and "wrong door" not in room.heard("Bob")

    assert [m["id"] for m in site.json("search", "WIPE", "alice")] == [edited]
    exported = site.run("export", "plan").stdout
    assert exported.startswith("# plan\n\n## Alice → Bob, ")
    assert "```text\nback it up\n```\n\nThe operator edited this." in exported


def test_a_pane_cannot_steer(room, site):
    room.up({"Alice": quick()}, relay={"review": "* -> *"})
    room.write("Alice", "TO: Alice\n\nheld")
    id = room.message(status="held")["id"]
    room.send("Alice", f"!do control-room message pass {id} 2> refused; touch done")
    site.until((site.project / "done").exists)
    assert "Only the operator" in (site.project / "refused").read_text()
    assert room.message(id=id)["status"] == "held"


def test_a_ring_of_agents_is_held_while_other_traffic_goes_on(room, site):
    room.up({name: quick() for name in "ABCD"}, relay={"max_hops": 4})
    (site.project / "hop").write_text(
        "next=$(echo $AGENT_RELAY_NAME | tr ABC BCA)\n"
        'printf "TO: $next\\n\\n!do sh hop" > $AGENT_RELAY_OUTBOX/m'
    )
    room.send("A", "!do sh hop")
    held = room.message(status="held")
    assert (held["hold"], held["hops"], held["from"]) == ("loop", 5, "B")
    room.write("D", "TO: C\n\nunrelated")
    room.hears("C", "unrelated")
    assert room.call("status")["loops"] == 1
    assert [item["id"] for item in site.json("continue")] == [held["id"]]
    room.message(id=held["id"], status="delivered")
    assert room.message(status="held")["hops"] == 5
    assert len(room.messages(body="!do sh hop")) == 11


def test_an_approval_or_a_persons_message_resets_the_count(room, site):
    room.up({"A": quick(), "B": quick()})

    def hop(sender, to, text):
        room.write(sender, f"TO: {to}\n\n{text}")
        return room.message(body=text, status="delivered")["hops"]

    assert hop("A", "B", "1") == 1
    assert hop("B", "A", "!do control-room ask Deploy {}") == 2
    room.call("approve", id=room.request()["id"])
    assert (hop("B", "A", "3"), hop("A", "B", "4")) == (1, 2)
    room.send("A", "carry on")
    assert hop("B", "A", "5") == 1


def test_typing_resets_the_count_and_its_draft_is_left_alone(room, site):
    bob = unique("Bob")
    room.up({bob: quick(), "Alice": quick()})
    room.write(bob, "TO: Alice\n\none")
    room.message(body="one", status="delivered")
    room.write("Alice", f"TO: {bob}\n\ntwo")
    assert room.message(body="two", status="delivered")["hops"] == 2
    screen = site.open()
    screen.until("two")
    screen.send("my draft")
    screen.until(lambda: room.agent(bob)["detail"] == "draft")
    room.write("Alice", f"TO: {bob}\n\nthree")
    assert room.message(body="three", reason=f"{bob} has a draft in its input")["hops"] == 1
    assert "draft" in room.inject(bob).ask(type="send_enter", id="e")["error"]
    screen.send("\x15")
    assert room.hears(bob, "three").startswith("Relay message from Alice")


def test_a_wrong_relay_setting_is_located(site):
    site.write({"A": quick()}, relay={"review": ["Lead to Bob"], "await_timeout": 30})
    problems = site.run("check", status=2).stderr
    assert "relay.review: 'Lead to Bob' is no route" in problems
    assert "relay.await_timeout: '30' is under a second" in problems
