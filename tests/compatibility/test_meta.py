"""A message's `meta` is read from the database and written back with nothing added or lost."""

import contextlib
import json
import sqlite3

import msgspec
import pytest
from msgspec.structs import replace

from control_room.model import Message
from control_room.model.meta import MessageMeta
from control_room.room.team.outcomes import wants_answer
from control_room.store import rows, schema
from tests.relay.support import message


def read_back(meta):
    """Return the message that the store reads from a row with this `meta`."""
    with contextlib.closing(sqlite3.connect(":memory:", detect_types=True)) as db:
        db.row_factory = sqlite3.Row
        db.executescript(schema.MIGRATIONS[0])
        rows.save(db, "messages", message(meta=meta))
        return rows.first(Message, db.execute("SELECT * FROM messages"))


@pytest.mark.parametrize(
    "meta",
    [
        {},
        {"task": "t1", "not a name": None, "unknown_0": False, "no_notice": 1, "untold": True},
        {"data": {}, "files": [], "ack": {}, "options": {"sync": None}},
        {"outbound": {"meta": {}, "files": [], "quote": None, "textless": True, "later": [1]}},
        {"staged": [{"name": "a", "problem": "Too large."}, {"path": "b", "type": "c", "size": 1}]},
    ],
)
def test_empty_values_and_unknown_keys_outlive_a_change(meta):
    changed = replace(read_back(meta).meta, edited=True)
    assert json.loads(rows.as_json(changed)) == meta | {"edited": True}
    assert msgspec.to_builtins(changed) == meta | {"edited": True}


@pytest.mark.parametrize("meta", [{}, {"edited": True}, {"task": "t1"}, {"files": ["a.png"]}])
def test_an_unrelated_key_does_not_silence_a_headless_reply(meta):
    assert wants_answer(read_back(meta))


@pytest.mark.parametrize(
    "meta", [{"final_text_of": "t"}, {"copy_of": "Ann"}, {"to": "*"}, {"inject": "i"}, {"data": {}}]
)
def test_a_final_text_a_copy_a_broadcast_and_a_clients_message_get_no_reply(meta):
    assert not wants_answer(message(meta=MessageMeta(**meta)))
