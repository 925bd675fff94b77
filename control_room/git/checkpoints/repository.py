"""Reads and sets the index and the branch of the user's checkout, running none of its programs."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from control_room.git.checkpoints import files
from control_room.git.checkpoints.plan import ABSENT, Changed
from control_room.git.run import GitError, git
from control_room.git.state import commit_of

INTENDED = "intended"
"""Stands for the id in an index entry that `git add --intent-to-add` made."""
_NO_FETCHING = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}
_GITLINK = "160000"


def raw_diff(output: str) -> Changed:
    """Return the old and new `MODE ID` of each path in the output of a diff with `--raw -z`."""
    fields = output.split("\0")
    found = {}
    for heading, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old_id, new_id, _ = heading.removeprefix(":").split()
        found[path] = (_entry(old_mode, old_id), _entry(new_mode, new_id))
    return found


def _entry(mode: str, id: str) -> str:
    return f"{mode} {id}" if int(mode) else ABSENT


def blobs_in(entries: Iterable[str]) -> Iterator[str]:
    """Yield the ids of the contents that some values of the index name."""
    for entry in entries:
        if entry and not entry.endswith(INTENDED):
            for mode, id, *_ in map(str.split, entry.split("\n")):
                if mode != _GITLINK:
                    yield id


def commit_in(refs: Mapping[str, str]) -> str:
    """Return the commit that HEAD leads to, or ABSENT if its branch has none yet."""
    head = refs["HEAD"]
    return refs.get(head, ABSENT) if head.startswith("refs/") else head


class Repository:
    """Stands for one checkout. `copies` is a folder of ours for objects that it might prune."""

    def __init__(self, top: Path, copies: Path) -> None:
        self.top = top
        self._copies = copies
        places = ("--git-path", "objects", "--git-path", "index", "--git-path", "info/exclude")
        said = git(top, "rev-parse", "--show-object-format", *places).splitlines()
        self.object_format = said[0]
        self._objects, self.index_file, self.exclude_file = (top / line for line in said[1:])
        self._empty_tree = git(top, "hash-object", "-t", "tree", "--stdin").strip()
        self._empty_blob = git(top, "hash-object", "--no-filters", "--stdin").strip()

    def _git(self, *words: str, feed: str = "", into_copies: bool = False) -> str:
        """Run git so that it reads our copies too. New objects go to one place or the other."""
        written, read = self._objects, self._copies
        if into_copies:
            written, read = read, written
        env = _NO_FETCHING | {
            "GIT_OBJECT_DIRECTORY": str(written),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(str(read), ensure_ascii=False),
        }
        return git(self.top, *words, env=env, feed=feed)

    def _entries(self, *words: str) -> list[str]:
        return self._git(*words).split("\0")[:-1]

    # Reading

    def refs(self) -> dict[str, str]:
        """Return the commit of each branch, and under HEAD its branch or else its commit."""
        listed = self._git("for-each-ref", "--format=%(HEAD)%(objectname) %(refname)", "refs/heads")
        refs = {}
        for line in listed.split("\n")[:-1]:
            commit, name = line[1:].split(" ", 1)
            refs[name] = commit
            if line.startswith("*"):
                refs["HEAD"] = name
        if "HEAD" not in refs:
            refs["HEAD"] = commit_of(self.top, "HEAD") or self._git("symbolic-ref", "HEAD").strip()
        return refs

    def staged(self, commit: str) -> Changed:
        """Return each path whose index entry differs from a commit's, with both values.

        The value of a path in conflict has a line of `MODE ID STAGE` for each side.
        """
        diff = ("diff-index", "--cached", "--raw", "-z", "--ignore-submodules=none")
        tree = commit or self._empty_tree
        output = self._git(*diff, tree, "--")
        found = raw_diff(output)
        if any(new.endswith(self._empty_blob) for _, new in found.values()):
            visible = raw_diff(self._git(*diff, "--ita-invisible-in-index", tree, "--"))
            for path, (old, new) in found.items():
                if visible.get(path) != (old, new):
                    found[path] = (old, new.replace(self._empty_blob, INTENDED))
        if " U\0" in output:
            for path, sides in self._list_index("--unmerged").items():
                found[path] = (found[path][0], sides)
        return found

    def index(self, staged: Changed) -> dict[str, str]:
        """Return every entry of the index, given what `staged` returned for it."""
        return self._list_index("--stage") | {path: new for path, (_, new) in staged.items()}

    def _list_index(self, option: str) -> dict[str, str]:
        found: dict[str, str] = {}
        for line in self._entries("ls-files", "-z", option):
            entry, _, path = line.partition("\t")
            entry = entry.removesuffix(" 0")
            found[path] = f"{found[path]}\n{entry}" if path in found else entry
        return found

    def between(self, old: str, new: str) -> Changed:
        """Return what differs between two commits, either of which may be ABSENT."""
        if old == new:
            return {}
        trees = (old or self._empty_tree, new or self._empty_tree)
        diff = ("diff-tree", "-r", "--raw", "-z", "--ignore-submodules=none")
        return raw_diff(self._git(*diff, *trees, "--"))

    def tracked_though_ignored(self) -> list[str]:
        return self._entries("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")

    def commits(self, tips: Iterable[str], without: Iterable[str]) -> list[str]:
        """Return the commits that lead to `tips` and not to `without`, oldest first."""
        lines = [*filter(None, tips), *(f"^{commit}" for commit in without if commit)]
        listing = ("rev-list", "--topo-order", "--reverse", "--ignore-missing", "--stdin")
        return self._git(*listing, feed=_as_lines(lines)).split()

    def subjects(self, commits: Sequence[str]) -> list[str]:
        if not commits:
            return []
        return self._git("log", "--no-walk=unsorted", "--format=%h %s", *commits, "--").splitlines()

    def refs_that_hold(self, commits: Sequence[str]) -> list[str]:
        """Return the branches, remote branches and tags that hold any of these commits."""
        if not commits:
            return []
        holding = [f"--contains={commit}" for commit in commits]
        kinds = ("refs/heads", "refs/remotes", "refs/tags")
        return self._git("for-each-ref", "--format=%(refname)", *holding, *kinds).split()

    def branches_that_squashed(self, commits: Sequence[str]) -> list[str]:
        """Return the branches whose reflog says that the room squashed one of these commits."""
        walk = ("log", "--walk-reflogs", "--branches", "--grep-reflog=^squash ", "--format=%gD %gs")
        entries = [line.split() for line in self._git(*walk, "--").splitlines()]
        names = {words[0].partition("@{")[0] for words in entries if set(words) & set(commits)}
        return [f"refs/heads/{name.removeprefix('refs/heads/')}" for name in sorted(names)]

    def other_checkout_of(self, branch: str) -> str | None:
        """Return the folder of another worktree that has this branch checked out, or None."""
        folder = self._git("for-each-ref", "--format=%(worktreepath)", branch).split("\n")[0]
        return folder if folder and Path(folder).resolve() != self.top.resolve() else None

    # Objects

    def copy_out(self, ids: Iterable[str], copied: Iterable[str] = ()) -> Path | None:
        """Copy objects with their history into a pack of ours, and return its path, if any.

        What leads to the `copied` commits is left out, and so is what a remote has.
        """
        lines = [*filter(None, ids), *(f"^{commit}" for commit in copied if commit)]
        wanted = self._reachable(lines, "--remotes")
        if not wanted:
            return None
        start = self._copies / "pack/pack"
        name = self._git("pack-objects", "-q", str(start), feed=wanted, into_copies=True).strip()
        return start.with_name(f"pack-{name}.pack")

    def keep_only(self, ids: Iterable[str]) -> None:
        """Replace our packs by one that holds just these objects and their history."""
        kept = self.copy_out(ids)
        for file in (self._copies / "pack").iterdir():
            if kept is None or file.stem != kept.stem:
                file.unlink()

    def copy_back(self, ids: Iterable[str]) -> None:
        """Give the repository those of these objects, and of their history, that it has pruned."""
        wanted = self._reachable(list(filter(None, ids)), "--branches", "--remotes")
        if wanted:
            pack = self._git("pack-objects", "-q", "--stdout", feed=wanted)
            git(self.top, "unpack-objects", "-q", env=_NO_FETCHING, feed=pack)

    def _reachable(self, lines: list[str], *without: str) -> str:
        if not lines:
            return ""
        listing = ("rev-list", "--objects", "--ignore-missing", "--missing=allow-any", "--stdin")
        return self._git(*listing, "--not", *without, feed=_as_lines(lines))

    # Writing

    def set_index(self, changed: Changed) -> None:
        """Give paths their new entries."""
        nothing = "0" * len(self._empty_tree)
        lines = [f"0 {nothing}\t{path}\0" for path in changed]
        intended = {}
        for path, (_, new) in changed.items():
            if new.endswith(INTENDED):
                intended[path] = new.split()[0]
            elif new:
                lines += [f"{side}\t{path}\0" for side in new.split("\n")]
        if lines:
            update = ("update-index", "-z", "--index-info")
            self._git(*self._without_filters(), *update, feed="".join(lines))
        if intended:
            self._intend_to_add(intended)

    def _intend_to_add(self, modes: Mapping[str, str]) -> None:
        """Make INTENDED entries. git takes them only from files, so it is shown temporary ones."""
        with tempfile.TemporaryDirectory() as scratch:
            for path, mode in modes.items():
                files.write(Path(scratch), path, mode, b"temporary")
            add = ("add", "-N", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
            feed = "".join(f":(literal){path}\0" for path in modes)
            self._git(*self._without_filters(), f"--work-tree={scratch}", *add, feed=feed)

    def _without_filters(self) -> list[str]:
        """Return the options that turn off each filter, which git may run as it writes an index."""
        keys = self._entries("config", "-z", "--list", "--name-only")
        options = []
        for name in {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}:
            if "=" in name:
                raise GitError(f"git's setting {name!r} cannot be turned off. Rename the filter.")
            for setting in ("clean=", "smudge=", "process=", "required=false"):
                options += ["-c", f"{name}.{setting}"]
        return options

    def set_refs(self, changed: Changed) -> None:
        """Move branches and HEAD. A branch is deleted only after HEAD has left it."""
        why = ("-m", "control-room: undo or redo")
        branches = {name: values for name, values in changed.items() if name != "HEAD"}
        for name, (old, new) in branches.items():
            if new:
                self._git("update-ref", *why, name, new, old)
        _, head = changed.get("HEAD", (ABSENT, ABSENT))
        if head.startswith("refs/"):
            self._git("symbolic-ref", *why, "HEAD", head)
        elif head:
            self._git("update-ref", *why, "--no-deref", "HEAD", head)
        for name, (old, new) in branches.items():
            if not new:
                self._git("update-ref", "-d", name, old)


def _as_lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
