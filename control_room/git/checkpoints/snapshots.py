"""Keeps snapshots of a checkout in a git directory of the room's own.

A snapshot is a commit there. Its tree holds the files byte for byte, and its message holds the rest
of a `Snapshot` as JSON. That directory borrows no object, and runs no hook or filter.
"""

from __future__ import annotations

import contextlib
import json
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from control_room.git import patches, programs
from control_room.git.checkpoints import files
from control_room.git.checkpoints.plan import ABSENT, Changed, Changes, Values, differing, is_within
from control_room.git.checkpoints.repository import (
    Repository,
    blobs_in,
    commit_in,
    raw_diff,
)
from control_room.git.run import GitError, ask, git, output_of
from control_room.model import FileChange
from control_room.model.checkpoints import LARGEST_FILE

_MANY_FILES = 500
"""More new contents than this are written as one pack."""
_ATTRIBUTES = "* -text -eol -filter -ident -working-tree-encoding !diff\n"
_CONFIG = """\
[core]
autocrlf = false
ignoreStat = false
trustctime = true
checkStat = default
sparseCheckout = false
splitIndex = false
untrackedCache = false
logAllRefUpdates = false
compression = 1
[user]
name = Control Room
email = checkpoints@control-room.invalid
[i18n]
commitEncoding = UTF-8
"""


class Snapshot(msgspec.Struct, frozen=True):
    tree: str
    refs: dict[str, str]
    staged: Changed
    uncovered: list[str]
    """The files that were there and are not saved, and with a final slash such folders."""

    def borrowed(self) -> list[str]:
        """Return the ids of the objects of the user's repository that it depends on."""
        return [commit_in(self.refs), *blobs_in(new for _, new in self.staged.values())]


