"""A git repository for a site's project."""

import subprocess

from tests.support.clis import need


def git(site, folder, *words):
    done = subprocess.run(
        ["git", *words], cwd=folder, env=site.env, check=True, capture_output=True
    )
    return done.stdout.decode()


def commit(site, folder, name, text):
    (folder / name).write_text(text)
    git(site, folder, "add", name)
    git(site, folder, "commit", "-m", f"Change {name}")


def repository(site):
    need("git")
    (site.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    git(site, site.project, "init", "-b", "main")
    commit(site, site.project, ".gitignore", ".env\n*.heard\nagents.yaml\n*.log\n")
    commit(site, site.project, "app.py", "one\ntwo\nthree\n")
