import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from control_room.rules.calls import Call
from control_room.rules.judge import Rules, Verdict
from control_room.vendors import TOOLS
from control_room.vendors.calls import rule_name
from tests.rules.support import FOLDER, bash, call, no_links, outcome, patch


def test_deny_beats_ask_beats_allow():
    rules = Rules(["Bash"], ["Bash(git *)"], ["Bash(git push:*)"], resolve=no_links)
    assert [rules.judge(bash(line)) for line in ("ls", "git log", "git push", "ls > x")] == [
        Verdict("allow", "Bash", "This is allowed by Bash."),
        Verdict("ask", "Bash(git *)", "The ask rule Bash(git *) matches `git log`."),
        Verdict("deny", "Bash(git push *)", "The deny rule Bash(git push *) matches `git push`."),
        Verdict("ask", None, "No rule allows `ls > x` with its redirection."),
    ]


@pytest.mark.parametrize(
    ("one", "rule"),
    [
        (call("run_shell_command", command="ls", dir_path="src"), "Bash(ls)"),
        (call("shell", command=["bash", "-lc", "ls"]), "Bash(ls)"),
        (call("shell", command=["echo", "a; b"]), "Bash(echo 'a; b')"),
        (call("exec_command", cmd="ls"), "Bash(ls)"),
        (call("Write", file_path=f"{FOLDER}/src/a"), "Edit(src/a)"),
        (call("MultiEdit", file_path="src/a"), "Edit(src/a)"),
        (call("NotebookEdit", notebook_path="src/a"), "Edit(src/a)"),
        (call("write_file", file_path="src/a"), "Edit(src/a)"),
        (call("replace", file_path="src/a"), "Edit(src/a)"),
        (call("apply_patch", command=patch("Add File: src/a")), "Edit(src/a)"),
        (call("read_file", absolute_path=f"{FOLDER}/src/a"), "Read(src/a)"),
        (call("view_image", path="src/a"), "Read(src/a)"),
        (call("Glob", pattern="src/**/*.py"), "Read(src/**)"),
        (call("Grep", pattern="/x", path="src", glob="*.{js,ts}"), "Read(src/**)"),
        (call("grep_search", pattern="x", dir_path="src"), "Read(src/**)"),
        (call("list_directory", dir_path="src"), "Read(src/**)"),
        (call("read_many_files", include=["src/a", "src/*.md"]), "Read(src/**)"),
        (call("WebFetch", url="https://a.test", prompt="http://b.test"), "WebFetch(domain:a.test)"),
        (call("web_fetch", prompt="Sum up https://a.test/x now"), "WebFetch(domain:a.test)"),
        (call("google_web_search", query="x"), "WebSearch"),
        (call("mcp__db__run_query"), "mcp__db"),
        (call("mcp_db_run_query"), "mcp__db__run_query"),
        (call("db__run_query"), "mcp__db__run_query"),
        (call("Spawn", name="Worker2"), "Spawn(worker*)"),
        (call("Release", name="Bob"), "Release(Bob)"),
        (call("save_memory", fact="x"), "SaveMemory"),
    ],
)
def test_every_cli_meets_the_same_rules(one, rule):
    assert outcome(one, allow=[rule]) == "allow"
    assert outcome(one, allow=[rule], deny=[rule]) == "deny"
    others = ["Bash(x)", "Read(x)", "Edit(x)", "WebFetch(domain:b.test)", "Spawn(x)", "mcp__d"]
    assert outcome(one, allow=others, deny=[*others, "mcp__db__run"]) == "none"


def test_a_denied_server_is_known_under_each_spelling():
    for tool in ("mcp__my-db__query", "mcp__my_db__query", "mcp_my_db_query"):
        assert outcome(call(tool), deny=["mcp__my-db"]) == "deny"


