"""Our own git commands run no hook or filter that a confined agent could have written."""

import pytest

from control_room.git import branches, changes, merging, programs, trial, worktrees
from control_room.git.state import uncommitted

TRAP = "printf '#!/bin/sh\\ntouch %s\\ncat\\n' \"$HOME/ran\" > {0}; chmod +x {0}"
FILTER = f"{TRAP.format('tidy')}; echo 'f filter=tidy' > .gitattributes"


@pytest.fixture(autouse=True)
def no_folder_is_confined(monkeypatch):
    monkeypatch.setattr(programs, "_confined", set())


def look_at(repo, tree, top):
    assert uncommitted(top)
    assert changes.files(top, tree.base)
    assert branches.fingerprint(top)
    return (repo.folder / "ran").exists()


@pytest.mark.parametrize("nested", [False, True])
def test_a_filter_runs_only_where_no_agent_is_confined(repo, monkeypatch, nested):
    tree, top = repo.worktree()
    if nested:
        repo.sh(top, "git init -q inner; cd inner; save f 0; cd ..; git add inner")
    folder = top / "inner" if nested else top
    repo.sh(folder, f"git config filter.tidy.clean ./tidy; {FILTER}; echo 1 > f")
    programs.mark_confined(top)
    assert not look_at(repo, tree, top)
    monkeypatch.setattr(programs, "_confined", set())
    assert look_at(repo, tree, top)


def test_hooks_on_an_agents_branch_are_named_and_not_run(repo):
    repo.sh(repo.project, "git config core.hooksPath hooks")
    tree, top = repo.worktree()
    repo.sh(top, "save g 1")
    assert merging.programs_run_by(merging.plan_merge(repo.project, tree)) == []
    names = ("post-index-change", "post-checkout", "post-merge", "reference-transaction")
    traps = "; ".join(TRAP.format(f"hooks/{name}") for name in names)
    repo.sh(top, f"mkdir hooks; {traps}; git add .; git commit -qm Hooks; rm ~/ran")

    plan = merging.plan_merge(repo.project, tree)
    assert "hooks/post-merge, which room/A changes" in merging.programs_run_by(plan)
    assert (trial.create(repo.project, plan, repo.folder / "trial", ()) / "g").exists()
    worktrees.create(repo.project, repo.folder / "B", "B", "room/A", trusted=False)
    assert uncommitted(repo.folder / "B") == []
    (top / "new").touch()
    assert not look_at(repo, tree, top)


def test_the_projects_own_hooks_and_drivers_are_named_but_not_lfs(repo):
    tree, top = repo.worktree()
    repo.sh(top, "save g 1")
    repo.hook("pre-merge-commit", "npm test")
    repo.sh(repo.project, "git config merge.lock.driver './lock %A'")
    repo.sh(repo.project, "git config filter.lfs.process 'git-lfs filter-process'")
    found = merging.programs_run_by(merging.plan_merge(repo.project, tree))
    assert found == ["the pre-merge-commit hook", "merge.lock.driver"]


def test_a_fingerprint_follows_the_files_and_not_the_commits(repo):
    seen = [branches.fingerprint(repo.project).all]
    for edit in ("echo 1 > f", "echo 1 > new", "chmod +x f", "mv new old", "rm f; ln -s old f"):
        repo.sh(repo.project, edit)
        seen.append(branches.fingerprint(repo.project).all)
    assert len(set(seen)) == len(seen)
    repo.sh(repo.project, "git add -A; git commit -qm All; touch x.local")
    assert branches.fingerprint(repo.project).all == seen[-1]
    assert branches.fingerprint(repo.folder) is None
