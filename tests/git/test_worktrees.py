"""A new worktree is complete, or says what it lacks."""

import shutil

import pytest

from control_room.git import version, worktrees
from control_room.git.losses import losses
from control_room.git.merging import MergeRefused
from control_room.git.run import GitError
from tests.git.support import merge


def test_submodules_are_checked_out_or_named(repo):
    repo.add_submodule()
    _, top = repo.worktree("A")
    assert ((top / "lib/lib.py").read_text(), repo.warnings) == ("library\n", [])
    shutil.rmtree(repo.folder / "lib")
    repo.worktree("B")
    assert "The submodule lib is not checked out" in repo.warnings[0]
    repo.sh(repo.project, "git submodule -q deinit lib")
    repo.worktree("C")
    assert "empty, as they are in the project: lib" in repo.warnings[0]


def test_hooks_in_an_ignored_folder_run_in_the_worktree(repo):
    repo.hook("pre-commit", "echo Checked; exit 1", ".husky/_")
    repo.sh(repo.project, "echo '*' > .husky/_/.gitignore; git config core.hooksPath .husky/_")
    tree, top = repo.worktree()
    assert repo.sh(top, "! git commit --allow-empty -m x 2>&1") == "Checked"
    assert repo.warnings == losses(repo.project, tree) == []


@pytest.mark.parametrize("folder", ["untracked", ".git/hooks"])
def test_hooks_that_cannot_come_along_are_named(repo, folder):
    repo.hook("pre-commit", "exit 1", folder)
    repo.sh(repo.project, f"git config core.hooksPath {folder}")
    repo.worktree()
    assert "lacks them: pre-commit." in repo.warnings[0]


def test_a_failed_checkout_leaves_no_branch(repo):
    repo.sh(repo.project, "save .gitattributes 'f filter=x'")
    repo.sh(repo.project, "git config filter.x.smudge false; git config filter.x.required true")
    with pytest.raises(GitError, match="filter"):
        repo.worktree()
    assert repo.sh(repo.project, "git branch") == "* main"


def test_a_failing_post_checkout_hook_is_a_warning(repo):
    repo.hook("post-checkout", "echo No LFS here; exit 2")
    _, top = repo.worktree()
    assert (top / "f").exists()
    assert repo.warnings == ["The post-checkout hook failed: No LFS here"]


def test_the_top_of_a_bare_layout_has_worktrees(repo):
    repo.sh(repo.folder, "git clone -q --bare project top/.bare; echo 'gitdir: .bare' > top/.git")
    repo.project = repo.folder / "top"
    tree, top = repo.worktree()
    repo.sh(top, "save f 1")
    with pytest.raises(MergeRefused, match="no worktree has main checked out"):
        merge(repo.project, tree)
    repo.sh(repo.project, "git worktree add -q main main")
    assert merge(repo.project, tree) == "Merged 1 commit of A into main."
    assert (repo.project / "main/f").read_text() == "1\n"
    assert losses(repo.project, tree) == []
    worktrees.remove(repo.project, tree)
    assert not top.exists()


def test_a_repository_that_git_refuses_is_not_told_to_init(repo):
    (repo.project / ".git/config").write_text("[broken")
    with pytest.raises(GitError, match=r"git cannot use .* bad config"):
        repo.worktree()


def test_an_old_git_is_refused(repo, monkeypatch):
    old = repo.folder / "git"
    old.write_text("#!/bin/sh\necho 'git version 2.9.5 (Apple Git-1)'\n")
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(repo.folder))
    with pytest.raises(GitError, match=rf"git {version.MINIMUM} or later, and this is 2\.9\.5"):
        repo.worktree()