@pytest.mark.parametrize(
    ("pattern", "path", "allows", "denies"),
    [
        ("src/**", "src/a/b.py", True, True),
        ("src/**", "srcs/a", False, False),
        ("src/**", "src/../a", False, False),
        ("src/*", "src/a/b", False, True),
        ("src/**/*.py", "src/a.py", True, True),
        ("**", ".hidden", True, True),
        ("**", "../shop2/a", False, False),
        ("**/.env", ".env", True, True),
        ("**/.env", "/srv/.env", False, True),
        ("**/ann/**", "a", False, False),
        (".env", "api/.env", False, True),
        (".env", "../other/.env", False, False),
        (".env", "api/.envrc", False, False),
        ("./.env.*", "api/.env.local", False, True),
        ("*.pem", "a/b/c.pem", False, True),
        ("**/secrets*", "src/secrets/x.ts", False, True),
        ("secrets/", "api/secrets/a/b", False, True),
        ("./secrets/**", "api/secrets/a", False, True),
        ("config/key", "api/config/key", False, False),
        ("src/gen/**", "vendor/src/gen/a", False, False),
        ("/secrets/**", "secrets/a", False, True),
        ("/secrets/**", "api/secrets/a", False, False),
        ("//etc/**", "etc/a", False, False),
        ("//etc/**", "/etc/a", True, True),
        ("//**/.env", "/srv/.env", True, True),
        ("~/**", "/srv/~/a", False, False),
        ("id_?sa", "keys/id_rsa", False, True),
        ("*.[pk]e[my]", "a.key", False, True),
        ("key[^0-9]", "key1", False, False),
        (r"a\?", "ab", False, False),
        (".env", ".ENV", False, True),
        ("secrets", "secrets/key", False, True),
        ("~/notes/*", "/home/ann/notes/a", True, True),
        ("/home/ann/notes/*", "~/notes/a", True, True),
        ("../docs/**", "../docs/a", True, True),
        ("/**", "/etc/hosts", True, True),
        ("app/[id]/(x).ts", "app/[id]/(x).ts", True, True),
        (r"a\*", "ab", False, False),
    ],
)
def test_paths(pattern, path, allows, denies):
    one, rules = call("Read", file_path=path), [f"Read({pattern})"]
    assert (outcome(one, allow=rules) == "allow") == allows
    assert (outcome(one, deny=rules) == "deny") == denies


@pytest.mark.parametrize(
    "one",
    [
        call("Glob", pattern="/etc/*"),
        call("Glob", pattern="../*"),
        call("Glob", pattern="{a,/etc}/*"),
        call("Glob", pattern="**/../../*"),
        call("read_many_files", paths=["a", "~/b"]),
        call("apply_patch", command=patch("Update File: a", "Delete File: ../b")),
        call("apply_patch", command=patch("Update File: a", "Move to: /etc/b")),
        call("apply_patch", command=patch("Add File: a") + "\n  *** Add File: ../b\r\n"),
        Call("Edit", {"file_path": "a"}, "/elsewhere", FOLDER),
    ],
)
def test_every_path_of_a_call_must_be_allowed(one):
    assert outcome(one, allow=["Read(**)", "Edit(**)"]) == "none"


def test_links_are_followed(tmp_path):
    real, folder, outside = tmp_path / "real", tmp_path / "shop", tmp_path / "outside"
    for each in (real / "conf", outside / "deep"):
        each.mkdir(parents=True)
    folder.symlink_to(real)
    (real / "out").symlink_to(outside / "deep")
    (real / ".env").symlink_to("plain")
    (real / "notes").symlink_to("agents.yaml")
    (real / ".claude").symlink_to("conf")
    rules = Rules(["Edit(**)"], deny=["Edit(.env)", f"Edit({outside.resolve()}/key)"])
    expected = {
        "new/file": "allow",
        f"{real}/file": "allow",
        "out/file": "ask",
        "out/../file": "ask",
        "out/../key": "deny",
        ".env": "deny",
        "notes": "ask",
        "conf/settings.json": "ask",
    }
    calls = {path: Call("Edit", {"file_path": path}, str(folder), str(folder)) for path in expected}
    assert {path: rules.judge(one).decision for path, one in calls.items()} == expected


