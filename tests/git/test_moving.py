"""A worktree and its submodules follow a project that is moved."""

import pytest

from control_room.git import worktrees


@pytest.mark.parametrize("leave_link", [False, True])
def test_a_worktree_and_its_submodules_follow_the_project(repo, leave_link):
    repo.add_submodule()
    repo.sh(repo.folder, "git init -qb main inner; cd inner; save inner.py inner")
    repo.sh(repo.folder / "lib", "git submodule -q add ../inner inner; git commit -qm Inner")
    repo.sh(repo.project, "git submodule -q update --remote; git commit -qam Update")
    tree, top = repo.worktree()
    repo.sh(top / "lib/inner", "save only-here 1")
    before = repo.sh(top, "git status -s")
    moved = repo.folder / "deeper" / "new name"
    moved.parent.mkdir()
    repo.project.rename(moved)
    if leave_link:
        repo.project.symlink_to(moved)
    worktrees.repair(moved, tree)
    repo.project.unlink(missing_ok=True)
    assert repo.sh(top, "git status -s") == before
    assert repo.sh(top / "lib/inner", "git status -s; git show HEAD:only-here") == "1"
