"""A mistyped rule is refused with its fix, and an odd one that is meant is kept."""

import re
from pathlib import Path

import pytest

from control_room.config.permissions import Permissions
from control_room.permissions.policy import anchored, compiled
from control_room.rules.calls import Call
from control_room.rules.suggest import offers
from control_room.rules.syntax import tidy, tidy_all
from tests.rules.support import bash, call, no_links, outcome


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("Read(.env), Read(id_rsa)", "more than one rule"),
        ("Read(.env) Read(id_rsa)", "more than one rule"),
        ("Read(Bob's) - Read(Ann's)", "more than one rule"),
        ("Bash(rm *); WebFetch", "more than one rule"),
        ("Spawn(A)Release(B)", "more than one rule"),
        ("WebFetch, Bash(curl *)", "more than one rule"),
        ("mcp__a - mcp__b", "more than one rule"),
        ("Read(.env, id_rsa)", "one rule for each"),
        ("Read(id_rsa,id_dsa)", "one rule for each"),
        ("Edit(src/**,docs/**)", "between slashes"),
        ("Edit(config/prod, config/dev)", "one rule for each"),
        ("Read(.env id_rsa)", "one rule for each"),
        ("Read(key.pem cert.pem)", "one rule for each"),
        ("Read(.env|id_rsa)", "one rule for each"),
        ('Read(".env")', "Remove them"),
        ("Read('./.env')", "Remove them"),
        ("Read(\u201c.env\u201d)", "Remove them"),
        ('Read(~/"My keys"/**)', "Remove them"),
        ("Read(!.env.example)", "exception"),
        ("Read(secrets:*)", "folder/**"),
        ("Read(path:.env)", "no label"),
        (r"Read(secrets\key)", "Write /"),
        (r"Read(.*\.pem)", "no regular expression"),
        ("Read(\uff0a.pem)", "plain one"),
        ("Read(.e\u200bnv)", "invisible"),
        ('Bash("git push *")', "Remove them"),
        ("Bash('git push' *)", "Remove them"),
        ('Bash("git push":*)', "Remove them"),
        ('Bash("rm:*")', "Remove them"),
        ("Bash(`git push`)", "Remove them"),
        ("Bash(\u2018git push *\u2019)", "curly"),
        ("Bash(rm \u2013rf *)", "Type -"),
        ("Bash(git push \u2014force*)", "Type -"),
        ("Bash(git cherry\u2011pick *)", "Type -"),
        ("Bash(rm *, sudo *)", "one rule for each"),
        ("Bash(curl,wget)", "one rule for each"),
        ("Bash(git push, git reset)", "one rule for each"),
        ("Bash(git {push,reset} *)", "one rule for each"),
        ("Bash(git:* push)", "only end a pattern"),
        ("Bash(git push: *)", "colon"),
        ("Bash($ git push)", "program's name"),
        ("Bash(git push ...)", "Write *"),
        ('Spawn("Worker")', "without quotes"),
        ("WebFetch(https://a.test/*,https://b.test/*)", "one rule for each"),
        ("Wirte", "Did you mean Write?"),
    ],
)
def test_a_slip_is_refused_with_its_fix(text, advice):
    with pytest.raises(ValueError, match=re.escape(advice)):
        tidy(text)


@pytest.mark.parametrize(
    "text",
    [
        "Read(My Documents/**)",
        "Read(Finance (2024) Q1 (draft)/**)",
        "Read(clients/Smith, John/**)",
        "Read(Q1, Q2 report.csv)",
        "Read(Node.js notes/*.md)",
        "Read(Bob\u2019s notes/2020\u20132024.md)",
        r"Read(a\,b.txt)",
        'Bash("/opt/My App/run" *)',
        "Bash(git commit -m 'a \u2013 b, c) Read(x)')",
        "Bash(cat 2020\u20132024.md)",
        "Bash(cut -d, -f1 *)",
        "Bash(ps -o pid,comm)",
        "Bash(mkdir {a,b})",
        "Bash(go test ./...)",
        "Bash(echo $(date) done)",
    ],
)
def test_an_odd_rule_that_is_meant_is_kept(text):
    assert tidy(text) == text


@pytest.mark.parametrize(
    "name", ["a,b.txt", "!x", "'a'", "a;b", "a .b", ".a b", "a.txt b.txt", "\u201ca\u201d", "x$"]
)
def test_a_file_with_an_odd_name_can_be_allowed_always(name):
    [rule] = offers(call("Read", file_path=name), resolve=no_links)[0]
    assert outcome(call("Read", file_path="other"), allow=[rule]) == "none"


def test_each_bad_rule_of_a_command_is_named():
    with pytest.raises(ValueError, match=r"(?s)Read.*quotes.*\n.*Bash.*dash"):
        tidy_all(['Read(".env")', "Read", "Bash(rm \u2013rf)"])


def test_a_comma_that_may_separate_is_read_both_ways_only_to_restrict():
    rules = [tidy("Read(secrets, old keys/**)"), tidy("Bash(git push, reboot)")]
    for one in (call("Read", file_path="secrets"), bash("git push"), bash("reboot")):
        assert outcome(one, deny=rules) == "deny"
        assert outcome(one, allow=rules) == "none"


def test_a_colon_that_starts_an_argument_of_git_push_is_no_wildcard():
    rules = ["Bash(git push origin :*)", "Bash(rm :*)"]
    assert outcome(bash("git push origin :old"), deny=rules) == "deny"
    assert outcome(bash("git push origin main"), deny=rules) == "none"
    assert outcome(bash("rm x"), deny=rules) == "deny"


@pytest.mark.parametrize(
    "one",
    [
        bash("cat api/.env"),
        bash("cd api && head .env*"),
        bash("dd if=api/.env"),
        bash("grep -f api/.env x"),
        bash("wc < api/.env"),
        call("Write", file_path="api/.env"),
    ],
)
def test_a_denied_name_is_denied_at_depth_by_any_way_to_read_it(one):
    assert outcome(one, deny=["Read(.env)"]) == "deny"


@pytest.mark.parametrize("path", ["shop/api/.env", "shop/keys/a", "private/a"])
def test_rules_hold_for_the_project_from_a_worktree(tmp_path, path):
    rules = Permissions(deny=("Read(.env)", "Read(/keys/**)", "Read(../private/**)"))
    read = Call("Read", {"file_path": str(tmp_path / path)}, "/srv/tree", "/srv/tree")
    assert compiled(anchored(rules, tmp_path / "shop")).judge(read).decision == "deny"


def test_check_lists_every_bad_rule_of_both_files(site):
    own = Path(site.home, ".config/control-room/config.yaml")
    own.parent.mkdir(parents=True)
    own.write_text("permissions:\n  deny: Read(.env), Read(id_rsa)\n")
    many = "".join(f'    - Read("{number}")\n' for number in range(30))
    (site.project / "agents.yaml").write_text(
        "agents:\n  A:\n    cli: cat\n    permissions:\n      ask:\n        - Read(a)\n"
        f"          - Read(b)\npermissions:\n  allow:\n{many}"
    )
    lines = re.findall(r"(\w+\.yaml):(\d+):", site.run("check", status=2).stderr)
    in_room = [("agents.yaml", str(line)) for line in (6, *range(10, 40))]
    assert lines == [("config.yaml", "2"), *in_room]


def test_check_warns_of_a_denied_tool_that_may_not_exist(site):
    site.write({"A": {"cli": "cat"}}, permissions={"deny": ["Delete", "WebSearch"]})
    warnings = site.run("check").stderr
    assert "The rule Delete" in warnings
    assert "WebSearch" not in warnings
