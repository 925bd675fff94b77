"""Checkpoints, undo and redo in a real repository, with no room."""

import contextlib
import itertools
import os
import random
import shutil
import subprocess

import pytest

from control_room.base.errors import RoomError
from control_room.git.checkpoints import files, log, snapshots, undoing
from control_room.git.checkpoints.log import TurnLog
from control_room.git.checkpoints.repository import Repository

SEEDS = range(5, 5 + int(os.environ.get("UNDO_SEEDS", "4")))
NAMES = ["f", "a", "a/b", "d/e/g", "d/e", "sp ace", "new\nline", "-x*", "é"]


class Work:
    def __init__(self, repo):
        self.repo, self.top = repo, repo.project
        self.reopen()

    def reopen(self):
        self.log = TurnLog(self.top, self.repo.folder / "saved")

    def sh(self, script):
        return self.repo.sh(self.top, script)

    @contextlib.contextmanager
    def during_turn(self, agent="A"):
        turn = self.log.begin(agent, self.log.snapshots.take(starts_turn=True))
        yield
        self.log.end(turn, self.log.snapshots.take(), "id")

    def turn(self, script):
        with self.during_turn():
            self.sh(script)

    def propose(self, first=None, path=None):
        return undoing.propose_undo(self.log, "A", first, path)

    def undo(self, first=None, path=None):
        proposal = self.propose(first, path)
        assert proposal.objections == []
        undoing.undo(self.log, "A", proposal)
        return proposal

    def redo(self):
        proposal = undoing.propose_redo(self.log, "A")
        assert proposal.objections == []
        undoing.redo(self.log, "A", proposal)

    def state(self):
        found = {}
        for path in self.top.rglob("*"):
            if ".git" in path.parts or path.name == files.DRAFT_NAME:
                continue
            if path.is_symlink():
                found[path] = path.readlink()
            elif path.is_file():
                found[path] = path.read_bytes(), path.stat().st_mode & 0o100
        return found, self.sh(
            "git ls-files --stage; git for-each-ref; cat .git/HEAD; git diff-index --cached "
            "--ita-invisible-in-index --name-status HEAD"
        )


@pytest.fixture
def work(repo):
    return Work(repo)