@pytest.mark.parametrize(
    "path",
    [
        "agents.yaml",
        "sub/Agents.YAML",
        ".agent-relay/run.yaml",
        ".git",
        ".git/hooks/pre-commit",
        ".claude/settings.local.json",
        ".claude/worktrees/x/.claude/settings.json",
        "~/.claude.json",
        ".mcp.json",
        "~/.codex/config.toml",
        ".gemini/settings.json",
        "team.yml",
    ],
)
def test_no_rule_allows_edits_to_settings(path):
    def use(tool):
        return Call(tool, {"file_path": path}, FOLDER, FOLDER, (f"{FOLDER}/team.yml",))

    assert outcome(use("Write"), allow=["Edit", f"Edit({path})"]) == "none"
    assert outcome(use("Write"), deny=["Edit"]) == "deny"
    assert outcome(use("Read"), allow=["Read"]) == "allow"


@pytest.mark.parametrize(
    "path", [".gitignore", ".github/ci.yml", ".agent-relay/outbox/A/m", ".claude/worktrees/x/a.py"]
)
def test_neighbours_of_settings_are_ordinary(path):
    assert outcome(call("Write", file_path=path), allow=["Edit(**)"]) == "allow"


@pytest.mark.parametrize(
    ("pattern", "url", "allows", "denies"),
    [
        ("domain:a.test", "HTTP://A.test.:8080/x?y", True, True),
        ("domain:a.test", "https://www.a.test", False, False),
        ("domain:a.test", "https://a.test@b.test/", False, False),
        ("domain:*.a.test", "https://x.y.a.test", True, True),
        ("domain:*.a.test", "https://a.test", False, False),
        ("https://*.a.test/*", "https://b.test/.a.test/", False, False),
        ("https://a.test/docs/*", "https://a.test:443/docs/x/y", True, True),
        ("https://a.test/docs/*", "http://a.test/docs/x", False, True),
        ("https://a.test/docs/*", "https://a.test/docs/%2e%2e/admin", False, False),
        ("https://a.test/x", "https://a.test/x?y", False, True),
    ],
)
def test_addresses(pattern, url, allows, denies):
    one, rules = call("WebFetch", url=url), [f"WebFetch({pattern})"]
    assert (outcome(one, allow=rules) == "allow") == allows
    assert (outcome(one, deny=rules) == "deny") == denies


@pytest.mark.parametrize(
    "one",
    [
        call("Bash"),
        call("Bash", command=7),
        call("Edit"),
        call("Edit", file_path="a\0b"),
        call("Edit", file_path="a/" * 5_000),
        call("apply_patch", command="no patch"),
        call("apply_patch", command=patch(*(f"Add File: {n}" for n in range(600)))),
        call("WebFetch", url="https://b.test\\@a.test/"),
        call("WebFetch", url="file:///notes"),
    ],
)
def test_input_that_cannot_be_read_is_asked(one):
    allow = ["Bash", "Edit", "WebFetch"]
    assert outcome(one, allow=allow) == "none"
    assert outcome(one, allow=allow, deny=["Bash(x)", "Edit(x)", "WebFetch(domain:x)"]) == "ask"


KEYS = ["command", "cmd", "file_path", "path", "pattern", "include", "url", "prompt", "workdir"]
TEXT = st.text(st.sampled_from("ab /~.*$'\"(>\0\ud800é\n"), max_size=8)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(sorted({*TOOLS, *map(rule_name, TOOLS), "", "__"})),
    st.dictionaries(st.sampled_from(KEYS), TEXT | st.lists(TEXT) | st.none() | st.integers()),
)
def test_any_input_gets_a_verdict_in_one_line(tool, input):
    rules = Rules(["Bash", "Edit(**)"], deny=["Read(a)", "Bash(a *)"])
    why = rules.judge(Call(tool, input, FOLDER, FOLDER)).why
    assert why.endswith(".") and why.isprintable()


@pytest.mark.parametrize("escaped", ["\n", "\ud83d"])
def test_a_verdict_quotes_no_line_break_and_nothing_that_cannot_be_stored(escaped):
    verdict = Rules(["Bash"], resolve=no_links).judge(bash(f"echo $'\\{escaped}'"))
    assert "depends on the shell" in verdict.why
    assert verdict.why.isprintable()
