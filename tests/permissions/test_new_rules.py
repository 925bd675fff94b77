import json

from control_room.config.permissions import Permissions
from control_room.model import AuditEntry
from control_room.permissions.proposals import Proposal, propose
from tests.rules.support import bash


def entry(command, decision="allow", by="operator"):
    return AuditEntry(
        id="a", agent="Ann", tool="Bash", input={"command": command}, edited_input=None,
        decision=decision, by=by, rule=None, surface="", reason=None, cwd="", decided=0,
    )  # fmt: skip


def test_rules_are_proposed_for_what_was_approved_often_and_never_denied():
    rules = Permissions(allow=("Bash(ls *)",), ask=("Bash(git push *)",))
    log = [
        *map(entry, ["cargo test a", "ls && cargo test b", "cargo test", "make docs", "make docs"]),
        *map(entry, ["ls", "ls", "git push", "git push", "pytest a", "pytest b", "mypy"]),
        entry("pytest slow", "deny"),
        entry("mypy", by="rule"),
    ]
    found = propose(log, lambda each: (bash(each.input["command"]), rules), rules, 2)
    assert found == [Proposal(("Bash(cargo test *)",), 3), Proposal(("Bash(make docs)",), 2)]


def test_imported_rules_make_a_valid_file_and_skipped_ones_are_named(site):
    lists = {
        site.home: {"allow": ["Bash(echo ${HOME}:*)", "PowerShell(ls)"]},
        site.project: {"deny": ["Bash(curl * | sh)"], "allow": ["Glob"]},
    }
    for folder, permissions in lists.items():
        (folder / ".claude").mkdir(exist_ok=True)
        (folder / ".claude/settings.json").write_text(json.dumps({"permissions": permissions}))
    printed = site.run("rules", "import").stdout
    assert "# Skipped from allow: PowerShell(ls)" in printed
    named = site.run("rules", "import", str(site.home / ".claude/settings.json"))
    assert ("Glob" in named.stdout, len(named.stderr.splitlines())) == (False, 1)
    agents = "agents: {Ann: {command: [cat], permissions: {allow: ['PowerShell(dir)']}}}\n"
    (site.project / "agents.yaml").write_text(agents + printed)
    listed = {each["rule"] for each in site.json("rules", "list")}
    assert listed >= {"Bash(echo ${HOME} *)", "Glob", "Bash(curl * | sh)"}
    checked = site.run("check")
    assert "PowerShell(dir) is skipped" in checked.stdout + checked.stderr
    assert site.json("rules", "suggest") == []
