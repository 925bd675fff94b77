"""The operator's hand on the relay, by key."""

from tests.support.asking import room
from tests.support.site import bot


def write(site, sender, text, name="m"):
    (site.outbox(sender) / name).write_text(text)


def press(screen, key, done):
    """A key that follows a change of selection too soon is refused, so a person presses again."""

    def pressed():
        if not done():
            screen.send(key)
            screen.idle(0.8)
        return done()

    screen.until(pressed)


def test_review_by_key(site):
    screen = room(site, "A", "B", "C", settings={"relay": {"review": ["A -> *"]}})
    for name in ("first", "second", "third"):
        write(site, "A", f"TO: B\n\n{name} text", name)
        screen.until(f"{name} text")
    screen.until("3 need you")
    screen.command("ce")
    screen.until("Edit the message")
    screen.send("\x17words\x13")
    screen.until("· edited")
    screen.send("yy")  # The second must not pass the next message unseen.
    screen.until("2 need you")
    screen.until(lambda: "first words" in str(site.heard("B")))
    assert site.messages(body="second text")[0]["status"] == "held"
    press(screen, "n", lambda: site.messages(status="dropped"))
    press(screen, "d", lambda: "Send it elsewhere" in screen.text())
    screen.send("C\r")
    screen.until(lambda: site.messages(to="C"))
    assert "second text" not in str(site.heard("B"))
    screen.command("/first\r")
    screen.until("Before the operator edited it")


def test_pause_all_or_one(site):
    screen = room(site, "A", "B")
    for key in "pP":
        screen.command(key)
        screen.until("‖ paused")
        write(site, "B", f"TO: A\n\nduring {key}")
        screen.until("‖ held")
        screen.command(key)
        screen.until(lambda key=key: f"during {key}" in str(site.heard("A")))
        screen.gone("‖")


def test_one_key_lets_a_loop_go_on(site):
    reply = "!do printf 'TO: {}\\n\\n{}' > $AGENT_RELAY_OUTBOX/m"
    (site.project / "back").write_text("TO: A\n\nthe last hop")
    site.up({"A": bot("--osc"), "B": bot("--osc")}, relay={"max_hops": 1})
    screen = site.open()
    site.run("send", "A", reply.format("B", "!do cp back $AGENT_RELAY_OUTBOX/m"))
    screen.until("loop held: Ctrl+\\ g")
    screen.command("g")
    screen.until(lambda: "the last hop" in site.heard("A")[-1])


def test_resend_export_and_waiting(site):
    screen = room(site, "A", "B")
    write(site, "A", "TO: Nobody\nTHREAD: plan\n\nlost words")
    screen.until("✗ failed")
    screen.until(lambda: site.heard("A"))
    screen.click("✗ failed")
    screen.until("s resend")
    screen.send("s")
    screen.until("Send it again")
    screen.send("B\r")
    screen.until(lambda: "lost words" in str(site.heard("B")))
    screen.command("t")
    screen.until("≡ plan")
    screen.send("x")
    screen.until("Exported to")
    assert "lost words" in (site.project / ".agent-relay/exports/plan.md").read_text()
    write(site, "A", "TO: operator\nAWAIT: true\n\nMay I?")
    screen.until("A asks you")
