"""Mail, tasks and branches between real rooms, through a real sshd and the real git."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from control_room.git import fetching
from control_room.git.run import GitError
from tests.room.worktrees.test_checks import refusal
from tests.support.linking import beside, over_ssh, wait_link, worktree_of
from tests.support.repository import commit, git, repository
from tests.support.site import bot


def test_a_task_goes_over_ssh_and_its_branch_is_read_checked_and_merged_here(site, machine):
    far = machine("it's far")
    repository(site)
    git(far, far.project, "clone", "-q", str(site.project), ".")
    (far.home / ".gitconfig").write_text((site.home / ".gitconfig").read_text())
    far.write({"Dev": bot("--osc", worktree=True, role="Trains")})
    site.up(
        {"Lead": bot("--osc")},
        rooms={"gpu": over_ssh(site, far)},
        worktrees={"check": "sh check.sh"},
        permissions={"allow": ["Bash"]},
    )
    wait_link(site, "gpu")
    site.until(lambda: site.call("worktrees"))
    (site.outbox("Lead") / "ask").write_text("TO: Dev@gpu\nTHREAD: model\nAWAIT: 10m\n\nReady?")
    far.until(lambda: far.messages(from_="Lead@shop", thread="model", status="delivered"))
    (far.outbox("Dev") / "answer").write_text("TO: Lead@shop\nTHREAD: model\n\nYes.")
    site.wait_message(to="Dev@gpu", status="answered")
    site.wait_message(from_="Dev@gpu", to="Lead", thread="model", status="delivered")

    site.call("addtask", title="Train", owner="Dev@gpu")
    site.until(lambda: site.call("showtask", id="1")["status"] == "doing")
    folder = worktree_of(far)
    commit(far, folder, "check.sh", f"touch {site.home}/ran\n")
    far.call("finishtask", id="1", result="Trained")
    site.until(lambda: site.call("showtask", id="1")["status"] == "done")
    site.until(lambda: [item["id"] for item in site.call("inbox")] == ["review-Dev@gpu"])
    (folder / "notes").write_text("unsaved")
    patch = site.run("diff", "dev@gpu").stdout
    assert "+touch " in patch and "'notes' has changes that are not committed" in patch
    assert "+unsaved" in patch
    assert "Dev has not committed notes" in refusal(site, "merge", agent="Dev@gpu")
    assert "not committed notes" in site.call("previewmerge", agent="Dev@gpu")["obstacle"]
    assert "is in another room" in refusal(site, "verify", agent="Dev@gpu")
    assert "another room" in refusal(site, "checkpoints", agent="Dev@gpu")
    assert "Did you mean Dev@gpu" in refusal(site, "diff", agent="Dev@gp")
    (folder / "notes").unlink()

    with ThreadPoolExecutor() as pool:
        merge = pool.submit(refusal, site, "merge", agent="Dev@gpu")
        request = site.wait_request()
        assert (request["agent"], request["input"]["command"]) == ("Dev@gpu", "sh check.sh")
        site.call("deny", id=request["id"])
        assert "did not run" in merge.result()
    assert not (site.home / "ran").exists() and not (site.project / "check.sh").exists()

    screen = site.open("attach")
    screen.until(screen.shows_room)
    screen.command("V")
    screen.until("1 ahead")
    screen.send("\x1b")
    screen.gone("1 ahead")
    screen.command("a")
    screen.until("Enter diff")
    screen.send("\r")
    screen.until("+touch")
    screen.send("M")
    screen.until("Merge Dev@gpu's work?")
    screen.send("y")
    site.call("approve", id=site.wait_request()["id"])
    site.until(lambda: site.call("showtask", id="1")["merged"])
    assert (site.home / "ran").exists() and (site.project / "check.sh").exists()
    far.until(lambda: not [item for item in far.call("inbox") if item["kind"] == "review"])


def test_agents_learn_of_a_room_on_this_machine_and_its_work_keeps_the_merges_guards(site):
    api = beside(site, "api")
    repository(site)
    git(site, api.project, "clone", "-q", str(site.project), ".")
    api.write({"Dev": bot("--osc", worktree=True, role="Serves")})
    team = {"Lead": bot("--osc")}
    site.up(team, rooms={"api": {"dir": "../api"}})

    def tool(name, **arguments):
        return site.call("tool", guest="Ann", tool=name, arguments=arguments)["value"]

    site.until(lambda: tool("who")["linked"] == [{"name": "Dev@api", "role": "Serves", "up": True}])
    site.call("restart", agent="Lead")
    (manual,) = site.rooms.glob("**/Lead/instructions.md")
    site.until(lambda: "linked with this one: api (Dev@api)" in manual.read_text())
    assert "a name in a linked room" in refusal(
        site, "tool", guest="Dev@api", tool="who", arguments={}
    )

    folder = worktree_of(api)
    commit(site, folder, "app.py", "theirs\n")
    commit(site, site.project, "app.py", "ours\n")
    assert "conflicts in app.py" in refusal(site, "merge", agent="Dev@api", hand_over=True)
    assert "a remote that both share" in api.wait_message(from_="operator@shop")["body"]
    git(site, site.project, "reset", "-q", "--hard", "HEAD~")
    hook = site.project / ".git/hooks/post-commit"
    hook.write_text("#!/bin/sh\n")
    hook.chmod(0o755)
    with ThreadPoolExecutor() as pool:
        merge = pool.submit(site.call, "merge", agent="Dev@api", squash=True)
        request = site.wait_request()
        assert "the post-commit hook" in request["why"]
        site.call("approve", id=request["id"])
        assert "Squashed 1 commit of Dev@api" in merge.result()

    site.call("pause", agent="dev@api")
    tool("send", to="Dev@api", text="Later")
    assert site.wait_message(body="Later")["hold"] == "pause"
    site.write(team)
    site.run("reload")
    assert "api is no longer linked" in site.wait_message(body="Later", status="failed")["reason"]


def test_the_work_of_another_repository_is_shown_and_not_fetched(site):
    api = beside(site, "api")
    repository(site)
    git(site, api.project, "init", "-b", "main")
    commit(site, api.project, "serve.py", "old\n")
    api.write({"Dev": bot("--osc", worktree=True)})
    site.up({"Lead": bot("--osc")}, rooms={"api": {"dir": "../api"}})
    site.until(lambda: site.call("worktrees"))
    commit(site, worktree_of(api), "serve.py", "new\n")
    (file,) = site.call("diff", agent="Dev@api")
    assert "is merged in api" in file["patch"] and "-old\n+new" in file["patch"]
    assert not git(site, site.project, "for-each-ref", "refs/remotes")
    assert "`merge-there`" in refusal(site, "previewmerge", agent="Dev@api")


def test_a_fetch_gets_past_a_banner_and_takes_only_a_branch_of_this_project(site):
    repository(site)
    other, ref = site.top / "it's other", "refs/remotes/Dev@gpu"
    (other / "part").mkdir(parents=True)
    git(site, other, "init", "-b", "work")
    commit(site, other, "part/a", "a")
    git(site, other, "tag", "v1")
    noisy = ["sh", "-c", 'printf "Welcome\\nno line end"; eval "$1"', "shell"]

    def fetch(branch, ssh=noisy):
        fetching.fetch(site.project, ssh, str(other / "part"), branch, ref, site.env)

    with pytest.raises(GitError, match="no branch's name"):
        fetch("work:refs/heads/main")
    with pytest.raises(GitError, match="find remote ref"):
        fetch("gone", ssh=())
    fetch("work")
    refs = git(site, site.project, "for-each-ref", "--format=%(refname)").split()
    assert refs == ["refs/heads/main", ref]
    with pytest.raises(GitError, match="shares no commit"):
        fetching.shared_commit(site.project, ref, "Dev@gpu")
