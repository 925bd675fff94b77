from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from control_room.rules.suggest import InForce, narrowest, offers
from tests.rules.support import bash, call, commit, no_links, outcome, patch


def offered(one, **in_force):
    return [" + ".join(choice) for choice in offers(one, InForce(**in_force), resolve=no_links)]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("git commit -m 'a b'", ["Bash(git commit -m 'a b')", "LocalChanges"]),
        (commit("Fix\n\nit"), ["LocalChanges"]),
        ("cd a && npm test 2>&1", ["Bash(cd a) + Bash(npm test)", "Bash(cd *) + Bash(npm test *)"]),
        ("CI=1 pytest -x >log", ["Bash(CI=1 pytest -x > log)", "Bash(CI=1 pytest * > log)"]),
        ("uv run pytest -x", ["Bash(uv run pytest -x)", "Bash(uv run pytest *)"]),
        ("python -m pytest a", ["Bash(python -m pytest a)", "Bash(python -m pytest *)"]),
        ("timeout 9 npm run ci", ["Bash(timeout 9 npm run ci)", "Bash(timeout 9 npm run ci *)"]),
        ("rm *.o", [r"Bash(rm \*.o)"]),
        ("rm 'a b'/*", [r"Bash(rm 'a b'/\*)"]),
        ("rm {a,b}", ["Bash(rm a b)"]),
        ("echo $(date)", ["Bash(echo $(date))", "ReadOnly"]),
        ("sudo ls", ["Bash(sudo ls)"]),
        ("bash -c ls", ["Bash(bash -c ls)"]),
        ("python a.py", ["Bash(python a.py)"]),
        ("uv run python a.py", ["Bash(uv run python a.py)"]),
        ("git push origin", ["Bash(git push origin)"]),
        ("cat x | python3", []),
        ("python - <<'E'\nprint()\nE", []),
        ("ls | xargs rm", []),
        ("cat x | psql shop", []),
        ("$x", []),
        ("echo x > agents.yaml", []),
    ],
)
def test_shell_offers(line, expected):
    assert offered(bash(line)) == expected


@pytest.mark.parametrize(
    ("one", "expected"),
    [
        (call("Write", file_path="src/a/b"), ["Edit(src/a/b)", "Edit(src/a/**)", "Edit(src/**)"]),
        (call("Write", file_path="a*(.py"), [r"Edit(a\*\(.py)"]),
        (call("Write", file_path="~/.bashrc"), ["Edit(~/.bashrc)"]),
        (call("Write", file_path="/etc/hosts"), ["Edit(/etc/hosts)"]),
        (call("Read", file_path="/opt/lib/a"), ["Read(/opt/lib/a)", "Read(/opt/lib/**)"]),
        (call("Write", file_path="agents.yaml"), []),
        (
            call("apply_patch", command=patch("Add File: a/x", "Add File: a/y")),
            ["Edit(a/x) + Edit(a/y)", "Edit(a/**)"],
        ),
        (
            call("WebFetch", url="https://a.test/x?y"),
            ["WebFetch(https://a.test/x?y)", "WebFetch(domain:a.test)"],
        ),
        (call("mcp_db_query"), ["mcp__db__query"]),
        (call("mcp__db__execute_sql"), []),
        (call("PowerShell", command="ls"), []),
        (call("Write", file_path="/usr/local/bin/x"), ["Edit(/usr/local/bin/x)"]),
        (call("Write", file_path=".husky/pre-push"), ["Edit(.husky/pre-push)"]),
        (
            call("Read", file_path="~/go/pkg/mod/a/b"),
            ["Read(~/go/pkg/mod/a/b)", "Read(~/go/pkg/mod/**)"],
        ),
        (call("Spawn", name="Bob"), ["Spawn(Bob)", "Spawn"]),
        (call("google_web_search"), ["WebSearch"]),
    ],
)
def test_other_offers(one, expected):
    assert offered(one) == expected


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*"a *:/?", "'*'", r"\*", '"a *"', "{a,*}", "')'"]), max_size=6))
def test_an_exact_offer_allows_nothing_else(pieces):
    line = "rm " + "".join(pieces)
    for choice in offers(bash(line), resolve=no_links):
        assert outcome(bash(line), allow=choice) == "allow"
        assert outcome(bash(f"{line} other"), allow=choice) == "none"
        if "*" in line:
            assert outcome(bash(line.replace("*", "other")), allow=choice) == "none"


@pytest.mark.parametrize(
    ("line", "default"),
    [
        (".venv/bin/pip install rich", ".venv/bin/pip install *"),
        ("pnpm --filter api test:unit -u", "pnpm --filter api test:unit *"),
        ("npx vitest run a", "npx vitest *"),
        ("gh pr view 7", "gh pr view *"),
        ("git -C api status -s", "git -C api status *"),
        ("./scripts/lint.sh src", "./scripts/lint.sh *"),
        ("tickets list --open", "tickets list *"),
    ],
)
def test_the_default_offer_is_wide(line, default):
    assert offered(bash(line))[-1] == f"Bash({default})"


