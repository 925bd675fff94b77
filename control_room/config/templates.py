"""Writes the teams that `init` and `run` start with."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

from control_room.config.worktree_guess import WorktreeGuess
from control_room.vendors import CLIS

_ROLES = (
    ("Lead", "Plan the work, split it up, and hand the parts to your teammates."),
    ("Builder", "Make the changes that you are asked for, with tests, and report back."),
    ("Reviewer", "Review your teammates' changes, and say plainly what must be fixed."),
)
_HEAD = """\
# The team that `control-room` starts in this folder. `control-room check` validates this file.
# To set an agent to work as it starts, give it a line such as `task: Add a checkout page.`
agents:
"""


def members(clis: Sequence[str]) -> list[tuple[str, str, str]]:
    """Return the name, role and CLI of each agent of a first team.

    Every CLI gets an agent, and there are at least two, so that they can talk.
    """
    roles = list(_ROLES[: max(2, len(clis))])
    name, role = _ROLES[1]
    roles += [(f"{name}{number + 2}", role) for number in range(len(clis) - len(_ROLES))]
    return [(name, role, clis[number % len(clis)]) for number, (name, role) in enumerate(roles)]


def first_team(clis: Sequence[str], *, worktrees: bool = False, sandbox: bool = False) -> str:
    """Return the `agents:` section of a first agents.yaml."""
    text = _HEAD
    for name, role, cli in members(clis):
        text += f"  {name}:\n    cli: {cli}\n    role: {role}\n    channels: [dev]\n"
        if worktrees:
            text += "    worktree: true\n"
        if sandbox and not CLIS[cli].sandbox:
            text += f"    sandbox: false  # The room cannot confine {CLIS[cli].title}.\n"
    return text


def worktrees_section(found: WorktreeGuess) -> str:
    """Return a first `worktrees:` section. What was not found is a commented example."""
    rows = [
        ("copy", found.copy, [".env"], "ignored files that each worktree gets"),
        ("setup", found.setup, "npm ci", "runs once in each new worktree"),
        ("check", found.check, "npm test", "must pass before a task is done, and before a merge"),
        ("port", None, "PORT", "a further variable that holds each agent's own port"),
    ]
    lines = ["worktrees:"]
    for key, value, example, why in rows:
        setting = f"{key}: {json.dumps(value or example, ensure_ascii=False)}  # {why}"
        lines.append(f"  {setting}" if value else f"  # {setting}")
    return "\n".join(lines) + "\n"


def sandbox_section(hosts: Sequence[str], *, on: bool) -> str:
    """Return a first `sandbox:` setting, which is commented out unless it is `on`."""
    comment = "# In a sandbox, commands run unasked and can change only the agent's folder.\n"
    if not on:
        return f"{comment}# sandbox: true\n"
    if not hosts:
        return f"{comment}sandbox: true\n"
    return f"{comment}sandbox:\n  hosts: {json.dumps(list(hosts))}\n"


def starter_rules(names_in_project: Iterable[str], scripts: Mapping[str, str]) -> str:
    """Return a first `permissions:` section that suits the project's files."""
    from control_room.rules.starter import starter

    lines = ["permissions:"]
    for kind, rules in zip(
        ("allow", "ask", "deny"), starter(names_in_project, scripts), strict=True
    ):
        lines += [f"  {kind}:", *(f"    - {json.dumps(rule):20} # {why}" for rule, why in rules)]
    return "\n".join(lines) + "\n"


def commented_out(rules: str) -> str:
    """Return the starter rules as comments."""
    head = "# Starter rules, which let routine work pass. Uncomment them to turn them on.\n"
    return head + "".join(f"# {line}\n" for line in rules.splitlines())


def team_of(words: Sequence[str]) -> dict[str, dict[str, str]]:
    """Return an agent for each word. One with spaces in it is a command line."""
    stems = [_stem(word) for word in words]
    counts, team = Counter(stems), {}
    for position, (word, stem) in enumerate(zip(words, stems, strict=True)):
        name = f"{stem}-{stems[: position + 1].count(stem)}" if counts[stem] > 1 else stem
        team[name] = {"cli": "generic", "command": word} if " " in word else {"cli": word}
    return team


def _stem(word: str) -> str:
    program = PurePath((word.split() or [""])[0]).stem
    stem = re.sub(r"\W", "", program).lower()[:24]
    return "agent" if stem in ("", "operator", "system") else stem
