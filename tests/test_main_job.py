"""The job that the product is for: two real Claude Code agents, driven through a real terminal."""

import pytest

from tests.support.clis import saw, slow, use_claude


@pytest.fixture
def room(site):
    """Alice has written to Bob, and Bob's request is on the screen."""
    letter = {"file_path": f"{site.outbox('Alice')}/m1", "content": "TO: Bob\n\nMake the marker."}
    command = {"command": "touch marker.txt", "description": "Create the marker"}
    model = use_claude(
        site,
        [
            {"match": "Ask Bob", "steps": [{"tool": "Write", "input": letter}, {"text": "Asked."}]},
            {
                "match": "from Alice .*Make the marker",
                "steps": [{"tool": "Bash", "input": command}, {"text": "Bob has finished."}],
            },
        ],
    )
    site.write({"Alice": {"cli": "claude", "task": "Ask Bob."}, "Bob": {"cli": "claude"}})
    screen = site.open()
    for text in ("1 Alice · claude", "2 Bob · claude", "Alice → Bob", "❯ Relay message from Alice"):
        screen.until(text, 60)
    screen.until("Bob wants to run")
    screen.until("$ touch marker.txt")
    assert not (site.project / "marker.txt").exists()
    return screen, model


def test_approve_then_detach_and_come_back(site, room):
    screen, _ = room
    screen.command("ay")
    screen.until("Bob has finished.")
    assert (site.project / "marker.txt").exists()
    pids = [agent["pid"] for agent in site.json("status")["agents"]]

    screen.command("d")
    assert screen.exit_status() == 0
    assert screen.restored
    assert "The agents keep running" in screen.text()

    again = site.open("attach")
    again.until(again.shows_room)
    again.command("1")  # The summary opens if Bob's turn ended after the detach.
    for text in ("Asked.", "Bob has finished.", "Alice → Bob", "✓ delivered"):
        again.until(text)
    assert [agent["pid"] for agent in site.json("status")["agents"]] == pids
    again.command("t")
    again.until("Bob turns")
    again.until("✓ done")


def test_deny_with_a_reason(site, room):
    screen, model = room
    screen.command("ar")
    screen.until("Deny with a reason")
    screen.send("Use the staging folder\r")
    screen.until("Bob has finished.")
    assert saw(model, "Use the staging folder")
    assert not (site.project / "marker.txt").exists()


def test_only_the_edited_command_runs(site, room):
    screen, model = room
    screen.command("ae")
    screen.until("Edit the command")
    screen.send("\x15touch edited.txt\x13")
    screen.until("Bash (edited) touch edited.txt")
    screen.until("Bob has finished.")
    assert (site.project / "edited.txt").exists()
    assert not (site.project / "marker.txt").exists()
    assert saw(model, "The operator edited this call")


@pytest.mark.parametrize(
    ("key", "runs"), [slow("\r", True, id="yes"), pytest.param("\x1b", False, id="escape")]
)
def test_an_answer_in_the_pane_clears_the_card_and_frees_messages(site, key, runs):
    steps = [{"tool": "Bash", "input": {"command": "touch marker.txt"}}]
    use_claude(site, [{"match": "Make the marker", "steps": steps}])
    site.write({"Bob": {"cli": "claude", "task": "Make the marker."}})
    screen = site.open()
    screen.until("Bob wants to run", 60)
    screen.until("Do you want to proceed?")
    waiting = site.json("send", "Bob", "Next job.")
    screen.until("Bob is waiting for an approval")
    screen.send(key)
    screen.gone("Bob wants to run")
    screen.until(lambda: site.messages(id=waiting["id"], status="delivered"))
    assert site.json("pending") == []
    assert (site.project / "marker.txt").exists() == runs
