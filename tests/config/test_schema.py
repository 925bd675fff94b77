"""The schema, in a real validator, beside the reader that it describes."""

import json
import re
import textwrap
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from jsonschema import Draft7Validator

from control_room.base.errors import UsageError
from control_room.base.paths import RoomPaths
from control_room.cli import first_file, root_command
from control_room.config import load
from control_room.transports import registry

ROOT = Path(__file__).parents[2]
ROOM = RoomPaths(ROOT / "agents.yaml")
EXAMPLES = {
    f"{page.name}:{number}": textwrap.dedent(block)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, block in enumerate(re.findall(r"```yaml\n(.*?) *```", page.read_text(), re.S), 1)
} | {"agents.yaml": (ROOT / "agents.yaml").read_text()}


class Editor(yaml.SafeLoader):
    """Reads as editors do, by YAML 1.2: `on` and `no` are text, and so is every key."""

    def construct_mapping(self, node, deep=False):
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}

    def boolean(self, node):
        return {"true": True, "false": False}.get(node.value.lower(), node.value)


Editor.add_constructor("tag:yaml.org,2002:bool", Editor.boolean)
SCHEMA = json.loads(CliRunner().invoke(root_command(), ["schema"], catch_exceptions=False).output)


def objections(text):
    return [e.message for e in Draft7Validator(SCHEMA).iter_errors(yaml.load(text, Editor))]


def read(text):
    environ = dict.fromkeys(re.findall(r"\$\{(\w+)\}", text), "1")
    return load.parse(ROOM, load.Sources(text, ""), environ, check_team=False)


def test_it_is_a_schema_that_describes_every_key():
    Draft7Validator.check_schema(SCHEMA)

    def undescribed(schema):
        for name, inner in schema.get("properties", {}).items():
            yield from [name] if inner and "description" not in inner else undescribed(inner)
        inside = [schema.get(key) for key in ("additionalProperties", "items", "then")]
        for inner in filter(None, [*inside, *schema.get("allOf", ())]):
            yield from undescribed(inner)

    assert list(undescribed(SCHEMA)) == []
    channel = SCHEMA["properties"]["channels"]["additionalProperties"]
    assert set(channel["properties"]["transport"]["examples"]) == set(registry.BUILT_IN)


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_fits_the_schema_and_the_reader(name):
    assert objections(EXAMPLES[name]) == []
    read(EXAMPLES[name])


@pytest.mark.parametrize("rules", ["--rules", "--no-rules"])
def test_what_init_writes_fits(rules, tmp_path, monkeypatch):
    monkeypatch.setattr(first_file, "installed_clis", lambda: ["claude", "codex", "gemini"])
    path = tmp_path / "agents.yaml"
    assert CliRunner().invoke(root_command(), ["init", rules, "-f", str(path)]).exit_code == 0
    assert objections(path.read_text()) == []


@pytest.mark.parametrize(
    "text",
    [
        "",
        "permissions:\nrelay:\nchannels:\n  dev:\nkeys:",
        "agents: {No: {cli: x, model: 4.10, args: 1, channels: '#dev', env: {A: true, B: }}}",
        "agents: {Zoë: {command: [a, 1], headless: Yes, deliver: IDLE, permissions: {deny: Read}}}",
        "agents: {A: &a {cli: x}, B: {<<: *a, role: y}}",
        "http: {port: '${PORT}'}\nscrollback: '100'",
        "alerts: {on: loop}\nkeys: {pane_1: 1}\nrelay: {await_timeout: 5000, review: A -> *}",
        "profiles: {p: {dialogs: {match: x, approve: y, deny: n}}}",
        "channels: {a: {transport: telegram, token: t, allow_from: 1}, b: {transport: x, any: 1}}",
    ],
)
def test_short_forms_are_accepted_by_both(text):
    assert objections(text) == []
    read(text)


@pytest.mark.parametrize(
    "text",
    [
        "agent: {}",
        "agents: [{name: A}]",
        "agents: {A: claude}",
        "agents: {My Agent: {cli: x}}",
        "agents: {A: {cli: x, modle: y}}",
        "agents: {A: {cli: x, headless: maybe}}",
        "agents: {A: {cli: x, channels: 'dev, ops'}}",
        "agents: {A: {cli: x, env: [A=1]}}",
        "agents: {A: {cli: x, role: [a]}}",
        "permissions: {allow: ['Bash(ls']}",
        "permissions: {allowed: [Read]}",
        "theme: blue",
        "alerts: {on: [approvals]}",
        "http: 1941",
        "http: {port: 70000}",
        "budget: {dollars: $5}",
        "prices: {opus: {input: 1}}",
        "relay: {review: Lead}",
        "relay: {await_timeout: soon}",
        "keys: {zom: z}",
        "channels: {dev: {wak: all}}",
    ],
)
def test_mistakes_are_refused_by_both(text):
    assert objections(text)
    with pytest.raises(UsageError):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "agents: {A: {role: x}}",
        "agents: {A: }",
        "channels: {a: {transport: telegram, tokn: t}}",
        "channels: {a: {transport: vault}}",
    ],
)
def test_it_also_knows_what_an_agent_and_a_transport_need(text):
    assert objections(text)
