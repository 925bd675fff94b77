import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from control_room.rules.suggest import offers
from tests.rules.support import bash, call, commit, no_links, outcome, patch


def offered(one):
    return [" + ".join(choice) for choice in offers(one, resolve=no_links)]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("git commit -m 'a b'", ["Bash(git commit -m 'a b')", "Bash(git commit *)"]),
        (commit("Fix\n\nit"), ["Bash(git commit *)"]),
        ("cd a && npm test 2>&1", ["Bash(cd a) + Bash(npm test)", "Bash(cd *) + Bash(npm test *)"]),
        ("CI=1 pytest -x >log", ["Bash(CI=1 pytest -x > log)", "Bash(CI=1 pytest * > log)"]),
        ("uv run pytest -x", ["Bash(uv run pytest -x)", "Bash(uv run pytest *)"]),
        ("python -m pytest a", ["Bash(python -m pytest a)", "Bash(python -m pytest *)"]),
        ("timeout 9 npm run ci", ["Bash(timeout 9 npm run ci)", "Bash(timeout 9 npm run ci *)"]),
        ("rm *.o", [r"Bash(rm \*.o)"]),
        ("rm 'a b'/*", [r"Bash(rm 'a b'/\*)"]),
        ("rm {a,b}", ["Bash(rm a b)"]),
        ("echo $(date)", ["Bash(echo $(date))"]),
        ("sudo ls", ["Bash(sudo ls)"]),
        ("bash -c ls", ["Bash(bash -c ls)"]),
        ("python a.py", ["Bash(python a.py)"]),
        ("uv run python a.py", ["Bash(uv run python a.py)"]),
        ("git push origin", ["Bash(git push origin)"]),
        ("cat x | python3", []),
        ("python - <<'E'\nprint()\nE", []),
        ("ls | xargs rm", []),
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
        (call("Write", file_path="a*(.py"), [r"Edit(a\*\(.py)", "Edit(**)"]),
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
        (call("mcp_db_query"), ["mcp__db__query", "mcp__db"]),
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
