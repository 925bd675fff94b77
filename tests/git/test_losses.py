"""Whatever exists only in a worktree is listed before the worktree is removed."""

import shutil

import pytest

from control_room.git import extras, worktrees
from control_room.git.losses import losses
from tests.git.support import merge

IN_SUBMODULE = "cd lib; save lib.py precious; cd ..; git commit -qam Bump"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("git checkout -q --detach; save f precious; git checkout -q room/A", "Write precious"),
        ("save f precious; git update-ref refs/worktree/x @; git reset -q --hard @~", "precious"),
        ("git update-index --assume-unchanged f; echo edit > f", "uncommitted: f"),
        ("git update-index --skip-worktree f; echo edit > f", "uncommitted: f"),
        ("git init -q x.local; cd x.local; save a precious", "only in x.local"),
        ("git clone -q . x.local; echo edit > x.local/f", "uncommitted: x.local/f"),
        ("git worktree add -q --detach x.local; touch x.local/new", "uncommitted: x.local/new"),
        ("echo edit > env.local", "differs from the project's copy: env.local"),
        ("echo edit > f; ! git rebase --autostash -x false HEAD~1", "unfinished: a rebase"),
        ("echo 'gitdir: /nowhere' > .git", "unreadable"),
    ],
)
def test_each_kind_of_only_copy_is_listed(repo, script, expected):
    (repo.project / "env.local").write_text("KEY=1")
    tree, top = repo.worktree(copy=["env.*"])
    (top / "build.local").write_text("made by the set-up")
    assert losses(repo.project, tree, ["env.*"]) == []
    repo.sh(top, script)
    assert expected in "\n".join(losses(repo.project, tree, ["env.*"]))


def test_a_detached_head_in_the_project_keeps_nothing_safe(repo):
    tree, top = repo.worktree()
    repo.sh(top, "save f precious")
    repo.sh(repo.project, "git checkout -q --detach room/A; git config color.ui always")
    short = repo.sh(top, "git rev-parse --short HEAD")
    assert losses(repo.project, tree) == [f"unmerged: {short} Write precious"]


@pytest.mark.parametrize(
    "afterwards",
    [
        "true",
        "git submodule -q deinit lib",
        "git -C lib reset -q --hard HEAD~1; git commit -qam Back",
        'rm -rf "$PWD"',
    ],
)
def test_a_commit_in_a_submodule_is_listed_after_the_merge(repo, afterwards):
    repo.add_submodule()
    tree, top = repo.worktree()
    assert losses(repo.project, tree) == []
    repo.sh(top, IN_SUBMODULE)
    assert "Write precious" in merge(repo.project, tree)
    repo.sh(top, afterwards)
    [line] = [line for line in losses(repo.project, tree) if line.startswith("only in lib: ")]
    assert line.endswith("Write precious")


@pytest.mark.parametrize(
    "rescue",
    ["git -C ../A/lib push -q origin HEAD:refs/heads/x", "git -C lib fetch -q ../../A/lib HEAD:x"],
)
def test_a_submodules_commit_is_safe_once_pushed_or_fetched(repo, rescue):
    repo.add_submodule()
    tree, top = repo.worktree()
    repo.sh(top, IN_SUBMODULE)
    merge(repo.project, tree)
    repo.sh(repo.project, rescue)
    assert losses(repo.project, tree) == []
    worktrees.remove(repo.project, tree)
    assert not top.exists()


def test_settings_that_hide_a_submodules_changes_hide_no_loss(repo):
    repo.add_submodule()
    repo.sh(repo.project, "git config submodule.lib.ignore all")
    tree, top = repo.worktree()
    repo.sh(top / "lib", "echo stashed > lib.py; git stash -q; touch new")
    listed = "\n".join(losses(repo.project, tree))
    assert "uncommitted: lib/new" in listed
    assert "WIP on" in listed


def test_restoring_a_deleted_folder_keeps_what_git_still_held(repo):
    repo.add_submodule()
    tree, top = repo.worktree()
    repo.sh(top, f"{IN_SUBMODULE}; echo staged > g; git add g")
    shutil.rmtree(top)
    assert worktrees.restore(repo.project, tree) + extras.add(repo.project, tree, []) == []
    assert repo.sh(top, "cat lib/lib.py g; git status -s") == "precious\nstaged\nA  g"
