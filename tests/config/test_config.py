from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from control_room.base.errors import UsageError
from control_room.base.paths import RoomPaths
from control_room.config.load import Sources, load, parse

TEAM = "agents:\n  No:\n    cli: Claude\n    model: 4.10\n    role: café\n    channels: dev\n"
AGENT = "agents:\n  A:\n    cli: x\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))

    def read(text, environ=None):
        (tmp_path / "agents.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load(RoomPaths(tmp_path / "agents.yaml"), environ or {})

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \n\n"])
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


@pytest.mark.parametrize("word", ["No", "on", "y", "true", "null", "007", "1e3", "0x1F", "1_0"])
def test_what_yaml_takes_for_a_boolean_or_a_number_can_be_a_name(read, word):
    settings = read(f"agents:\n  {word}:\n    cli: x\n    channels: [{word}]\n    args: [{word}]")
    agent = settings.agents[word]
    assert (agent.channels, agent.args) == ((word.lower(),), (word,))


@pytest.mark.parametrize("word", ["no", "OFF", "1.10", "0755", "12:30", "2026-01-02", ".inf", "~"])
def test_a_value_stays_as_it_was_typed(read, word):
    assert read(f"{AGENT}    env:\n      K: {word}").agents["A"].env == {"K": word}


def test_empty_sections_are_as_none(read):
    empty = (
        "    env:\n    args:\n    role: # later\npermissions:\n  deny:\nrelay:\nkeys: ~\nhttp:\n"
    )
    assert read(f"---\n{AGENT}{empty}channels:\n...\n") == read(AGENT)


def test_one_value_stands_for_a_list_and_words_go_in_any_case(read):
    short = (
        "    args: -v\n    inline: Yes\n    deliver: Mid-Turn\nscrollback: '1_000'\n"
        "permissions:\n  deny: Bash(a, b)\nrelay:\n  review: A->*\nalerts:\n  on: loop"
    )
    full = (
        "    args: [-v]\n    inline: true\n    deliver: mid-turn\nscrollback: 1000\n"
        "permissions: {deny: ['Bash(a, b)']}\nrelay: {review: ['A -> *']}\nalerts: {'on': [loop]}"
    )
    assert read(AGENT + short) == read(AGENT + full)


@pytest.mark.parametrize(
    ("text", "line", "word"),
    [
        ("    channels: #dev", 4, "#dev"),
        ("    channels: [#dev]\n    role: x", 4, "#dev"),
        ("    channels: [ops, #dev]", 4, "#dev"),
        ("    channels: ops #dev", 4, "#dev"),
        ("    channels:\n      - ops\n      - #dev", 6, "#dev"),
        ("    role: Zoë 🙂\n    task: Fix #12 today", 5, "#12"),
        ("    env:\n      COLOR: #ff0000", 5, "#ff0000"),
        ("channels:\n  ops:\n  #dev:\n", 6, "#dev"),
        ("channels:\n  #dev: {wake: mentions}", 5, "#dev"),
        ("alerts:\n  channel: #dev", 5, "#dev"),
    ],
)
def test_a_word_that_yaml_would_drop_as_a_comment_is_refused(read, text, line, word):
    with pytest.raises(UsageError, match=f':{line}: .*in quotes, as in "{word}"'):
        read(AGENT + text)


def test_comments_and_quoted_hashes_are_left_alone(read):
    text = (
        "    task: 'Fix #12' #soon\n    role: Tidy # up\n    channels: ['#dev']\n    #model: x\n"
        "    inline: true #why not\n#channels:\n#  dev:\n"
    )
    agent = read(AGENT + text).agents["A"]
    assert (agent.task, agent.role, agent.channels) == ("Fix #12", "Tidy", ("dev",))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("    cli: y", ":4: agents.A.cli: this key is already on line 3"),
        ("agents:\n  B: {cli: x}", ":4: agents: this key is already on line 1"),
        ("channels:\n  dev:\n  '#Dev':", ":6: channels.#Dev: this key is already on line 5"),
        ("Permissions:", ":4: Permissions: unknown key. Did you mean permissions?"),
        ("permissions:\n  dney:", ":5: permissions.dney: unknown key. Did you mean deny?"),
        ("channels:\n  a: {tranport: x}", ":5: channels.a.tranport: unknown key. Did you mean"),
        ("    task: ! Do it", ":4: text that starts with ! must be in quotes"),
        ("    task: Note: do it", "put text that holds `: ` or starts with * in quotes"),
        ("    task: [urgent]", ":4: agents.A.task: expected one value, found a list"),
        ('    ready: "\\d> "', "backslash in single quotes"),
        ("    args: “-v”", ":4: agents.A.args: YAML knows no curly quotes"),
        ("relay:\n  review: A -> #dev", ":5: relay.review: 'A ->' is no route. Write \"SENDER"),
        ('    role: "\\ud83d\\ude42"', "Type the character itself"),
        ("    cwd: ~", 'Write "~" for your home folder'),
        ("    channels: dev, ops", "a list for several: [dev, ops]"),
        ("    inline: maybe", "Accepted: true, false"),
        ("    role: a\u2028b", ":4: this line holds the control character ⟨U+2028⟩"),
        ("permissions:\n  deny: Bash(git\xa0push)", "holds an invisible character"),
        ("scrollback: 10,000", "expected a whole number, such as 1500"),
        ("budget: {dollars: nan}", "out of range"),
        ("relay: {await_timeout: 30}", "Give a unit"),
        ("---\ntheme: dark", ":4: --- starts a second document"),
    ],
)
def test_what_is_misspelt_repeated_or_ambiguous_is_never_ignored(read, text, wanted):
    with pytest.raises(UsageError) as caught:
        read(AGENT + text)
    assert wanted in str(caught.value)


@given(st.text("a1 #:'\"\\\n\t!~-[{,*&$é🙂\x85\xa0"), st.sampled_from([None, '"', "'", "|", ">"]))
def test_any_text_that_a_yaml_library_writes_is_read_back(text, style):
    agents = {"A": {"cli": "x", "task": text, "command": ["x", text]}}
    written = yaml.safe_dump({"agents": agents}, default_style=style)
    agent = parse(RoomPaths(Path("/agents.yaml")), Sources(written, ""), {}).agents["A"]
    assert (agent.task, agent.command) == (text, ("x", text))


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