def clear(top, name):
    """Make room for a file of this name, and return its path."""
    path = top / name
    for part in [*reversed(path.relative_to(top).parents[:-1]), name]:
        if (top / part).is_symlink() or (top / part).is_file():
            (top / part).unlink()
    shutil.rmtree(path, ignore_errors=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def change_at_random(top, chance):
    name, other = chance.sample(NAMES, 2)
    kind = chance.choice(["edit", "edit", "rename", "delete", "mode", "link", "git", "git"])
    is_file = (top / name).is_file() and (top / name).resolve() == top / name
    if kind == "rename" and is_file:
        content = (top / name).read_bytes()
        (top / name).unlink()
        clear(top, other).write_bytes(content)
    elif kind == "mode" and is_file:
        (top / name).chmod((top / name).stat().st_mode ^ 0o111)
    elif kind == "delete":
        clear(top, name)
    elif kind == "link":
        clear(top, name).symlink_to(chance.choice([other, "nowhere"]))
    elif kind == "git":
        commands = [
            ["add", "-A"], ["add", f":(literal){name}"], ["add", "-N", "."], ["reset", "-q"],
            ["commit", "-m", "Staged"], ["commit", "-am", "All"], ["commit", "--amend", "-mNew"],
            ["rm", "--cached", f":(literal){name}"], ["checkout", "--detach"],
            ["checkout", "-b", f"side{chance.randrange(10**6)}"], ["reset", "--hard", "HEAD~"],
        ]  # fmt: skip
        # One that has nothing to do fails, which changes nothing.
        subprocess.run(["git", *chance.choice(commands)], cwd=top, capture_output=True, check=False)
    else:
        clear(top, name).write_bytes(chance.choice([b"", b"a\r\nb\n", chance.randbytes(9)]))


@pytest.mark.parametrize("seed", SEEDS)
def test_undo_gives_back_the_state_before_and_redo_the_state_after(work, seed):
    chance, states = random.Random(seed), []
    for _ in range(8):
        change_at_random(work.top, chance)
    for number in range(2):
        states.append(work.state())
        with work.during_turn():
            for _ in range(8):
                change_at_random(work.top, chance)
            (work.top / "count").write_text(str(number))
    after = work.state()
    first = chance.choice([1, 2])
    undoing.undo(work.log, "A", work.propose(first))
    assert work.state() == states[first - 1]
    undoing.redo(work.log, "A", undoing.propose_redo(work.log, "A"))
    assert work.state() == after


class Killed(BaseException):
    pass


def test_an_undo_that_is_cut_off_at_any_step_can_be_finished_or_reversed(work, monkeypatch):
    work.sh("echo good > f; echo staged > s; git add s; echo mine > gone")
    before = work.state()
    work.turn("rm gone; git checkout -qb side; save f bad; mkdir gone; echo x > gone/x")
    after = work.state()
    steps_left = [-1]

    def dies_in_time(function):
        def step(*args, **options):
            steps_left[0] -= 1
            changes_a_ref = {"update-ref", "symbolic-ref"} & {*map(str, args)}
            if function.__name__ == "_git" and not changes_a_ref:
                steps_left[0] += 1
            elif steps_left[0] == 0:
                raise Killed
            return function(*args, **options)

        return step

    for owner, name in [
        (TurnLog, "save"), (Repository, "set_index"), (Repository, "_git"),
        (files, "remove"), (files, "write"),
    ]:  # fmt: skip
        monkeypatch.setattr(owner, name, dies_in_time(getattr(owner, name)))
    for step in itertools.count(2):  # The first step writes the record, and changes nothing.
        steps_left[0] = step
        with contextlib.suppress(Killed):
            work.undo()
            break
        work.reopen()
        if step % 2:
            work.undo()
            assert work.state() == before
        work.redo()
        assert work.state() == after
    assert step > 8 and work.state() == before


def test_it_runs_no_program_of_the_repository_and_keeps_exact_bytes(work):
    work.sh("printf 'one\\r\\n$Id$\\n' > f; chmod 600 f; git add f; echo 1 > g; git add g")
    spy = f"touch {work.repo.folder}/ran; cat"
    with work.during_turn():
        work.sh("save f spoilt; echo new > n; git add -N n; touch -d tomorrow g; git add g")
        work.sh("echo '* text=auto ident filter=spy' > .gitattributes")
        for key in ("filter.spy.clean", "filter.spy.smudge", "core.fsmonitor", "diff.external"):
            work.sh(f"git config {key} '{spy}'; git config --global {key} '{spy}'")
        for hook in ("post-index-change", "reference-transaction", "post-checkout"):
            work.repo.hook(hook, spy)
    undoing.describe(work.log.snapshots, work.undo())
    assert (work.top / "f").read_bytes() == b"one\r\n$Id$\n"
    assert (work.top / "f").stat().st_mode & 0o777 == 0o600
    work.redo()
    work.sh("echo '* filter=spy' > .git/info/attributes")
    work.undo()
    assert not (work.repo.folder / "ran").exists()


def test_a_checkpoint_leaves_the_repository_alone_and_outlasts_its_gc(work):
    gc = "git reflog expire --expire=now --all; git gc -q --prune=now"
    work.sh("save g kept; echo staged > f; git add f; echo unstaged > f")
    listing = "find .git -type f -exec cksum {} + | sort"
    before, own_files = work.state(), work.sh(listing)
    work.turn("true")
    assert work.sh(listing) == own_files
    work.turn(f"git reset -q --hard HEAD~; save h new; {gc}")
    after = work.state()
    work.undo()
    work.sh(f"{gc}; git fsck --full")
    assert work.state() == before and work.sh("git show :f") == "staged"
    work.redo()
    work.sh("git fsck --full")
    assert work.state() == after


def test_later_changes_stay_or_are_named_and_one_file_can_be_restored(work):
    work.turn("echo bad > f; echo 1 > g; echo 1 > h")
    work.sh("echo mine > g; echo mine > other")
    assert work.propose().objections == ["It would also undo a later change to g."]
    work.undo(path="f")
    assert work.sh("cat f g h other").split() == ["0", "mine", "1", "mine"]
    undoing.undo(work.log, "A", work.propose())
    assert work.sh("ls").split() == ["f", "other"]
    work.redo()
    assert work.sh("cat g") == "mine"
    with work.during_turn("B"), work.during_turn():
        work.sh("echo whose > f")
    assert "may be B's" in work.propose().objections[0]


def test_merged_and_pushed_commits_are_named(work):
    work.turn("save f 1")
    work.sh('git update-ref -m "squash $(git rev-parse HEAD) onto x" refs/heads/flat HEAD~')
    work.sh("git branch release; git update-ref refs/remotes/origin/main HEAD")
    assert work.propose().objections == [
        "Its commits are already merged into release, flat.",
        "Its commits are already pushed to origin/main.",
    ]
    work.sh("git checkout -q release")
    assert "The checkout has since switched to release." in work.propose().objections


def test_what_was_not_covered_is_never_deleted(work, monkeypatch):
    monkeypatch.setattr(snapshots, "LARGEST_FILE", 50)
    work.sh("echo secret > a.local; seq 99 > big; echo 1 > b.local; git add -f b.local")
    work.turn("rm .gitignore; echo small > big; seq 99 > f; echo 2 > b.local")
    assert work.undo().left_alone == ["a.local", "big", "f"]
    assert work.sh("cat a.local big b.local .gitignore") == "secret\nsmall\n1\n*.local"
    work.turn("rm big; mkdir big; echo cache > big/c.local")
    with pytest.raises(RoomError, match=r"where big/c\.local is"):
        work.propose()


def test_a_file_that_a_turn_made_too_large_can_be_restored(work, monkeypatch):
    monkeypatch.setattr(snapshots, "LARGEST_FILE", 50)
    work.sh("echo uncommitted > notes; seq 99 > big")
    work.turn("seq 99 > notes; echo small > big")
    assert work.log.turns[0].files == ["big", "notes"]
    with pytest.raises(RoomError, match="No copy of big"):
        work.propose(path="big")
    assert work.undo().left_alone == ["big", "notes"]
    with pytest.raises(RoomError, match="Move it away"):
        work.propose(path="notes")
    work.sh("mv notes large")
    work.undo(path="notes")
    assert work.sh("cat notes; tail -n1 large") == "uncommitted\n99"


def test_a_file_that_grew_too_large_and_was_then_deleted_comes_back(work, monkeypatch):
    monkeypatch.setattr(snapshots, "LARGEST_FILE", 50)
    work.sh("echo uncommitted > notes")
    work.turn("seq 99 > notes")
    work.turn("rm notes")
    assert work.undo().left_alone == []
    assert work.sh("cat notes") == "uncommitted"


def test_a_path_from_a_subfolder_gets_a_suggestion(work):
    work.turn("mkdir app; echo 1 > app/cart")
    with pytest.raises(RoomError, match=r"Did you mean app/cart\?"):
        work.propose(path="cart")


def test_an_undo_with_nothing_to_put_back_says_so(work):
    work.turn("echo 1 > new")
    work.sh("rm new")
    (line,) = undoing.describe(work.log.snapshots, work.propose()).effects()
    assert line.startswith("No file")


def test_a_conflict_in_the_index_and_a_first_commit_are_put_back(work):
    work.sh("echo a > f; git stash -q; save f b; git stash pop || true")
    before = work.state()
    work.turn("save f resolved")
    work.undo()
    assert work.state() == before
    work.sh("git reset -q --hard; git checkout -q --orphan empty; git rm -qrf .")
    work.turn("save first 1")
    work.undo()
    assert work.sh("git status --short --branch") == "## No commits yet on empty"


def test_old_turns_are_pruned_and_the_rest_still_undo(work, monkeypatch):
    monkeypatch.setattr(log, "KEPT_TURNS", 1)
    work.turn("echo oldest > f")
    oldest = work.sh("git hash-object f")
    for script in ("save f 2", "save f 3", "true"):
        work.turn(script)
    work.log.prune()
    assert [turn.number for turn in work.log.turns] == [3, 4]
    assert oldest not in work.sh("git -C ../saved cat-file --batch-all-objects --batch-check")
    work.undo()
    assert work.sh("cat f") == "2"
