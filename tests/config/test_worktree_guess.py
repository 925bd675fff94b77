"""What `init` fills in for worktrees."""

import pytest
import yaml

from control_room.config.worktree_guess import guess
from tests.support.repository import commit, repository

NODE = '{"scripts": {"test": "vitest run"}}'
NO_TEST = '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'


@pytest.mark.parametrize(
    ("files", "setup", "check"),
    [
        ({}, None, None),
        ({"package.json": NO_TEST, "package-lock.json": ""}, "npm ci", None),
        (
            {"package.json": NODE, "pnpm-lock.yaml": ""},
            "pnpm install --frozen-lockfile",
            "pnpm test",
        ),
        ({"uv.lock": "", "pyproject.toml": "[tool.pytest]"}, "uv sync", "uv run pytest"),
        ({"Cargo.toml": "", "go.mod": ""}, None, "cargo test && go test ./..."),
        ({"go.mod": "", "Makefile": "test := 1\ncheck: lint\r\n"}, None, "make check"),
    ],
)
def test_setup_and_check_follow_the_projects_files(tmp_path, files, setup, check):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    found = guess(tmp_path, [".env", "api/.env.local", ".env.production", "py/.env/", "a.log"])
    assert (found.copy, found.setup, found.check) == ([".env", "api/.env.local"], setup, check)


def test_init_offers_worktrees_where_there_can_be_some(site):
    (site.top / "claude").touch(mode=0o755)
    site.env["PATH"] = f"{site.top}:{site.env['PATH']}"
    file = site.project / "agents.yaml"
    assert "git init" in site.run("init", "--worktrees", status=1).stderr
    assert not file.exists()
    repository(site)
    commit(site, site.project, "package.json", NODE)
    commit(site, site.project, "package-lock.json", "{}")
    (site.project / ".env").touch()
    screen = site.open("init", "--cli", "claude", "--no-rules", "--no-sandbox")
    screen.until("Give each agent a worktree?")
    screen.send("y\r")
    assert screen.exit_status() == 0
    written = yaml.safe_load(file.read_text())
    assert written["worktrees"] == {"copy": [".env"], "setup": "npm ci", "check": "npm test"}
    assert all(agent["worktree"] for agent in written["agents"].values())
    site.run("check")
