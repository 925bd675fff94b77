"""Asks a few short questions, and writes a project's first agents.yaml from the answers."""

from __future__ import annotations

import os
import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click

from control_room.agents.profiles import extension_for, installed_clis
from control_room.agents.sandbox.hosts import project_hosts
from control_room.agents.sandbox.support import why_unconfined
from control_room.base.errors import RoomError, UsageError
from control_room.base.paths import RUN_CONFIG, RoomPaths
from control_room.base.text import clean, excerpt
from control_room.cli.client import Client
from control_room.config import project, templates
from control_room.config.settings import AgentSettings
from control_room.config.worktree_guess import WorktreeGuess, guess
from control_room.git.run import entries
from control_room.git.state import head, uncommitted
from control_room.vendors import CLIS

_USUAL_TEAM_SIZE = 3


class Given(NamedTuple):
    """Holds the answers that the command's options have given. The empty ones are open."""

    clis: Sequence[str] = ()
    worktrees: bool | None = None
    sandbox: bool | None = None
    rules: bool | None = None


def offer_to_set_up(path: Path) -> None:
    """Offer to write a missing file, if there is a CLI to make a team of."""
    if not installed_clis():
        return
    folder = path.parent
    _say(f"This folder has no {path.name}, which says who is on the team.")
    # A file in such a folder would stand for every project below it.
    is_project = folder not in (Path.home(), *Path.home().parents)
    if _confirm(f"Set up a team in {folder}?", default=is_project):
        set_up(path, Given(), asks=True)


def set_up(path: Path, given: Given, *, asks: bool) -> None:
    """Write the file once every answer is in, and then see to the CLIs that need linking."""
    folder, installed = path.absolute().parent, installed_clis()
    if not installed:
        ways = "".join(f"\n  {cli.install}" for cli in CLIS.values() if cli.program)
        raise RoomError(f"No agent CLI is on PATH. Install one, or try `control-room demo`:{ways}")
    if os.path.lexists(path):
        raise RoomError(f"{path} exists, and was left alone. Edit it, or name another with -f.")
    if not folder.is_dir():
        raise RoomError(f"The folder {folder} does not exist. Make it first.")
    if problem := _refusal(given.clis, installed):
        raise UsageError(problem)
    if given.worktrees and (problem := _why_no_worktrees(folder)):
        raise RoomError(f"{problem} Nothing was written. Or use --no-worktrees.")

    clis = given.clis or (_ask_clis(installed) if asks and installed[1:] else installed)
    worktrees = _choose_worktrees(folder, given.worktrees, asks=asks)
    sandbox = given.sandbox or (given.sandbox is None and asks and _ask_sandbox(clis, folder))
    rules = given.rules or (given.rules is None and asks and _ask_rules())
    hosts = project_hosts(folder, os.environ) if sandbox else []
    starter = templates.starter_rules(project.file_names(folder), project.scripts(folder))
    sections = [
        templates.first_team(clis, worktrees=bool(worktrees), sandbox=sandbox),
        *([templates.worktrees_section(worktrees)] if worktrees else []),
        templates.sandbox_section(hosts, on=sandbox),
        starter if rules else templates.commented_out(starter),
    ]
    with path.open("x") as file:
        file.write("\n".join(sections))

    team = ", ".join(f"{name} ({cli})" for name, _, cli in templates.members(clis))
    _say(f"Wrote {path.name if asks else path}, with {team}.")
    if not rules:
        _say("Its starter rules are commented out.")
    if given.worktrees:
        _say("Each agent gets a worktree, from your last commit. Check `worktrees:` in the file.")
    if sandbox:
        reach = f"can reach: {', '.join(hosts)}" if hosts else "cannot reach the network"
        _say(f"Commands in the sandbox {reach}.")
    if sandbox and worktrees and worktrees.check and "codex" not in installed:
        _say("Only Codex CLI can confine the check. Without it, you are asked before each run.")
    if given.sandbox:
        _say(f"{_unconfined(clis)}`control-room doctor` says whether the sandbox works here.")
    for cli in dict.fromkeys(clis):
        _see_to_link(cli, asks=asks)
    if Client(RoomPaths(folder / RUN_CONFIG)).running:
        _say("First stop the team that `run` started here, with `control-room down`.")


