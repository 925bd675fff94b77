"""Defines the commands that print rules to add: from Claude Code, and from the audit log."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from control_room.actions.headings import Heading
from control_room.base.errors import UsageError
from control_room.base.text import count, decode, excerpt, visible
from control_room.cli import finding
from control_room.cli.client import Client
from control_room.cli.commands.rules import rules, rules_in_force
from control_room.cli.group import chosen_file, command, json_option
from control_room.cli.listing import under
from control_room.cli.output import print_json

if TYPE_CHECKING:
    from control_room.base.paths import RoomPaths
    from control_room.config.permissions import Permissions
    from control_room.model import AuditEntry
    from control_room.rules.calls import Call

_PROJECT_FILES = ("settings.json", "settings.local.json")


@command("import")
@click.argument("source", metavar="[FILE]", required=False, type=click.Path(path_type=Path))
@json_option
def import_(source: Path | None, as_json: bool) -> None:
    """Print Claude Code's rules in our form: FILE's, or else yours and the project's."""
    from dataclasses import asdict

    from control_room.rules.importing import Imported

    own = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()
    files = [source] if source else _settings_files(own)
    imported = Imported()
    for path in files:
        is_own = path.absolute() == own / "settings.json"
        try:
            imported.add(decode(path.read_bytes()), _as_pattern(own) if is_own else ".")
        except OSError as error:
            raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
        except ValueError as error:
            raise UsageError(f"{path} cannot be imported, as {error}.") from None
    if as_json:
        print_json(imported.rules | {"skipped": [asdict(each) for each in imported.skipped]})
        return
    print("permissions:")
    for decision, texts in imported.rules.items():
        print(f"  {decision}:" if texts else f"  {decision}: []")
        for text in texts:
            print(f"    - {_quoted(text)}")
    for each in imported.skipped:
        print(visible(f"# Skipped from {each.decision}: {excerpt(each.rule, 120)}: {each.why}."))
    total = count(sum(map(len, imported.rules.values())), "rule")
    print(
        visible(f"{total} from {', '.join(map(str, files))}; {len(imported.skipped)} skipped."),
        "Nothing was changed: copy what you want into agents.yaml.",
        file=sys.stderr,
    )


def _settings_files(own: Path) -> list[Path]:
    """Return the user's settings file and the project's, as far as they exist."""
    try:
        project = finding.configured_room(chosen_file()).root
    except UsageError:
        here = Path.cwd()
        project = next((each for each in (here, *here.parents) if (each / ".git").exists()), here)
    paths = [own / "settings.json", *(project / ".claude" / name for name in _PROJECT_FILES)]
    found = [path for path in dict.fromkeys(paths) if path.exists()]
    if not found:
        raise UsageError(
            f"Claude Code has no settings in {own} or {project / '.claude'}. "
            "Name the file: control-room rules import FILE"
        )
    return found


def _as_pattern(folder: Path) -> str:
    from control_room.rules.wildcards import escape

    if folder.is_relative_to(Path.home()):
        return f"~/{escape(str(folder.relative_to(Path.home())))}"
    return f"/{escape(str(folder))}"


def _quoted(rule: str) -> str:
    """Return a rule as a YAML string."""
    return json.dumps(rule, ensure_ascii=False)


@command()
@click.option("--least", type=click.IntRange(1), default=2, help="The fewest prompts to save.")
@click.option("--limit", type=click.IntRange(0, 1 << 31), default=10_000, help="Decisions to read.")
@json_option
def suggest(least: int, limit: int, as_json: bool) -> None:
    """Print allow rules for what you keep approving, and how many prompts each would have saved."""
    from control_room.permissions import policy
    from control_room.permissions.confinement import side_of
    from control_room.permissions.proposals import propose

    paths, settings, kept = rules_in_force()

    def context(entry: AuditEntry) -> tuple[Call, Permissions]:
        own = settings.agents.get(entry.agent)
        folder = str(own.folder(paths.root) if own else paths.root)
        if entry.cwd and (own is None or own.worktree):
            folder = entry.cwd
        confined = settings.sandbox_of(own) is not None
        side = side_of(entry.tool, entry.input) if confined else None
        call = policy.call_of(paths, folder, entry.tool, entry.input, entry.cwd, side, entry.cli)
        return call, policy.permissions_of(entry.agent, own, settings, kept)

    proposals = propose(_decisions(paths, limit), context, settings.permissions, least)
    if as_json:
        print_json([{"rules": each.rules, "saved": each.saved} for each in proposals])
        return
    if not proposals:
        print(f"No safe rule would have saved {count(least, 'prompt')} or more.")
        return
    print("permissions:\n  allow:")
    for proposal in proposals:
        first, *others = map(_quoted, proposal.rules)
        print(f"    - {first}  # would have saved {count(proposal.saved, 'prompt')}")
        for rule in others:
            print(f"    - {rule}  # together with the rule above")


def _decisions(paths: RoomPaths, limit: int) -> list[AuditEntry]:
    """Return the latest entries of the audit log, whether or not the room is running."""
    import msgspec

    from control_room.model import AuditEntry
    from control_room.store.peek import peek_audit

    client = Client(paths)
    if not client.running:
        return peek_audit(paths.database, limit)
    found = client.call("audit", limit=limit, search="", agent=None)
    return msgspec.convert(found, list[AuditEntry])


rules.add_command(import_)
rules.add_command(suggest)
COMMANDS = under(Heading.SET_UP, rules)
