"""Calls in a project that is not on disk."""

import posixpath

from control_room.rules.calls import Call
from control_room.rules.judge import Rules

HOME = "/home/ann"
FOLDER = f"{HOME}/shop"


def no_links(path):
    return posixpath.normpath(HOME + path[1:] if path.startswith("~") else path)


def call(tool, **input):
    return Call(tool, input, FOLDER, FOLDER)


def bash(command):
    return call("Bash", command=command)


def outcome(call, **rules):
    """The decision, or `none` where no rule made it."""
    verdict = Rules(**rules, resolve=no_links).judge(call)
    return verdict.decision if verdict.rule else "none"


def patch(*headers):
    return "\n".join(["*** Begin Patch", *(f"*** {h}\n+x" for h in headers), "*** End Patch"])


def commit(message):
    return f"git commit -m \"$(cat <<'EOF'\n{message}\nEOF\n)\""
