import pytest

from control_room.config.load import load
from control_room.errors import UsageError
from control_room.paths import RoomPaths

TEAM = "agents:\n  No:\n    cli: Claude\n    model: 4.10\n    role: café\n    channels: dev\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))

    def read(text, environ=None):
        (tmp_path / "agents.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load(RoomPaths(tmp_path / "agents.yaml"), environ or {})

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(read, encoding, newline):
    agent = read(TEAM.replace("\n", newline).encode(encoding)).agents["No"]
    assert (agent.model, agent.role, agent.channels) == ("4.10", "café", ("dev",))
    assert agent.cli == "claude"


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("", ":1: agents: list at least one agent"),
        (
            "agents:\n  A:\n    cli: claude\n    modle: x",
            ":4: agents.A.modle: unknown key. Did you mean model?",
        ),
        ("agents:\n  A: {cli: x}\n  A: {cli: y}", ":3: agents.A: this key is already on line 2"),
        ("agents:\n  A: {cli: x}\n  a: {cli: y}", ":3: agents.a: A has this name already"),
        (
            "agents:\n  A:\n    cli: x\n    channels: #dev",
            ":4: agents.A.channels: YAML takes #dev for",
        ),
        ("agents:\n\tA: {cli: x}", ":2: this is not valid YAML"),
        ("```yaml\nagents: {}\n```", "Remove the ``` lines"),
        ("agents:\n  A:\n    cli:\xa0x\n    role: y", ":3: this is not valid YAML"),
        ("agents:\n  ../x: {cli: x}", "cannot be an agent's name"),
        ("agents:\n  operator: {cli: x}", "reserved"),
        ("agents:\n  A: {command: sh, task: hi}", "never typed into"),
        ("agents:\n  A: {cli: x, ready: '('}", "no regular expression"),
        ("agents:\n  A: {cli: x, env: {K: '${GONE}'}}", "GONE is not set"),
        ("agents:\n  A: {cli: x}\nscrollback: -1", ":3: scrollback: -1 is out of range"),
        (
            "agents:\n  A: {cli: x}\nkeys: {zoom: a}",
            ":3: keys.zoom: a is also the key of approvals",
        ),
        ("agents:\n  A: {cli: x}\nkeys: {prefix: x}", "the prefix is one key with ctrl+"),
        ("agents: " + "[" * 50 + "]" * 50, "nests over"),
    ],
)
def test_a_mistake_is_located_and_explained(read, text, wanted):
    with pytest.raises(UsageError) as caught:
        read(text)
    assert wanted in str(caught.value)


def test_variables_are_expanded_in_settings_but_not_in_what_agents_run_or_read(read):
    text = "agents:\n  A: {cli: x, env: {K: '${V}'}, command: 'echo ${V}', task: '${V}'}"
    agent = read(text, {"V": "value"}).agents["A"]
    assert (agent.env, agent.command, agent.task) == ({"K": "value"}, "echo ${V}", "${V}")


def test_the_rooms_file_is_laid_over_the_users(read, tmp_path):
    own = tmp_path / ".config" / "control-room" / "config.yaml"
    own.parent.mkdir(parents=True)
    own.write_text("theme: light\nlayout: main\nkeys: {zoom: Z}")
    settings = read("agents:\n  A: {cli: x}\nlayout: single\nkeys: {detach: D}")
    assert (settings.theme, settings.layout) == ("light", "single")
    assert settings.keys == {"zoom": "Z", "detach": "D"}
