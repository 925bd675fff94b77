"""Fields with choices, drafts, and lists that put several lines or recipients on one row."""

import psutil

from control_room.model import Message, Request
from control_room.ui import card, post_list
from control_room.ui.dialogs.form import Field
from control_room.ui.lines import plain
from tests.support.asking import room


def test_arrows_move_among_choices_but_not_while_editing_text():
    field = Field("For", choices=["Bot", "all agents"], closed=True)
    for key, by, value in [("right", 1, "all agents"), ("left", -1, "Bot")]:
        assert field.steps_on(key)
        field.step(by)
        assert field.value == value
    field.set("all agents")
    field.step(1)
    assert field.editor.text == field.value == "Bot"
    field.set("src/api")
    assert not field.steps_on("left")
    assert not field.ends_at_space


def test_a_summary_marks_newlines_plainly_and_hidden_characters_in_red():
    input = {"command": "cd api\nls\u202e\r\n"}
    line = card.list_row(Request(id="r", agent="Bot", tool="Bash", input=input, created=0))
    assert plain(line) == "Bot · Bash cd api↵ ls⟨U+202E⟩⟨U+000D⟩"
    assert [span.text for span in line if span.style == "alarm"] == ["⟨U+202E⟩", "⟨U+000D⟩"]


def test_a_post_steered_for_one_member_says_who_has_what():
    shared = {"post": "p", "sender": "Ann", "channel": "general", "created": 0}
    edited = {"body": "test it", "original": "ship it", "reason": "dropped by the operator"}
    post = {
        "b": Message(id="b", to="Bob", body="ship it", status="delivered", **shared),
        "c": Message(id="c", to="Cat", status="dropped", **edited, **shared),
    }
    heading, *rows = [plain(row).strip() for row in post_list.entry(post, 60)]
    assert heading.endswith("✗ dropped 1/2")
    assert rows == [
        "test it",
        "↳ Edited for Cat. As written for Bob.",
        "↳ Cat: dropped by the operator",
    ]
    full = [plain(row).strip() for row in post_list.in_full(post, 60)]
    assert full[1:5] == ["Edited for Cat:", "test it", "As written for Bob:", "ship it"]


def test_a_typed_folder_is_used_and_a_draft_keeps_its_recipient(site):
    screen = room(site, "Ann", "Bob")
    screen.command("n")
    screen.until("Add an agent")
    screen.send("Cat\tcat\t\t\x1b[C")
    screen.until("▌a worktree of its own")
    screen.send("my docs\r")
    screen.until("Cannot add Cat. cwd:")
    (site.project / "my docs").mkdir()
    screen.send("\tPurring\tbig\r")
    screen.until("Cannot add Cat. model:")
    screen.send("\x15\r")
    screen.until("3 Cat")
    screen.until(lambda: "Cat (cat) to the team.\\nIts role: Purring" in str(site.heard("Ann")))
    assert not site.messages(to="Bob")
    screen.until(lambda: site.agent("Cat")["pid"])
    assert psutil.Process(site.agent("Cat")["pid"]).cwd() == str(site.project / "my docs")

    screen.command("m")
    screen.until("New message")
    screen.send("Bob only for Bob\tplan")
    screen.until("▌plan")
    screen.click("cancel")
    screen.gone("New message")
    screen.command("m")
    screen.until("only for Bob")
    screen.send("\r")
    sent = site.wait_message(body="only for Bob")
    assert (sent["to"], sent["thread"]) == ("Bob", "plan")


def test_a_command_closes_what_is_only_read_and_leaves_a_form_with_a_reason(site):
    screen = room(site)
    screen.command("?")
    screen.until("List the keys")
    screen.command("n")
    screen.until("Add an agent")
    screen.gone("List the keys")
    screen.until("Ctrl+S start")  # In the first field, Enter only goes to the next.
    screen.send("Tester\t\t")
    screen.until("Enter start")
    screen.command("a")
    screen.until("Finish this dialog first")
    screen.until("Tester")
