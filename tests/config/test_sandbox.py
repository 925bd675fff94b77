"""The `sandbox:` setting is read for the room and for an agent, and loosening it needs consent."""

import pytest

from control_room.base.errors import RoomError
from control_room.base.paths import RoomPaths
from control_room.config.changes import concerns, needs_restart
from control_room.config.load import Sources, parse
from control_room.config.sandbox import SandboxSettings


@pytest.fixture
def read(tmp_path):
    def read(room="", own=""):
        text = f"sandbox: {room}\nagents:\n  Bob:\n    cli: claude\n    sandbox: {own}\n"
        return parse(RoomPaths(tmp_path / "agents.yaml"), Sources(text, ""), {})

    return read


@pytest.mark.parametrize(
    ("room", "own", "expected"),
    [
        ("", "", None),
        ("true", "", SandboxSettings()),
        ("{}", "", SandboxSettings()),
        ("no", "yes", SandboxSettings()),
        ("{hosts: a.test}", "false", None),
        ("{hosts: A.test}", "{hosts: [b.test]}", SandboxSettings(hosts=("a.test", "b.test"))),
    ],
)
def test_an_agent_adds_to_the_rooms_sandbox_or_leaves_it(read, room, own, expected):
    settings = read(room, own)
    assert settings.sandbox_of(settings.agents["Bob"]) == expected


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("strict", "true, false"),
        ("{host: a.test}", "Did you mean"),
        ("{hosts: ['https://a.test/x']}", "without a scheme"),
        ("{hosts: ['*']}", "not a host"),
        ("{hide: ['~/*.pem']}", "one file or folder"),
        ("{write: [~]}", "home folder"),
    ],
)
def test_a_wrong_sandbox_is_refused_with_the_fix(read, text, advice):
    with pytest.raises(RoomError, match=advice):
        read(text)


def test_only_a_looser_sandbox_needs_consent(read):
    tight, loose = read("{hide: notes}"), read("{hosts: a.test}", "{write: out}")
    assert concerns(tight, loose) == [
        "the room may now reach a.test",
        "the room no longer hides notes",
        "Bob may now write to out",
    ]
    assert concerns(loose, tight) == []
    assert concerns(read("true"), read("true", "false")) == ["Bob no longer has a sandbox"]
    assert concerns(read(), read("true")) == ["the room now runs commands unasked, in a sandbox"]
    assert needs_restart(loose.agents["Bob"], tight.agents["Bob"], loose, tight)
