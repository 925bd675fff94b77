"""The review's diff, whatever the files and the user's git settings."""

import io
import os

import pytest

from control_room.git import changes, patches
from control_room.git.overlap import shared_files


def sizes(tree, top):
    return {f.path: (f.added, f.removed) for f in changes.files(top, tree.base)}


@pytest.mark.parametrize(
    ("script", "odd"),
    [
        ("git init -q nested; touch nested/x", "nested"),
        ("git init -q nested; cd nested; save x 1", "nested"),
        ("git sparse-checkout init --cone; mkdir far; echo 1 > far/x", "far/x"),
        ("rm old; mkfifo old", "old"),
        ("echo 1 > locked; chmod 0 locked", "locked"),
        ("echo 1 > ':(x) \"a\tb*'", ':(x) "a\tb*'),
        ("rm old; ln -s f old", "old"),
        ("echo 'gitdir: /nowhere' > lib/.git", "lib"),
        (
            "git config filter.x.clean false; git config filter.x.required true;"
            "echo 'big filter=x' > .gitattributes; echo 1 > big",
            "big",
        ),
    ],
)
def test_one_odd_path_is_listed_and_hides_no_other(repo, script, odd):
    if odd == "lib":
        repo.add_submodule()
    repo.sh(repo.project, "save old 0")
    tree, top = repo.worktree()
    repo.sh(top, f"echo 1 > f; seq 2 > new; {script}")
    found = sizes(tree, top)
    assert (found["f"], found["new"]) == ((1, 1), (2, 0))
    assert odd in found
    assert {"f", "new"} <= set(changes.names(top, tree.base))


def test_a_name_that_is_not_utf8_is_shown(repo):
    tree, top = repo.worktree()
    try:
        (top / os.fsdecode(b"caf\xe9")).write_text("1\n")
    except OSError:
        pytest.skip("This file system takes only UTF-8 names.")
    assert sizes(tree, top) == {"caf\ufffd": (1, 0)}


@pytest.mark.parametrize("move", ["mv", "git mv"])
def test_a_renamed_file_shows_only_its_changed_line(repo, move):
    repo.sh(repo.project, "seq 200 > old; git add old; git commit -qm Old")
    tree, top = repo.worktree()
    repo.sh(top, f"{move} old new; (seq 199; echo last) > new; echo 1 > z")
    renamed, other = changes.files(top, tree.base)
    assert (renamed.renamed_from, renamed.path, renamed.added, renamed.removed) == (
        ("old", "new", 1, 1)
    )
    assert ("+last", 200) in patches.numbered(renamed.patch)
    assert (other.path, other.renamed_from) == ("z", None)


def test_the_users_settings_do_not_change_the_review(repo, monkeypatch):
    repo.sh(repo.project, r"mkdir sub; printf 'a\n\n\nb\n' > sub/x; printf '\0' > bin")
    repo.sh(repo.project, "git add .; git commit -qm More")
    repo.sh(repo.project, r"printf 'a\n\n\nc\n' > sub/x; printf '1\r\n2\n' > new; mv f g")
    os.utime(repo.project / "bin", (1, 1))
    plain = changes.uncommitted_files(repo.project / "sub")
    assert [file.path for file in plain] == ["g", "new", "sub/x"]
    assert ("+c", 4) in patches.numbered(plain[2].patch)
    with (repo.folder / ".gitconfig").open("a") as settings:
        settings.write(
            "[diff]\nsuppressBlankEmpty\nnoprefix\nmnemonicPrefix\nrelative\ncontext = 0\n"
            "renames = false\nexternal = false\norderFile = /nowhere\nautoRefreshIndex = false\n"
            "[color]\nui = always\ndiff = always\n[core]\nsafecrlf\nsplitIndex\n"
        )
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u0")
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    assert changes.uncommitted_files(repo.project / "sub") == plain


def test_work_merged_from_another_agent_is_not_shared(repo):
    (a, a_top), (b, b_top) = repo.worktree("A"), repo.worktree("B")
    repo.sh(a_top, "save f 1")
    repo.sh(b_top, "save g 1; git merge -q --no-edit room/A")
    repo.sh(a_top, "echo 2 > f")
    assert shared_files(repo.project, [a, b]) == {}
    repo.sh(b_top, "echo 3 > f")
    assert shared_files(repo.project, [a, b]) == {"f": ["A", "B"]}


@pytest.mark.parametrize(
    "content", ["seq 100000", "seq 100000; printf x", r"printf '\0'; seq 99999"]
)
def test_a_large_new_file_reads_as_git_would_show_it(repo, monkeypatch, content):
    tree, top = repo.worktree()
    repo.sh(top, f"echo 1 > f; ({content}) > log")
    by_git = changes.files(top, tree.base)
    monkeypatch.setattr(changes, "LARGE_FILE", patches.MOST_PER_FILE)
    small, large = changes.files(top, tree.base)
    assert (small, large.path, large.added) == (by_git[0], "log", by_git[1].added)
    assert patches.numbered(large.patch)[:1000] == patches.numbered(by_git[1].patch)[:1000]
    assert "\nindex " not in large.patch  # Only git prints this line.


class ReadInPieces(io.BytesIO):
    def read(self, size=-1):
        assert 0 < size <= patches.MOST_PER_FILE
        return super().read(size)


@pytest.mark.parametrize("line", [b"+x\n", b"+diff --git a/y b/y" * 7, b"diff --git "])
def test_a_large_diff_is_cut_as_it_is_read(line):
    big = b"diff --git a/x b/x\n+" + line * (1_000_000 // len(line)) + b"\n"
    small = b"diff --git a/y b/y\n+y\n"
    first, second = patches.read(ReadInPieces(b"9\t0\tx\x001\t0\ty\0\0" + big + small))
    left_out = len(big) - patches.MOST_PER_FILE
    kept = big[: patches.MOST_PER_FILE].decode()
    assert first.patch == f"{kept}\n\\ {left_out:,} more bytes are not shown\n"
    assert (second.path, second.patch) == ("y", small.decode())


def test_many_large_files_are_all_listed_within_the_limit():
    counts = b"".join(b"1\t0\t%d\0" % n for n in range(100))
    diffs = b"".join(b"diff --git %d\n+%s\n" % (n, b"x" * 250_000) for n in range(100))
    found = patches.read(io.BytesIO(counts + b"\0" + diffs))
    assert len(found) == 100
    assert found[-1].patch.endswith("more bytes are not shown\n")
    assert sum(len(file.patch) for file in found) < patches.MOST_IN_ALL * 1.1


def test_lines_are_numbered_as_their_files_have_them():
    patch = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -7,2 +9,2 @@\n same\n--- old\n+++ new\n"
    lines = [("@@ -7,2 +9,2 @@", None), (" same", 9), ("--- old", 8), ("+++ new", 10)]
    assert patches.numbered(patch) == lines
    assert patches.numbered(patch + patch) == lines + lines  # A file that became a link.
