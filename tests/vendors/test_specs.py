"""The specs of the built-in CLIs, and the calls that are parsed with them."""

import subprocess
import sys
from pkgutil import resolve_name

import pytest
import yaml

from control_room.config.templates import first_team
from control_room.vendors import CLIS, TOOLS
from control_room.vendors.calls import parse_call, rule_name
from control_room.vendors.spec import ToolSpec


@pytest.mark.parametrize("spec", CLIS.values(), ids=CLIS)
def test_every_class_that_a_spec_names_is_in_the_folder_of_its_cli(spec):
    for name in filter(None, (spec.profile, spec.headless, spec.transcript, spec.extension)):
        found = resolve_name(name)
        module = getattr(found, "__module__", found.__name__)
        assert module.startswith(f"control_room.agents.{spec.name}")


@pytest.mark.parametrize("spec", CLIS.values(), ids=CLIS)
def test_clis_that_share_a_tool_name_agree_on_its_kind_and_rule(spec):
    for name, tool in spec.tools.items():
        assert (tool.kind, rule_name(name, spec.name)) == (TOOLS[name].kind, rule_name(name))


@pytest.mark.parametrize(
    ("name", "input", "expected"),
    [
        ("exec_command", {"cmd": "ls"}, ("shell", "Bash", ("ls",))),
        ("write_file", {"file_path": "a", "content": ""}, ("write", "Edit", ("a",))),
        ("apply_patch", {"command": "*** Add File: a\n+x"}, ("patch", "Edit", ("a",))),
        ("Glob", {"path": "src", "pattern": "*.py"}, ("search", "Read", ("src/*.py",))),
        ("ask_user", {}, ("question", "AskUserQuestion", ())),
        ("mcp_db_drop", {"path": "a"}, ("other", "mcp__db__drop", ())),
    ],
)
def test_a_call_has_a_kind_a_rule_and_subjects(name, input, expected):
    call = parse_call(name, input, "/shop")
    assert (call.kind, call.rule, call.subjects) == expected


def test_a_spec_can_name_a_path_key_that_no_other_tool_uses(monkeypatch):
    monkeypatch.setitem(TOOLS, "change", ToolSpec("edit", path="filePath"))
    call = parse_call("change", {"filePath": ".env"}, "/shop")
    assert (call.rule, call.subjects, call.doubt) == ("Edit", (".env",), None)


def test_init_gives_every_cli_an_agent_however_many_there_are():
    clis = ["a", "b", "c", "d", "e"]
    assert [agent["cli"] for agent in yaml.safe_load(first_team(clis))["agents"].values()] == clis


def test_the_command_starts_without_the_specs():
    code = "import sys, control_room.cli as cli; cli.root_command(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "control_room.cli.commands.clis" in loaded
    assert "control_room.vendors" not in loaded
