"""Channels, Threads, the composer, help and the palette."""

import re

from control_room.base import qr
from tests.support.site import bot


def test_the_composer_completes_a_name_and_the_panel_follows_delivery(site):
    site.up({"Alice": bot("--osc"), "Robert": bot("--osc")})
    screen = site.open()
    screen.until("Robert idle")
    screen.command("2draft")
    screen.command("mro\t[red]Hello[/]\nthere\tgreeting\r")
    screen.until("operator → Robert · greeting")
    screen.until("[red]Hello[/]")
    screen.until("Robert has a draft in its input")
    screen.send("\x15")
    screen.until("✓ delivered")
    assert site.heard("Robert")[0].endswith("[thread:greeting]: [red]Hello[/]\nthere")


def test_a_refused_message_keeps_its_text(site):
    site.up({"Alice": bot()})
    screen = site.open()
    screen.until("detach")
    screen.command("mNobody\tprecious words\r")
    screen.until("Nobody is called 'Nobody'")
    screen.send("\x1b[27u")
    screen.gone("precious words")
    screen.command("m")
    screen.until("precious words")
    screen.send("\t\r")
    screen.gone("New message")

    screen.command("mtell me more\r")  # It begins with no name, so it is all text.
    screen.until(lambda: site.messages(to="Alice", body="tell me more"))
    screen.command("mAlcie hello\r")
    screen.until("Did you mean Alice?")


def test_filters_and_threads(site):
    site.up({"Alice": bot("--osc", channels=["dev"]), "Bob": bot("--osc", channels=["dev"])})
    screen = site.open()
    (site.outbox("Alice") / "a").write_text("TO: #dev\nTHREAD: build\n\nThe build is red.")
    (site.outbox("Alice") / "b").write_text("TO: operator\n\nA word in private.")
    for text in ("1 needs you", "The build is red.", "A word in private."):
        screen.until(text)
    site.run("inbox", "clear")
    screen.until("inbox empty")
    screen.click(" #dev ")
    screen.gone("A word in private.")
    screen.command("t")
    screen.until("≡ build")
    screen.send("\r")
    screen.until("Thread build")
    screen.until("delivered · Bob")
    screen.send("qG\r")
    screen.until("Bob's turns")


def test_help_the_palette_and_the_qr_code_on_a_small_screen(site):
    site.up({"Alice": bot(), "Bob": bot()}, http={})
    screen = site.open(cols=80, rows=24)
    screen.until("detach")
    screen.command("?")
    screen.until("Go to the inbox")
    screen.send("q")
    screen.command(":go to bob\r")
    screen.until("┏━ 2 Bob")
    screen.command("W")
    screen.until("It works once")
    link = re.search(r"http://\S+", screen.text())[0]
    assert all(row in screen.text() for row in qr.rows(link))
    screen.resize(80, 20)
    screen.until("The QR code needs 4 more rows")
    screen.send("\x1b[27u")
    screen.command(":stop the\r")
    screen.until("Stop shop?")
    screen.send("\rn")
    screen.gone("Stop shop?")
    screen.command("qy")
    assert screen.exit_status() == 0
    assert screen.restored
    site.until(lambda: not site.processes())
