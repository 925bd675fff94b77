"""Defines the commands that check the agents' work, merge it, and open pull requests."""

from __future__ import annotations

import sys
from typing import Any

import click

from control_room.actions.headings import Heading
from control_room.base.errors import NoRoomError, RoomError, UsageError
from control_room.base.text import clean, count
from control_room.cli import completion
from control_room.cli.group import argument_text, command, json_option, room
from control_room.cli.listing import under
from control_room.cli.output import print_json, report


def _call_with_output(op: str, *, shown: bool, **fields: object) -> Any:
    """Return an operation's result. If `shown`, print its progress to standard error meanwhile."""
    last = "\n"
    try:
        for answer in room().stream(op, progress=shown, **fields):
            if "result" in answer:
                return answer["result"]
            text = clean(answer["progress"])
            print(text, end="", file=sys.stderr, flush=True)
            last = text or last
    finally:
        if not last.endswith("\n"):
            print(file=sys.stderr)
    raise NoRoomError("The room stopped before it answered. Start it, and look at its inbox.")


@command()
@click.argument("name", shell_complete=completion.agents)
@click.option(
    "--last", is_flag=True, help="Start none: follow the running check, or show the last."
)
@json_option
def verify(name: str, last: bool, as_json: bool) -> None:
    """Run worktrees.check on an agent's work. Exits 1 unless it passes."""
    result = _call_with_output("showcheck" if last else "verify", shown=not as_json, agent=name)
    if result is None:
        raise RoomError(f"No check has run for {name}. Leave out --last to run one.")
    if as_json:
        print_json(result)
    else:
        since = " The files have changed since." if result["status"] == "stale" else ""
        print(clean(f"The check `{result['command']}` {result['outcome']}.{since}"))
    if result["status"] != "passed":
        sys.exit(1)


@command()
@click.argument("name", shell_complete=completion.agents)
@click.option("--squash", is_flag=True, help="Make one commit of them all.")
@click.option("-m", "--message", metavar="TEXT", help="The message of the commit.")
@click.option("--no-check", is_flag=True, help="Do not run worktrees.check on the result.")
@click.option("--hand-over", is_flag=True, help="If it cannot be merged, give the agent the job.")
def merge(name: str, message: str | None, **flags: bool) -> None:
    """Merge an agent's commits into the project's checkout, if the result passes the check."""
    text = None if message is None else argument_text(message)
    print(clean(_call_with_output("merge", shown=True, agent=name, message=text, **flags)))


@command()
@click.argument("name", shell_complete=completion.agents)
@click.option("-m", "--message", metavar="TEXT", help="Its title, and on further lines its body.")
@click.option("--draft", is_flag=True, help="Open it as a draft.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before pushing.")
@json_option
def pr(name: str, message: str | None, draft: bool, yes: bool, as_json: bool) -> None:
    """Push an agent's branch and open a pull request with gh, after asking."""
    text = None if message is None else argument_text(message)
    plan = room().call("previewpr", agent=name)
    if not yes:
        print(clean(_describe(plan)), file=sys.stderr)
        print("Push it, and open a pull request? [y/N] ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
        if not answer:
            raise UsageError("Nothing was pushed, since nobody answered. Add --yes to go ahead.")
        if answer.strip().casefold() not in ("y", "yes"):
            raise RoomError("Nothing was pushed.")
    said = room().call("pr", agent=name, tip=plan["tip"], message=text, draft=draft)
    report(plan | {"report": said}, as_json, said)


def _describe(plan: dict[str, Any]) -> str:
    lines = [
        f"{plan['source']} goes to {plan['remote']} ({plan['url']}), "
        f"with {count(len(plan['commits']), 'commit')} for {plan['target']}:",
        *(f"  {commit}" for commit in plan["commits"]),
        f"Check: {plan['check'] or 'not run'}",
    ]
    return "\n".join(lines)


COMMANDS = under(Heading.REVIEW, verify, merge, pr)
