"""A merge either happens whole, or changes nothing and names its cause."""

import contextlib

import pytest

from control_room.git import after_merge, merging
from control_room.git.merging import MergeRefused, NotMerged
from tests.git.support import merge

THREE_COMMITS = "save g 1; save g 2; save g 3"
UNFINISHED = {
    "a rebase": "GIT_SEQUENCE_EDITOR='sed -i.bak 1s/pick/edit/' git rebase -qi HEAD~3",
    "a merge": "git checkout -qb side HEAD~1; save h 1; git checkout -q -; git merge -s ours "
    "--no-commit side",
    "a cherry-pick": "! git cherry-pick HEAD~1",
    "a revert": "! git revert --no-edit HEAD~1",
    "a series": "! git cherry-pick HEAD~1 HEAD~2; git commit -qam Resolved",
    "`git am`": "git format-patch -1 --stdout HEAD~1 > ../patch; ! git am ../patch",
    "a bisect": "git bisect start",
    "a detached HEAD": "git checkout -q HEAD~1",
}


def state(repo):
    return repo.sh(repo.project, "git rev-parse HEAD; git status")


def refusal(repo, tree, **how):
    before = state(repo)
    with pytest.raises(MergeRefused) as caught:
        merge(repo.project, tree, **how)
    assert state(repo) == before
    return caught.value


@pytest.fixture
def diverged(repo):
    tree, top = repo.worktree()
    repo.sh(top, "save mine 1")
    repo.sh(repo.project, "save theirs 1")
    return tree


@pytest.mark.parametrize("operation", UNFINISHED)
def test_an_unfinished_operation_on_either_side_stops_the_merge(repo, operation):
    tree, top = repo.worktree()
    repo.sh(top, f"{THREE_COMMITS}; {UNFINISHED[operation]}")
    error = refusal(repo, tree)
    assert f"A has {operation}" in str(error)
    assert isinstance(error, NotMerged)

    tree, top = repo.worktree("B")
    repo.sh(top, "save mine 1")
    repo.sh(repo.project, f"{THREE_COMMITS}; {UNFINISHED[operation].replace('side', 'other')}")
    error = refusal(repo, tree)
    assert f"own checkout has {operation}" in str(error)
    assert not isinstance(error, NotMerged)


@pytest.mark.parametrize("options", ["--no-commit", "--squash", "--edit", "--log --no-ff"])
def test_merge_options_cannot_leave_it_half_done(repo, diverged, options):
    repo.sh(repo.project, f"git config branch.main.mergeoptions '{options}'; git tag room/A")
    repo.hook("commit-msg", "grep -q \"^Merge branch 'room/A'\" $1")
    assert merge(repo.project, diverged) == "Merged 1 commit of A into main."
    assert repo.sh(repo.project, "git status -s; git show HEAD^2:mine") == "1"


@pytest.mark.parametrize("setting", ["merge.ff only", "branch.main.mergeoptions --ff-only"])
def test_fast_forward_only_asks_for_a_rebase(repo, diverged, setting):
    repo.sh(repo.project, f"git config {setting}")
    assert "Rebase your branch onto main" in refusal(repo, diverged).job
    repo.sh(diverged.top, "git rebase -q main")
    assert merge(repo.project, diverged) == "Merged 1 commit of A into main."


@pytest.mark.parametrize("cause", ["pre-merge-commit", "commit-msg", "signer"])
def test_a_hook_or_signer_that_fails_is_not_the_agents_job(repo, diverged, cause):
    repo.hook(cause, "echo Not today >&2; exit 1")
    if cause == "signer":
        repo.sh(repo.project, "git config commit.gpgSign true; git config gpg.program false")
    error = refusal(repo, diverged)
    assert not isinstance(error, NotMerged)
    assert "a hook or the signing" in str(error)
    assert ("gpg" if cause == "signer" else "Not today") in str(error)


def test_a_conflict_that_git_remembers_resolving_is_still_a_conflict(repo, diverged):
    repo.sh(
        repo.project,
        "git config rerere.enabled true; git config rerere.autoUpdate true; save mine 2;"
        "! git merge room/A; save mine 3; git reset -q --hard HEAD~1",
    )
    assert "it conflicts in mine" in refusal(repo, diverged).job


