"""The read-only pane and the Threads panel, by keys and mouse through a real terminal."""

from tests.agents.headless.support import ended, fake, runs, send, thread, turn


def test_cancel_reply_run_again_and_reset(site):
    site.up({"Ann": fake(site)})
    turn(site, "Ann", "first")
    screen = site.open(cols=80, rows=24)
    screen.until("read-only")
    ways = (lambda: screen.send("ignored\r\x03"), lambda: screen.click("cancel ·"))
    for count, cancel in enumerate(ways, 2):
        send(site, "Ann", "hang")
        screen.until(lambda n=count: site.screen("Ann").count("hanging") == n - 1)
        screen.until("cancel ·")
        cancel()
        assert ended(site, "Ann", count) == ("interrupted", "The operator cancelled this turn.")
        screen.gone("cancel ·")
    assert not site.running("sleep")
    assert "ignored" not in site.screen("Ann")

    screen.command("t")
    screen.until("3 turns · 10 in · 5 out")
    screen.send("\r")
    screen.until("Output · usage unknown")
    screen.send("g")
    screen.until("Output · 10 in · 5 out")
    screen.send("e")
    screen.until("Run it again")
    screen.send("\x05-edited\x13")
    screen.until(lambda: len(runs(site)) == 4)
    assert runs(site)[-1]["prompt"].endswith("]: first-edited")
    screen.until("4 turns")
    screen.send("R")
    screen.until("New message")
    screen.send("more\r")
    screen.until("5 turns")
    screen.send("S")
    screen.until("Reset Ann's session?")
    screen.send("y")
    screen.until("session none")
    assert thread(site, "Ann")["session"] is None
