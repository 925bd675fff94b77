"""A real repository and its agents' worktrees, with no room."""

import os
import subprocess
from pathlib import Path

import pytest

from control_room.git import extras, worktrees
from tests.support.clis import need


class Repository:
    def __init__(self, folder):
        self.folder = folder
        self.project = folder / "project"
        self.warnings = []

    def sh(self, folder, script):
        """Run a script, in which `save FILE TEXT` writes a file and commits it."""
        save = 'save() { echo "$2" > "$1"; git add "$1"; git commit -qm "Write $2"; }'
        done = subprocess.run(
            ["sh", "-ec", f"{save}\n{script}"], cwd=folder, capture_output=True, check=False
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    def worktree(self, name="A", copy=()):
        tree, self.warnings = worktrees.create(self.project, self.folder / name, name, None)
        self.warnings += extras.add(self.project, tree, copy)
        return tree, Path(tree.top)

    def hook(self, name, script, folder=".git/hooks"):
        file = self.project / folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)

    def add_submodule(self):
        self.sh(self.folder, "git init -qb main lib; cd lib; save lib.py library")
        self.sh(self.project, "git submodule -q add ../lib lib; git commit -qm Library")


@pytest.fixture
def repo(tmp_path, monkeypatch):
    need("git")
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (tmp_path / ".gitconfig").write_text(
        '[user]\nname = Test\nemail = test@example.org\n[protocol "file"]\nallow = always\n'
    )
    repo = Repository(tmp_path)
    repo.sh(tmp_path, "git init -qb main project; cd project; save .gitignore '*.local'; save f 0")
    return repo
