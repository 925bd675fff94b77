"""Checks, the merge queue and pull requests, in a real room with the real git."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.clis import use_cli
from tests.support.repository import commit, git, repository
from tests.support.site import bot

# It waits while ~/hold exists, leaves a process behind, and fails if it finds both a and b, or bad.
CHECK = (
    'echo "port $CONTROL_ROOM_PORT"; touch ~/started; while [ -e ~/hold ]; do sleep 0.05; done; '
    "setsid sleep 4321 & "
    "if [ -e bad ] || { [ -e a ] && [ -e b ]; }; then echo 1 test failed; exit 1; fi"
)
GH = """#!/bin/sh
if [ -e ~/gh.args ]; then
  echo 'a pull request for branch "room/A" into branch "main" already exists:' >&2
  echo https://example.org/pull/7 >&2; exit 1
fi
printf '%s\\n' "$@" > ~/gh.args; cat > ~/gh.body; echo https://example.org/pull/7
"""


def start(site, names, worktrees=None, **settings):
    repository(site)
    agents = {name: bot("--osc", worktree=True) for name in names}
    site.up(agents, worktrees=worktrees or {"check": CHECK}, **settings)
    site.until(lambda: len(board(site)) == len(names))
    return [Path(tree["path"]) for tree in board(site).values()]


def board(site):
    return {
        tree["agent"]: tree for tree in sorted(site.call("worktrees"), key=lambda t: t["agent"])
    }


def refusal(site, op, **fields):
    with pytest.raises(AssertionError) as caught:
        site.call(op, **fields)
    return str(caught.value)


def item(site, kind):
    return site.until(lambda: [found for found in site.call("inbox") if found["kind"] == kind])[0]


def main(site):
    return git(site, site.project, "rev-parse", "HEAD") + git(site, site.project, "status", "-s")


def hold(site):
    (site.home / "started").unlink(missing_ok=True)
    (site.home / "hold").touch()


def test_a_task_is_done_only_once_its_check_passes(site):
    (mine,) = start(site, "A")
    (mine / "bad").touch()
    site.call("addtask", title="Cart", owner="A")
    site.call("send", to="A", text="!do control-room task done 1")
    site.wait_screen("A", "1 test failed")
    assert "Fix that" in refusal(site, "finishtask", id="1")
    assert [m for m in site.messages(to="A") if "1 test failed" in m["body"]]
    assert not [found for found in site.call("inbox") if found["kind"] == "failure"]
    assert "operator has been called" in refusal(site, "finishtask", id="1")
    assert "1 test failed" in item(site, "failure")["text"]
    assert not site.running("sleep", "4321")

    screen = site.open()
    screen.until("✗ check failed")
    (mine / "bad").unlink()
    assert board(site)["A"]["check"] == "stale"
    hold(site)
    screen.command("v")
    screen.until("A's changes")
    screen.send("t")
    screen.until(f"port {board(site)['A']['port']}")
    assert board(site)["A"]["check"] == "running"
    (site.home / "hold").unlink()
    screen.until("✓ check passed")
    assert [agent["check"] for agent in site.json("summary")] == ["passed"]
    assert site.call("finishtask", id="1")["status"] == "done"
    assert not [found for found in site.call("inbox") if found["kind"] == "failure"]

    site.write({"A": bot("--osc", worktree=True)}, worktrees={"check": "true"})
    assert "worktrees.check has changed" in str(site.run("reload", status=None))
    assert site.call("showcheck", agent="A")["command"] == CHECK


def test_merges_queue_and_only_a_result_that_passes_moves_the_branch(site):
    a, b = start(site, "AB")
    commit(site, a, "a", "1")
    commit(site, b, "b", "1")
    hold(site)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(site.call, "merge", agent="A", squash=True, message="Add a")
        site.until((site.home / "started").exists)
        second = pool.submit(site.run, "merge", "B", status=1)
        site.until(lambda: board(site)["B"]["merging"])
        assert not (site.project / "a").exists()
        commit(site, site.project, "meanwhile", "1")
        (site.home / "hold").unlink()
        assert "The check passed" in first.result()
        assert "Waiting for the merge of A" in second.result().stderr
        assert "1 test failed" in second.result().stderr
    assert git(site, site.project, "log", "-2", "--format=%s") == "Add a\nChange meanwhile\n"
    assert ".merge-" not in git(site, site.project, "worktree", "list")
    assert site.call("verify", agent="B")["status"] == "passed"
    assert "not checked" in site.run("merge", "B", "--no-check").stdout

    commit(site, a, "app.py", "mine\n")
    commit(site, site.project, "app.py", "theirs\n")
    facts = [board(site)["A"][key] for key in ("ahead", "behind", "dirty", "conflicts")]
    assert facts == [1, 3, False, ["app.py"]]
    assert "given the job" in refusal(site, "merge", agent="A", hand_over=True)
    site.until(lambda: item(site, "review")["title"] == "has not mended its branch")
    site.call("send", to="A", text="!do git merge -q --no-edit -X ours main")
    site.until(lambda: "ready to merge" in item(site, "review")["title"])


def test_a_set_up_that_fails_in_a_merge_is_named_as_the_cause(site):
    (mine,) = start(site, "A", {"setup": "test ! -e ~/offline", "check": "touch ~/checked"})
    site.wait_state("A", "idle")
    commit(site, mine, "a", "1")
    (site.home / "offline").touch()
    assert "since `worktrees.setup` failed" in refusal(site, "merge", agent="A")
    assert not (site.home / "checked").exists()
    (site.home / "offline").unlink()
    assert "The check passed" in site.call("merge", agent="A")
    assert (site.home / "checked").exists()


def test_a_room_killed_during_a_merge_loses_nothing(site):
    (mine,) = start(site, "A")
    commit(site, mine, "a", "1")
    commit(site, site.project, "other", "1")
    before, wait = main(site), "touch ~/started; while [ -e ~/hold ]; do sleep 0.05; done"
    for step in ("check", "pre-merge-commit", "post-merge"):
        hook = site.project / ".git/hooks" / step
        hook.write_text(f"#!/bin/sh\n{wait}\n")
        hook.chmod(0o755)
        hold(site)
        with ThreadPoolExecutor() as pool:
            pool.submit(site.call, "merge", agent="A", no_check=step != "check")
            site.until((site.home / "started").exists)
            site.kill_room()
        site.run("up", "-d")
        hook.unlink()
        words = [word for line in site.commands().values() for word in line]
        assert not [word for word in words if "~/hold" in word or f"hooks/{step}" in word]
        assert ".merge-" not in git(site, site.project, "worktree", "list")
        if step != "post-merge":
            assert main(site) == before
            assert "Nothing was merged or lost" in item(site, "failure")["text"]
    assert git(site, site.project, "show", "HEAD:a") == "1"
    assert "nothing to commit" in git(site, site.project, "status")
    assert not (site.project / ".git/MERGE_HEAD").exists()


def test_under_a_sandbox_the_check_is_confined_and_hooks_are_asked(site):
    use_cli(site, "codex")
    check = "touch ~/escaped; git update-ref refs/heads/main HEAD; touch ok.log && test -e a"
    (mine,) = start(site, "A", {"check": check}, sandbox=True)
    commit(site, mine, "a", "1")
    before = main(site)
    result = site.call("verify", agent="A")
    assert (result["status"], result["confined"]) == ("passed", True), result
    assert main(site) == before

    hook = site.project / ".git/hooks/post-merge"
    hook.write_text("#!/bin/sh\ntouch ~/hooked\n")
    hook.chmod(0o755)
    with ThreadPoolExecutor() as pool:
        denied = pool.submit(refusal, site, "merge", agent="A")
        site.call("deny", id=site.wait_request()["id"])
        assert "Nothing was merged" in denied.result()
        assert not (site.home / "hooked").exists()
        merged = pool.submit(site.call, "merge", agent="A")
        site.call("approve", id=site.wait_request()["id"])
        assert "The check passed" in merged.result()
    assert not (site.home / "escaped").exists()


def test_an_unconfined_check_is_asked_and_timed_and_a_pull_request_asks_first(site):
    programs, remote = site.top / "bin", site.top / "remote.git"
    programs.mkdir()
    for name, text in (("gh", GH), ("bwrap", "#!/bin/sh\nexit 1\n")):
        (programs / name).write_text(text)
        (programs / name).chmod(0o755)
    site.env["PATH"] = f"{programs}:{site.env['PATH']}"
    (mine,) = start(site, "A", {"check": "sleep 4321", "check_timeout": "1s"}, sandbox=True)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(site.call, "verify", agent="A")
        request = site.wait_request()
        assert request["input"]["command"] == "sleep 4321"
        site.call("approve", id=request["id"])
        assert "was stopped after 1s" in result.result()["outcome"]
    assert not site.running("sleep", "4321")

    commit(site, mine, "a", "1")
    assert "no remote" in refusal(site, "previewpr", agent="A")
    git(site, site.top, "init", "--bare", str(remote))
    git(site, site.project, "remote", "add", "origin", str(remote))
    assert "Change a" in site.run("pr", "A", input="n\n", status=1).stderr
    assert git(site, remote, "branch") == ""
    said = site.run("pr", "A", "-m", "--Cart\n\nIt adds a.", input="y\n").stdout
    assert "opened https://example.org/pull/7" in said
    assert git(site, remote, "show", "room/A:a") == "1"
    arguments = "pr create --head=room/A --base=main --title=--Cart --body-file=-"
    assert (site.home / "gh.args").read_text().split() == arguments.split()
    assert (site.home / "gh.body").read_text() == "It adds a."
    assert "which updates" in json.loads(site.run("pr", "A", "--yes", "--json").stdout)["report"]