@pytest.mark.parametrize(
    ("routine", "risky"),
    [
        ("git branch topic", "git branch -D topic"),
        ("git stash", "git stash clear"),
        ("git stash list", "git stash drop"),
        ("git tag v1", "git tag -d v1"),
        ("git switch main", "git switch --discard-changes main"),
        ("git checkout -b topic", "git checkout -b topic -f"),
        ("git fetch origin", "git fetch origin +main:main"),
        ("git add a", "git add -f .env"),
        ("git commit -m a", "git commit -m a --no-verify"),
        ("rtk git commit -m a", "rtk git commit --amend"),
        ("git diff", "git diff --output=/home/ann/.bashrc"),
        ("go test ./...", "go test -exec 'sudo -E' ./..."),
        ("npm install rich", "npm install -g rich"),
        ("npm run lint", "npm run deploy"),
        ("npm run build:deploy", "npm run build:deploy --prod"),
        ("make check", "make check deploy"),
        ("mvn test", "mvn test deploy"),
        ("mise run test", "mise run test ::: deploy"),
        ("find . -name a", "find . -delete"),
        ("sed -n 1p a", "sed -n 1p -i a"),
        ("cat a", "cat ~/.npmrc"),
        ("gh api user", "gh api user -X DELETE"),
        ("kubectl get pods", "kubectl get secrets -o yaml"),
        ("python -c 'print(1)'", "python -c 'print(2)'"),
        ("uv run python -m http.server", "uv run python -m pip uninstall rich"),
        ("ssh status uptime", "ssh status reboot"),
        ("rm list", "rm list -r src"),
    ],
)
def test_no_offer_also_covers_a_risky_form(routine, risky):
    found = offers(bash(routine), resolve=no_links)
    assert found
    assert [outcome(bash(risky), allow=offer) for offer in found] == ["none"] * len(found)


def test_a_start_with_risky_forms_is_offered_once_other_rules_stop_them_all():
    line, rules = bash("git add a"), ["Bash(git add -f *)", "Bash(git add --force *)"]
    assert offered(line, restrictions=rules[:1])[-1] == "LocalChanges"
    assert offered(line, restrictions=rules)[-1] == "Bash(git add *)"


def test_an_offer_leaves_out_what_is_already_allowed():
    line = bash("cd api && cargo build -q | tail -3")
    assert offered(line, allow=["Bash(cd *)", "Bash(tail *)"])[-1] == "Bash(cargo build *)"


def test_the_narrowest_rules_cover_the_whole_call():
    assert narrowest(bash("cd a && ls b"), resolve=no_links) == ("Bash(cd a)", "Bash(ls b)")
    assert narrowest(bash(commit("Fix\n\nit")), resolve=no_links) == ("Bash(git commit *)",)
    assert narrowest(call("mcp__db__run"), resolve=no_links) == ("mcp__db__run",)


def test_a_command_that_only_reads_is_offered_the_set_and_the_folder():
    assert offered(bash("find . -name a"))[-1] == "ReadOnly"
    assert offered(bash("cat /opt/lib/a"), allow=["ReadOnly"])[-1] == "Read(/opt/lib/**)"


def test_a_command_that_leaves_the_sandbox_is_offered_only_unsandboxed_rules():
    leaving = replace(bash("gh pr view 7"), sandbox="outside")
    assert offered(leaving, allow=["ReadOnly"]) == [
        "Unsandboxed(gh pr view 7)",
        "Unsandboxed(gh pr view *)",
    ]


@pytest.mark.parametrize("line", ["touch /home/ann/x", "pytest -x", "npm test", "git status -s"])
def test_a_command_that_could_do_anything_outside_the_sandbox_gets_no_wildcard(line):
    assert offered(replace(bash(line), sandbox="outside")) == [f"Unsandboxed({line})"]


@pytest.mark.parametrize(
    "line", ["pytest -p no:warnings", "npm test --prefix ../other", "mypy --install-types"]
)
def test_a_form_that_a_toolchain_set_leaves_out_does_not_open_the_others(line):
    assert offered(bash(line), allow=["PythonTasks", "NodeTasks"]) == [f"Bash({line})"]


def test_another_command_in_the_line_does_not_widen_a_toolchains_command():
    line = bash("source .venv/bin/activate && pytest -x")
    assert "pytest *" not in offered(line, allow=["PythonTasks"])[-1]


def test_a_line_with_a_star_and_a_comma_inside_find_is_allowed_by_what_is_offered():
    one = bash("find sed -i s {}sh -c *, +")
    assert {outcome(one, allow=choice) for choice in offers(one, resolve=no_links)} <= {"allow"}
