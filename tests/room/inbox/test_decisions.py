"""What becomes an item of the inbox, and for how long."""

import pytest
from msgspec.structs import replace

from control_room.config.keys import Keymap, problems
from control_room.model import Message, Turn
from control_room.model.inbox import InboxItem
from control_room.room.inbox import happenings
from control_room.room.inbox.contents import Contents
from control_room.room.inbox.questions import ends_by_asking


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("Done.\n\nShould it accept hex?", True),
        ("**Which port?** I would take 80.", True),
        ("Which one?\n\n1. Redis\n2. Postgres", True),
        ("May I run this?\n\n```\nrm -r build\n```", True),
        ("Please confirm the name.", True),
        ("十六進数も使いますか？", True),
        ("Why did it fail? A typo.\n\nIt is mended.", False),
        ("Done. Is there anything else you need?", False),
        ("It uses `a? b : c` and https://x.test/?q=1", False),
        ('The dialog says "Are you sure?" first.', False),
        ("->relay:Dev Which port?", False),
        ("", False),
    ],
)
def test_a_text_asks_only_if_its_end_does(text, asks):
    assert ends_by_asking(text) is asks


def test_a_question_is_listed_once_and_a_message_from_the_operator_answers_it():
    turn = Turn(id="abcdef12", agent="Lead", status="ok", input="", output="Ok. Hex?", started=1)
    item = happenings.question_item(turn, [])
    assert (item.kind, item.gist, item.reply_to) == ("question", "Hex?", "Lead")
    assert happenings.question_item(turn, [item]) is None
    answer = Message(id="m", post="pm", sender="operator", to="Lead", body="Yes", created=2)
    assert happenings.answered_by(answer, [item]) == [item.id]


def test_a_dismissed_item_returns_only_when_it_changes_and_requests_come_first():
    item = InboxItem(id="a", kind="review", agent="Dev", title="", text="one", created=1)
    request = replace(item, id="r", kind="request", created=9)
    contents = Contents()
    contents.derive("source", [item, request])
    assert contents.items() == [request, item]
    contents.remove("a")
    contents.derive("source", [item])
    assert contents.items() == []
    contents.derive("source", [replace(item, text="two")])
    assert [shown.text for shown in contents.items()] == ["two"]


def test_a_key_that_the_user_has_taken_stays_theirs():
    assert problems({"approvals.deny": "d"}) == {}
    assert Keymap({"approvals.deny": "d"}).action("approvals", "d") == "approvals.deny"