class Snapshots:
    """Takes, compares and restores the snapshots of one checkout, for one thread at a time."""

    def __init__(self, top: Path, folder: Path) -> None:
        self.top = top
        self._folder = folder
        self._env = {
            "GIT_DIR": str(folder),
            "GIT_WORK_TREE": str(top),
            "GIT_OPTIONAL_LOCKS": "1",
            programs.NO_FILTERS: "1",
        }
        for part in ("copies/pack", "info"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        self.repository = Repository(top, folder / "copies")
        self._prepare_folder()
        self._latest: tuple[str, Snapshot] | None = None
        head = ask(folder, "rev-parse", "--verify", "-q", "HEAD")
        if head:
            self._latest = head, self.read(head)
        self._index_seen: tuple[object, ...] = ()
        self._forced: list[str] = []
        self._rules_changed = True

    def _prepare_folder(self) -> None:
        folder = self._folder
        for lock in folder.glob("*.lock"):  # A room that was killed may have left one.
            lock.unlink()
        if not (folder / "info/attributes").exists():
            format = f"--object-format={self.repository.object_format}"
            git(folder, "init", "-q", "--bare", "--template=", format)
            with (folder / "config").open("a") as config:
                config.write(_CONFIG)
            (folder / "info/attributes").write_text(_ATTRIBUTES)
        excludes = ask(self.top, "config", "--type=path", "core.excludesFile")
        self._options = ("-c", f"core.excludesFile={excludes}") if excludes else ()

    def _git(self, *words: str, feed: str = "") -> str:
        return git(self.top, *self._options, *words, env=self._env, feed=feed)

    # Taking

    def take(self, *, starts_turn: bool = False) -> str:
        """Save the checkout as it is, and return the snapshot's id.

        A file that has come to be ignored is saved until a turn starts, so that the turn which
        ignored it can be taken back whole.
        """
        last_id, last = self._latest or (ABSENT, None)
        refs = self.repository.refs()
        staged = self._read_index(commit_in(refs), last)
        self._copy_excludes()
        if starts_turn and self._rules_changed:
            self._forget_ignored()
        changed, uncovered = self._save_files()
        if last and not changed:
            tree = last.tree
        else:
            tree = self._git("write-tree", "--missing-ok").strip()
        snapshot = Snapshot(tree, refs, staged, uncovered)
        if snapshot == last:
            return last_id
        known = last.borrowed() if last else []
        self.repository.copy_out(set(snapshot.borrowed()) - set(known), known[:1])
        message = json.dumps(msgspec.structs.asdict(snapshot))
        id = self._git("commit-tree", "--no-gpg-sign", tree, feed=message).strip()
        updates = f"update HEAD {id}\nupdate refs/snapshots/{id} {id}\n"
        self._git("update-ref", "--stdin", feed=updates)
        self._latest = id, snapshot
        return id

    def _read_index(self, commit: str, last: Snapshot | None) -> Changed:
        """Return what is staged. The index is read only if it or the commit has changed."""
        seen: tuple[object, ...] = (commit,)
        with contextlib.suppress(FileNotFoundError):
            found = self.repository.index_file.stat()
            seen += (found.st_ino, found.st_ctime_ns, found.st_size)
        if last and seen == self._index_seen and commit == commit_in(last.refs):
            return last.staged
        staged = self.repository.staged(commit)
        if not (last and self._index_seen) or (commit, staged) != (
            commit_in(last.refs),
            last.staged,
        ):
            self._forced = self.repository.tracked_though_ignored()
        self._index_seen = seen
        return staged

    def _copy_excludes(self) -> None:
        theirs, ours = self.repository.exclude_file, self._folder / "info/exclude"
        rules = theirs.read_bytes() if theirs.is_file() else b""
        rules += f"\n/{files.DRAFT_NAME}\n".encode()
        if not ours.exists() or ours.read_bytes() != rules:
            ours.write_bytes(rules)
            self._rules_changed = True

    def _forget_ignored(self) -> None:
        """Stop saving the files that git has come to ignore."""
        self._rules_changed = False
        self._forced = self.repository.tracked_though_ignored()
        listed = self._git("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        ignored = set(listed.split("\0")[:-1]) - set(self._forced)
        self._update_index(ignored, "--force-remove")

    def _save_files(self) -> tuple[bool, list[str]]:
        """Bring our index up to date. Return whether it changed, and what it leaves out."""
        status = ("status", "--porcelain", "-z", "-uall", "--ignored=matching", "--no-renames")
        ignored, to_save, to_drop, uncovered = set(), [], [], []
        listed, stale = [], False
        for line in self._git(*status).split("\0")[:-1]:
            if line.startswith("!!"):
                ignored.add(line[3:])
            elif line[1] == "D":  # It may still be readable, through a folder that became a link.
                to_drop.append(line[3:])
            elif line.startswith("D "):  # Our index has dropped it already.
                stale = True
            else:
                listed.append(line[3:])
        places = frozenset(ignored)
        listed += [path for path in self._forced if is_within(path, places)]
        for path in listed:
            if self._can_save(path):
                to_save.append(path)
            elif os.path.lexists(self.top / path):
                uncovered.append(path)
                if not path.endswith("/"):
                    to_drop.append(path)
        self._rules_changed |= any(path.endswith(".gitignore") for path in to_save)
        self._update_index(to_drop, "--force-remove")
        self._update_index(to_save, "--add", "--remove", "--replace")
        ignored -= {*to_save, files.DRAFT_NAME}
        return bool(to_save or to_drop or stale), sorted([*ignored, *uncovered])

    def _can_save(self, path: str) -> bool:
        try:
            found = (self.top / path).lstat()
        except OSError:
            return False
        if stat.S_ISREG(found.st_mode):
            return found.st_size <= LARGEST_FILE and os.access(self.top / path, os.R_OK)
        return stat.S_ISLNK(found.st_mode)

    def _update_index(self, paths: Iterable[str], *options: str) -> None:
        lines = [f"{path}\0" for path in paths]
        packing = ("-c", "core.bigFileThreshold=1") if len(lines) > _MANY_FILES else ()
        if lines:
            self._git(*packing, "update-index", *options, "-z", "--stdin", feed="".join(lines))

    # Reading

    def read(self, id: str) -> Snapshot:
        if self._latest and self._latest[0] == id:
            return self._latest[1]
        message = self._git("cat-file", "commit", id).partition("\n\n")[2]
        return msgspec.convert(json.loads(message), Snapshot)

    def values(self, id: str) -> Values:
        """Return all that the latest snapshot holds."""
        snapshot, saved = self.read(id), {}
        for line in self._git("ls-tree", "-r", "-z", id).split("\0")[:-1]:
            entry, _, path = line.partition("\t")
            saved[path] = entry.replace(" blob ", " ")
        index = self.repository.index(snapshot.staged)
        return {"files": saved, "index": index, "refs": snapshot.refs}

    def changes(self, before: str, after: str) -> tuple[Changes, Changed]:
        """Return what differs between two snapshots, and the files that only one of them covers."""
        old, new = self.read(before), self.read(after)
        changed = raw_diff(self._git("diff-tree", "-r", "--raw", "-z", before, after, "--"))
        was_uncovered, is_uncovered = frozenset(old.uncovered), frozenset(new.uncovered)
        left_out = {
            path: (first, second)
            for path, (first, second) in changed.items()
            if (not first and is_within(path, was_uncovered))
            or (not second and is_within(path, is_uncovered))
        }
        for path in left_out:
            del changed[path]
        names = {"HEAD", old.refs["HEAD"], new.refs["HEAD"]}
        refs = {name: (old.refs.get(name, ABSENT), new.refs.get(name, ABSENT)) for name in names}
        index = self._index_changes(old, new)
        return {"files": changed, "index": index, "refs": differing(refs)}, left_out

    def _index_changes(self, old: Snapshot, new: Snapshot) -> Changed:
        committed = self.repository.between(commit_in(old.refs), commit_in(new.refs))
        for path, (in_commit, _) in (old.staged | new.staged).items():
            committed.setdefault(path, (in_commit, in_commit))
        found = {}
        for path, (first, second) in committed.items():
            found[path] = (
                old.staged[path][1] if path in old.staged else first,
                new.staged[path][1] if path in new.staged else second,
            )
        return differing(found)

    def diff(self, changed: Changed) -> list[FileChange]:
        """Return the patches of some changed files."""
        old, new = (self._tree_of(changed, side) for side in (0, 1))
        options = ("-r", "-z", "--numstat", "--patch", "--find-renames", "--no-ext-diff")
        with output_of(self.top, "diff-tree", *options, old, new, "--", env=self._env) as output:
            return patches.read(output)

    def _tree_of(self, changed: Changed, side: int) -> str:
        scratch = self._folder / "scratch-index"
        scratch.unlink(missing_ok=True)
        env = self._env | {"GIT_INDEX_FILE": str(scratch)}
        feed = "".join(f"{pair[side]}\t{path}\0" for path, pair in changed.items() if pair[side])
        git(self.top, "update-index", "-z", "--index-info", env=env, feed=feed)
        return git(self.top, "write-tree", env=env).strip()

    def contents(self, ids: Sequence[str]) -> Iterator[bytes]:
        """Yield the bytes of each of these saved files."""
        feed = "".join(f"{id}\n" for id in ids)
        with output_of(self.top, "cat-file", "--batch", env=self._env, feed=feed) as output:
            for id in ids:
                size = output.readline().split()[-1]
                if not size.isdigit():
                    raise GitError(f"The saved file {id} is missing from {self._folder}.")
                yield output.read(int(size) + 1)[:-1]

    # Pruning

    def keep_only(self, ids: set[str]) -> None:
        """Delete every snapshot but these and the latest, and free their space."""
        if self._latest:
            ids = ids | {self._latest[0]}
        stored = self._git("for-each-ref", "--format=%(objectname)", "refs/snapshots").split()
        deletions = "".join(f"delete refs/snapshots/{id}\n" for id in stored if id not in ids)
        self._git("update-ref", "--stdin", feed=deletions)
        self._git("repack", "-a", "-d", "-q", "-n", "--window=0", "--no-write-bitmap-index")
        self._git("prune")
        self.repository.keep_only({each for id in ids for each in self.read(id).borrowed()})