def _ask_clis(installed: Sequence[str]) -> list[str]:
    def parse(answer: str) -> list[str]:
        clis = answer.replace(",", " ").lower().split()
        if problem := _refusal(clis or [answer], installed):
            raise click.UsageError(problem)
        return clis

    _say(f"You have {', '.join(installed)}. Name one for each agent, the lead first.")
    usual = " ".join(installed[:_USUAL_TEAM_SIZE])
    chosen: list[str] = click.prompt(click.style("Which CLIs?", bold=True), usual, value_proc=parse)
    return chosen


def _refusal(clis: Sequence[str], installed: Sequence[str]) -> str | None:
    """Return why a team cannot be made of these CLIs, or None."""
    for cli in clis:
        if cli not in installed:
            return f"{excerpt(cli)!r} is not an installed agent CLI. Use: {', '.join(installed)}."
    return None


def _why_no_worktrees(folder: Path) -> str | None:
    try:
        head(folder)
    except RoomError as error:
        return str(error)
    return None


def _choose_worktrees(folder: Path, wanted: bool | None, *, asks: bool) -> WorktreeGuess | None:
    """Return the settings for worktrees, or None if they are not wanted or not possible."""
    if wanted is False or (wanted is None and (not asks or _why_no_worktrees(folder))):
        return None
    ignored = entries(
        folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    found = guess(folder, ignored)
    if wanted:
        return found
    _say("In a worktree, an agent has a branch of its own, which you review and merge.")
    steps = {
        "It gets a copy of": ", ".join(found.copy),
        "It is set up with": found.setup,
        "Its work must pass": found.check,
    }
    if any(steps.values()):
        _say(" ".join(f"{verb} `{excerpt(what, 100)}`." for verb, what in steps.items() if what))
    if is_dirty := bool(uncommitted(folder)):
        _say("Your uncommitted changes would not be in it.")
    return found if _confirm("Give each agent a worktree?", default=not is_dirty) else None


def _ask_sandbox(clis: Sequence[str], folder: Path) -> bool:
    """Ask whether to use the sandbox, if it would work here. If it would not, say why."""
    able = [cli for cli in dict.fromkeys(clis) if CLIS[cli].sandbox]
    for cli in able:
        if problem := why_unconfined(AgentSettings(cli=cli), os.environ, folder):
            _say(f"The sandbox stays off. {problem}")
            return False
    if not able:
        return False
    _say("In the sandbox, commands run unasked and can change only the agent's folder.")
    if unconfined := _unconfined(clis):
        _say(unconfined)
    return _confirm("Use the sandbox?")


def _unconfined(clis: Sequence[str]) -> str:
    titles = [CLIS[cli].title for cli in dict.fromkeys(clis) if not CLIS[cli].sandbox]
    return f"The sandbox does not confine {', '.join(titles)}. " if titles else ""


def _ask_rules() -> bool:
    _say(
        "The starter rules let reading, edits in the agent's folder, commits, builds and tests "
        "pass. You are asked about the rest, such as a push or a secret."
    )
    return _confirm("Use the starter rules?")


def _see_to_link(cli: str, *, asks: bool) -> None:
    """Offer to link a CLI that needs it. If it stays unlinked, name the command."""
    extension, title = extension_for(cli), CLIS[cli].title
    if extension is None or extension.is_linked(os.environ):
        return
    if asks:
        _say(f"{title} needs an extension, for its prompts to reach you.")
        _say(extension.describe_link(os.environ))
        if _confirm("Link it?"):
            try:
                extension.link(os.environ)
            except RoomError as error:
                click.echo(clean(str(error)), err=True)
            else:
                return
    _say(f"{title} needs `control-room link {cli}` once, for its prompts to reach you.")


def _say(text: str) -> None:
    """Print text, broken between words if it goes to a terminal."""
    if os.isatty(1):
        width = shutil.get_terminal_size().columns
        text = textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
    print(clean(text))


def _confirm(question: str, *, default: bool = True) -> bool:
    """Ask for a yes or a no. `click.confirm` would answer a slip only with "invalid input"."""

    def parse(answer: str) -> bool:
        word = answer.strip().lower()
        if word not in ("", "y", "yes", "n", "no"):
            raise click.UsageError("Type y or n. Ctrl+C stops the set-up.")
        return word.startswith("y") if word else default

    text = f"{click.style(clean(question), bold=True)} [{'Y/n' if default else 'y/N'}]"
    return bool(click.prompt(text, "", show_default=False, value_proc=parse))
