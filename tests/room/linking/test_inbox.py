"""A linked room's items, by command, on the screen and on Telegram."""

import contextlib
import json
import sqlite3

from tests.support.asking import answer, ask
from tests.support.linking import beside, cut, cuttable, over_ssh, wait_link
from tests.support.site import bot
from tests.transports.support import wait_for
from tests.ui.test_steering import press


def ids(site):
    return [item["id"] for item in site.call("inbox")]


def current_pane(site):
    with contextlib.closing(sqlite3.connect(site.database)) as db:
        view = db.execute("SELECT value FROM facts WHERE key = 'view'").fetchone()
    return view and json.loads(view[0])["current"]


def test_commands_cover_a_linked_room_which_alone_decides(site):
    api = beside(site, "api")
    api.write({"Dev": bot("--osc")}, rooms={"front": {"dir": "../shop"}})
    site.up({"Lead": bot("--osc")}, rooms={"api": {"dir": "../api"}})
    wait_link(site, "api")
    wait_link(api, "front")
    said = ask(api, "Bash", {"command": "make"}, "Dev")
    request, own = site.wait_request(), api.wait_request()
    assert request == own | {
        "id": f"{own['id']}@api",
        "agent": "Dev@api",
        "room": "api",
        "stale": False,
    }
    assert len(site.json("pending", "--all")) == 1
    assert "Dev@api wants to run: make" in site.run("inbox").stdout
    status = site.run("status").stdout
    assert "Dev@api" in status and "Link to api: up." in status and "@front" not in status
    assert site.agent("Dev@api")["cli"] == "generic"
    assert [report["agent"] for report in site.json("summary")] == ["Lead", "Dev@api"]

    approve = f"control-room approve {request['id']}; control-room screen Dev@api"
    site.call("send", to="Lead", text=f"!do ({approve}) 2> refused.tmp; mv refused.tmp refused")
    site.until((site.project / "refused").exists)
    assert (site.project / "refused").read_text().count("Only th") == 2

    assert "allowed for Dev@api" in site.run("approve", request["id"], "--always").stdout
    assert site.call("pending") == []
    assert json.loads(site.until(lambda: said.exists() and said.read_text()))["behavior"] == "allow"
    assert api.call("audit")[-1]["surface"] == "room front: cli"
    assert "already approved" in site.run("deny", request["id"], status=1).stderr

    (api.outbox("Dev") / "a").write_text("TO: operator\n\nHex too?")
    (id,) = site.until(lambda: ids(site))
    assert "Replied to Dev@api" in site.run("inbox", "reply", id, "Yes, hex.").stdout
    api.until(lambda: "Yes, hex." in str(api.heard("Dev")))
    site.wait_screen("Dev@api", "Yes, hex.")
    (api.outbox("Dev") / "b").write_text("TO: operator\n\nDone.")
    (id,) = site.until(lambda: ids(site))
    assert site.call("inboxclear") == [id]
    assert ids(site) == ids(api) == []

    api.call("send", to="Dev", text="!do kill -9 $PPID")
    site.until(lambda: "exit-Dev@api" in ids(site))
    site.run("inbox", "do", "exit-Dev@api", "restart")
    assert "exit-Dev@api" not in ids(site)


def test_the_screen_answers_visits_and_goes_stale_over_ssh(site, machine):
    far = machine("train")
    far.up({"Ops": bot("--osc"), "Dev": bot("--osc")})
    site.up({"Lead": bot("--osc")}, rooms={"gpu": over_ssh(site, far)})
    screen = site.open()
    screen.until("Dev@gpu idle")
    (far.project / "real.txt").write_text("what is there\n")
    (far.project / "notes").symlink_to("real.txt")
    said = ask(far, "Write", {"file_path": "notes", "content": "new\n"}, "Dev")
    for text in ("Dev@gpu wants to write", "leads through a link", "what is there", "1 needs you"):
        screen.until(text)

    keys = far.sshd.authorized_keys.read_text()
    far.sshd.authorized_keys.write_text("")
    for session in far.sshd.sessions():
        session.suspend()  # Nothing tells this room that the link has died.
    screen.send("still typing")
    screen.until("> still typing")
    screen.until("takes no answer")
    screen.until("gpu down")
    wait_link(site, "gpu", "down", "wants a password")
    (request,) = site.call("pending")
    assert request["stale"]
    assert "nothing was done" in site.run("approve", request["id"], status=1).stderr
    far.sshd.cut()
    far.sshd.authorized_keys.write_text(keys)
    site.until(lambda: "link-gpu" in ids(site))
    site.run("inbox", "do", "link-gpu", "retry")
    screen.until("y approve")
    screen.command("a")
    press(screen, "n", lambda: not far.call("pending"))
    assert answer(screen, said)["behavior"] == "deny"
    assert far.call("audit")[-1]["surface"] == "room shop: ui"

    site.until(lambda: not site.call("pending"))
    screen.gone("wants to write")
    screen.click("Dev@gpu")
    for next_visit in ("N", None):
        screen.until(lambda: screen.text().startswith(" train  on ") and screen.shows_room())
        screen.command("d")
        screen.until(lambda: screen.text().startswith(" shop ") and screen.shows_room())
        if next_visit:
            screen.command(next_visit)
    far.until(lambda: current_pane(far) == "Dev")
    screen.command("d")
    assert screen.exit_status() == 0 and screen.restored
    assert screen.text().count("Detached") == 1


def test_telegram_shows_far_cards_and_takes_no_answer_while_they_are_stale(site, telegram):
    api = beside(site, "api")
    api.up({"Dev": bot("--osc"), "Gem": bot("--osc")}, relay={"review": ["Dev -> Gem"]})
    rooms = {"api": cuttable(site, api)}
    site.up({"Lead": bot()}, channels={"phone": telegram.settings()}, rooms=rooms)
    wait_for(site, "phone", "up")
    ask(api, "Bash", {"command": "make"}, "Dev")
    card = telegram.wait("Dev@api wants to run")
    id = site.wait_request()["id"]
    with cut(site, "api"):
        site.until(lambda: not card.buttons)
        assert "takes no answer" in card.text
        assert "nothing was done" in telegram.toast(telegram.press(card, data=f"allow:{id}"))
    site.until(lambda: card.buttons)
    assert telegram.toast(telegram.press(card, "Allow")) == "Approved."
    assert api.call("audit")[-1]["surface"] == "room shop: telegram #phone: user 1001: ann"
    site.until(lambda: "Approved by operator" in card.text)

    (api.outbox("Dev") / "a").write_text("TO: Gem\n\nDelete the cart.")
    telegram.press(telegram.wait("Delete the cart."), "Pass")
    api.until(lambda: "Delete the cart." in str(api.heard("Gem")))
