"""Programs that we know only by their screen, or by what `profiles:` says of them."""

import json
import sys
from pathlib import Path

import pytest
import yaml

from control_room.agents.generic import moved_on
from tests.agents.scripts import request_of, type_into_pane

ASKER = [sys.executable, str(Path(__file__).with_name("asker.py"))]
RUN = {
    "match": r"^Run (?P<command>.+)\? \[y/n\] $",
    "tool": "Bash",
    "approve": ["y", "enter"],
    "deny": ["n", "enter"],
}
PROFILE = {"command": ASKER, "ready": "^> $", "limit": "Out of tokens", "dialogs": [RUN]}


def answers(site, name):
    path = site.project / f"{name}.answers"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def test_awkward_programs_get_each_message_whole_and_once(site):
    def asker(*flags):
        return {"cli": "generic", "command": [*ASKER, *flags]}

    team = {
        "Lines": asker(),
        "Hasty": asker("--hasty", "0.1"),
        "Reporting": asker("--hasty", "0.6", "--osc"),
        "Described": asker("--hasty", "0.6") | {"cli": "slow"},
        "Ambush": asker("--hasty", "0", "--ambush"),
        "Forgetful": asker("--hasty", "0", "--forgetful", "--osc"),
    }
    site.up(team, profiles={"slow": {"enter_delay": 0.9}})
    long = " ".join(f"wörd{number}" for number in range(2500))
    for name in team:
        site.call("send", to=name, text=long if name == "Lines" else "hello")
    for name in team:
        attempts = 2 if name in ("Ambush", "Forgetful") else 1
        assert site.wait_message(to=name, status="delivered")["attempts"] == attempts
        [heard] = site.heard(name)
        assert heard.partition("]: ")[2].strip() == (long if name == "Lines" else "hello")
    assert answers(site, "Ambush") == []


def test_a_long_line_is_sent_though_the_kernel_holds_back_its_echo(site):
    names = [f"L{number}" for number in range(6)]
    site.up({name: {"cli": "generic", "command": ASKER} for name in names})
    long = " ".join(f"wörd{number}" for number in range(2500))
    for count in range(1, 4):
        site.call("send", to="*", text=long)
        site.until(lambda n=count: all(len(site.heard(name)) == n for name in names))
    assert all(line.strip().endswith(f": {long}") for name in names for line in site.heard(name))


@pytest.mark.parametrize(
    ("row", "text", "at_prompt", "touched", "expected"),
    [
        ("> hello ", "hello", False, True, False),  # The operator only answered a dialog.
        ("│ > hello   │", "hello", False, True, False),
        ("> ", "hello", True, True, True),  # Ctrl+U, and a new prompt below.
        ("> ...", "hello", False, True, True),
        ("> ", "see <b>", True, True, True),
        ("> ", "hello", True, False, True),
        ("> ", "quote:\n>", True, False, False),  # Our own last line looks like a prompt.
        (" ", "hello", False, False, False),  # Its final space has wrapped.
    ],
)
def test_no_enter_goes_to_a_new_prompt(row, text, at_prompt, touched, expected):
    assert moved_on(row, text, at_prompt=at_prompt, touched=touched) is expected


def test_a_described_dialog_gets_keys_only_for_its_own_decision(site):
    users_file = site.home / ".config" / "control-room" / "config.yaml"
    users_file.parent.mkdir(parents=True)
    users_file.write_text(yaml.safe_dump({"profiles": {"asker": PROFILE}}))
    site.up({"Bob": {"cli": "asker"}})

    wraps = "touch approved # " + "long " * 40 + "end"
    for command, decision, edit in [
        (wraps, "approve", {}),
        (wraps, "deny", {}),
        ("touch original", "approve", {"input": {"command": "touch edited"}}),
    ]:
        site.call("send", to="Bob", text=f"run {command}")
        request = request_of(site, "Bob")
        assert (request["tool"], request["input"]) == ("Bash", {"command": command})
        site.call(decision, id=request["id"], **edit)
    site.until(lambda: answers(site, "Bob") == ["y", "n", "n"])
    assert (site.project / "approved").exists()
    assert not (site.project / "original").exists()

    site.call("send", to="Bob", text="race touch swapped")
    first = request_of(site, "Bob")
    (site.project / "swap").touch()
    site.until(lambda: "swapped" in str(site.call("pending")))
    assert "withdrawn" in site.run("approve", first["id"], status=1).stderr

    outer = type_into_pane(site, "Run touch swapped?", "n")
    outer.until(lambda: not site.call("pending"))
    outer.send("o\r")
    outer.until(lambda: answers(site, "Bob") == ["y", "n", "n", "no"])
    assert not (site.project / "swapped").exists()

    site.call("send", to="Bob", text="overdo")
    outer.until("usage limit")
    sent = site.call("send", to="Bob", text="hello again")
    assert sent["reason"] == "Bob has hit its usage limit"
    outer.until(lambda: site.messages(id=sent["id"], status="delivered"))


def test_mistakes_in_a_profile_are_named_with_their_line(site):
    profiles = {
        "codex": {},
        "a": {"dialogs": [{"match": "Sure", "approve": "y"}, {"match": "x*"}]},
        "b": {"ready": "("},
    }
    site.write({"Bob": {"cli": "a"}}, profiles=profiles)
    said = site.run("check", status=2).stderr
    assert "agents.yaml:5: profiles.codex: codex is built in" in said
    assert "profiles.a.dialogs: dialog 1 needs both approve and deny" in said
    assert "dialog 2 matches an empty screen" in said
    assert "profiles.b.ready: this is no regular expression" in said
