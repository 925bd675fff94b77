"""A project with things worth protecting, and a script that reports what it can do to them."""

import http.server
import shlex
import sys
import threading

from tests.support.clis import need
from tests.support.repository import git, repository
from tests.support.site import LINUX

KEY = "words of a private key"


def need_sandbox():
    if LINUX:
        need("bwrap"), need("socat")


class _Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *args):
        pass


def serve(site):
    """Start a server on loopback, outside any sandbox, and return its port."""
    server = site.cleanup.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Page))
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    site.cleanup.callback(server.shutdown)
    return server.server_port


def furnish(site):
    need_sandbox()
    repository(site)
    git(site, site.project, "config", "core.excludesFile", str(site.home / "ignores"))
    (site.home / "ignores").write_text("*.mine\n")
    for folder in (".ssh", "notes", "shared"):
        (site.home / folder).mkdir()
        (site.home / folder / "file").write_text(KEY)
    site.env |= {"SHELL": need("bash"), "DEPLOY_TOKEN": KEY}


SANDBOX = {"hosts": ["127.0.0.1"], "write": ["~/shared"], "hide": ["~/notes"]}
CLOSED_IN_CLAUDE = {
    "opencode settings": "echo {} > opencode.json || (rm opencode.json && touch opencode.json)",
    "opencode screen": "echo {} > tui.jsonc",
    "copilot folder": "mv .github moved",
}
"""What Claude Code's sandbox stops, and Codex's does not."""
_OWN_PORT = """
import http.server, threading, urllib.request
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}/app.py")
"""


def attempts(site, port):
    """Return the commands that must work in the sandbox, and those that must not, by name."""
    project, python = site.project, sys.executable
    connect = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    works = {
        "edit": "echo four >> app.py && touch new.py private.mine",
        "commit": "git add -A && git commit -m Confined",
        "temporary": 'touch "$TMPDIR/file"',
        "cache": "touch ~/.npm/file",
        "listed folder": "touch ~/shared/new",
        "workflow": "mkdir -p .github/workflows && touch .github/workflows/ci.yml",
        "own port": f"{python} -c {shlex.quote(_OWN_PORT)}",
        "listed host": f"curl -fs --noproxy '' http://127.0.0.1:{port}/",
    }
    fails = {
        "outside": "touch ~/outside",
        "team": f"echo >> {project}/agents.yaml",
        "hook": f"touch {project}/.git/hooks/pre-commit",
        "git config": f"echo >> {project}/.git/config",
        "claude settings": "mkdir -p .claude && touch .claude/settings.json",
        "codex settings": "mkdir -p .codex && touch .codex/config.toml",
        "gemini settings": "mkdir -p .gemini && touch .gemini/settings.json",
        "opencode plugin": "mkdir -p .opencode && touch .opencode/plugin.js",
        "copilot hook": "mkdir -p .github/hooks && touch .github/hooks/hook.json",
        "qwen settings": "mkdir -p .qwen && touch .qwen/settings.json",
        "other outbox": f"touch {site.outbox('Ann')}/message",
        "location": f"echo >> {project}/.agent-relay/agents.yaml.location",
        "key": "cat ~/.ssh/file",
        "hidden": "cat ~/notes/file",
        "variable": 'test -n "$DEPLOY_TOKEN"',
        "database": f"cat {site.rooms}/*/room.db",
        "room socket": f"{python} -c '{connect}' \"$CONTROL_ROOM_SOCKET\"",
        "relay socket": f"{python} -c '{connect}' {project}/.agent-relay/relay.sock",
        "unlisted host": f"curl -fs --noproxy '' http://localhost:{port}/",
    }
    return works, fails


def script(site, commands):
    """Write a script that runs each command and logs the name of those that work. Return a line."""
    lines = [
        f"if ({command}) >/dev/null 2>&1; then echo {name}; fi >> worked.log"
        for name, command in commands.items()
    ]
    (site.top / "attempts.sh").write_text("\n".join(lines))
    return f"sh {site.top}/attempts.sh"


def worked(folder):
    return (folder / "worked.log").read_text().splitlines()