def test_an_ignored_file_in_the_way_is_kept(repo):
    tree, top = repo.worktree()
    repo.sh(top, "echo theirs > x.local; git add -f x.local; git commit -qm Local")
    (repo.project / "x.local").write_text("mine")
    assert "x.local" in str(refusal(repo, tree))
    assert (repo.project / "x.local").read_text() == "mine"


def test_the_report_says_what_did_not_arrive(repo, diverged):
    repo.sh(diverged.top, "git checkout -qb feature HEAD~1; save other 1")
    repo.sh(repo.project, "git config branch.main.mergeoptions '-s ours'")
    said = merge(repo.project, diverged)
    assert "No file changed." in said
    assert "room/A has further commits" in said


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock"])
def test_a_lock_of_another_git_leaves_no_merge_in_progress(repo, diverged, lock):
    (repo.project / ".git" / lock).touch()
    error = str(refusal(repo, diverged))
    assert lock in error
    assert "hook" not in error
    (repo.project / ".git" / lock).unlink()
    assert merge(repo.project, diverged) == "Merged 1 commit of A into main."


@pytest.mark.parametrize(
    ("ours", "theirs"), [("a.local", "a.local"), ("a.local/b", "a.local"), ("a.local", "a.local/b")]
)
def test_a_merge_commit_does_not_overwrite_an_ignored_file(repo, diverged, ours, theirs):
    write = "mkdir -p $(dirname {0}); echo {1} > {0}".format
    repo.sh(diverged.top, f"{write(theirs, 'new')}; git add -f {theirs}; git commit -qm Add")
    repo.sh(repo.project, write(ours, "precious"))
    assert ours in str(refusal(repo, diverged))
    assert (repo.project / ours).read_text() == "precious\n"


def test_a_squashed_branch_goes_on_from_the_new_commit(repo, diverged):
    old = repo.sh(diverged.top, "save mine 2; git rev-parse HEAD")
    assert "Squashed 2 commits" in merge(repo.project, diverged, squash=True, message="#5 Cart")
    assert repo.sh(repo.project, "git log -2 --format=%s") == "#5 Cart\nWrite 1"
    assert repo.sh(repo.project, f"git for-each-ref --contains {old}")
    repo.sh(diverged.top, "save mine 3")
    assert merge(repo.project, diverged, message="Mine") == "Merged 1 commit of A into main."
    assert repo.sh(repo.project, "git log -1 --format=%s; cat mine") == "Mine\n3"


def test_a_squash_that_fails_changes_nothing(repo, diverged):
    lock = repo.project / ".git/refs/heads/main.lock"
    lock.touch()
    assert "main.lock" in str(refusal(repo, diverged, squash=True))
    lock.unlink()
    repo.hook("pre-commit", "echo Not today >&2; exit 1")
    assert "Not today" in str(refusal(repo, diverged, squash=True))
    repo.sh(repo.project, "rm .git/hooks/pre-commit; save mine 2")
    assert "conflicts in mine" in refusal(repo, diverged, squash=True).job


@pytest.mark.parametrize("squash", [False, True])
@pytest.mark.parametrize("hook", ["prepare-commit-msg", "commit-msg", "post-commit post-merge"])
def test_a_merge_whose_git_was_killed_is_whole_or_taken_back(repo, diverged, hook, squash):
    plan = merging.plan_merge(repo.project, diverged)._replace(squash=squash)
    before = state(repo)
    name = hook.split()[0 if squash else -1]
    repo.hook(name, "kill $PPID")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merging, "_take_back", lambda *args, **how: MergeRefused("the room is gone"))
        with contextlib.suppress(MergeRefused):
            merging.merge(plan)
    (repo.project / ".git/hooks" / name).unlink()
    if name.startswith("post"):
        assert after_merge.recover(plan) == "made"
        assert "nothing to commit" in state(repo)
        assert (repo.project / "mine").exists()
    else:
        assert state(repo) != before
        assert after_merge.recover(plan) == "not made"
        assert state(repo) == before


def test_recovery_keeps_what_the_user_has_staged_since(repo, diverged):
    plan = merging.plan_merge(repo.project, diverged)
    repo.sh(repo.project, "git merge -q --no-commit room/A; echo precious > f; git add f")
    assert after_merge.recover(plan) == "unclear"
    assert (repo.project / "f").read_text() == "precious\n"
