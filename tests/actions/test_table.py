"""The table of actions, walked without a room."""

import inspect
import json
import pkgutil
import subprocess
import sys
from importlib import import_module
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from control_room.actions.action import Action, Row
from control_room.actions.subjects.pausing import Pause, Resume, pause_or_resume
from control_room.actions.table import BY_NAME, ROWS, row_for_key
from control_room.base.errors import UsageError
from control_room.cli import generated, root_command
from control_room.config.keys import BINDINGS, Keymap, problems
from control_room.room import operator
from control_room.server.web.views import buttons


def handled_actions():
    for found in pkgutil.iter_modules(operator.__path__):
        module = import_module(f"{operator.__name__}.{found.name}")
        for _, subject in inspect.getmembers(module, inspect.isclass):
            if subject.__module__ == module.__name__:
                yield from (f.handles for f in vars(subject).values() if hasattr(f, "handles"))


def test_each_action_has_one_row_and_one_handler():
    defined = [a for a in Action.__subclasses__() if a.__module__.startswith("control_room.")]
    in_rows = sorted(row.action.__name__ for row in ROWS)
    assert in_rows == sorted(action.__name__ for action in defined)
    assert in_rows == sorted(action.__name__ for action in handled_actions())
    for column in ("name", "cli", "telegram", "web"):
        names = [getattr(row, column) for row in ROWS if getattr(row, column)]
        assert len(names) == len(set(names)), column


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_each_row_is_bound_on_its_surfaces(row):
    assert row.summary.endswith(".")
    required = [field.name for field in row.fields if field.required]
    if row.cli:
        command = root_command()
        for word in row.cli.split():
            command = command.commands[word]
    if row.key:
        assert BINDINGS[row.key.id].description == row.key.description
        assert problems({row.key.id: row.key.default}) == {}
        assert required in ([], ["agent"]), "A key can give only the focused agent."
    if row.web:
        assert required == [], "A button gives no fields."
    if row.telegram:
        assert row.telegram not in ("start", "help", "status", "pending", "screen")
    needed = {"agent": "agent", "request": "id", "message": "id"}.get(row.about)
    assert needed in (None, *(field.name for field in row.fields))


@pytest.mark.parametrize(
    ("paused", "offered"), [((), "pause"), (("Ann",), "pause"), (("*", "Ann"), "resume")]
)
def test_the_key_and_the_button_offer_the_same(paused, offered):
    state = SimpleNamespace(paused=lambda: paused)
    assert row_for_key(Keymap({}).action("prefix", "p"), state).name == offered
    assert [button["name"] for button in buttons(state) if button["id"] == "pause"] == [offered]
    assert pause_or_resume(paused, "Ann") == (Resume if paused else Pause)("Ann")


def test_a_misspelt_field_does_not_pause_everyone():
    with pytest.raises(UsageError, match=r"no field 'agnet'\. It has: agent"):
        BY_NAME["pause"].parse({"agnet": "Ann"})


class AddNote(Action[int]):
    """Add a note."""

    text: str
    rank: int = 0
    tags: tuple[str, ...] = ()
    is_urgent: bool = False

    def report(self, result, how):
        return f"Added note {result}."


def test_a_generated_command_sends_typed_fields(monkeypatch):
    sent = []
    room = SimpleNamespace(call=lambda op, **fields: sent.append({"op": op, **fields}) or 7)
    monkeypatch.setattr(generated, "room", lambda: room)
    command = generated.build_command("note", Row("addnote", AddNote, cli="note"))
    words = ["hi", "--rank", "2", "--tags", "a", "--tags", "b", "--is-urgent"]
    assert CliRunner().invoke(command, words).output == "Added note 7.\n"
    assert json.loads(CliRunner().invoke(command, ["hi", "--json"]).output) == 7
    assert json.loads(json.dumps(sent)) == [
        {"op": "addnote", "text": "hi", "rank": 2, "tags": ["a", "b"], "is_urgent": True},
        {"op": "addnote", "text": "hi", "rank": 0, "tags": [], "is_urgent": False},
    ]
    assert "$.rank" in str(CliRunner().invoke(command, ["hi", "--rank", "x"]).exception)


@pytest.mark.parametrize(("command", "loaded"), [("status", False), ("interrupt", True)])
def test_only_a_generated_command_loads_msgspec(command, loaded):
    words = [sys.executable, "-X", "importtime", "-m", "control_room", command, "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert (" msgspec\n" in done.stderr) == loaded
