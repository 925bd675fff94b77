"""Writes the list of commands in docs/commands.md from the commands' own help: `make reference`."""

import inspect
import re
import textwrap
from pathlib import Path

import click

from control_room.cli import listing, root_command

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
START = "<!-- `make reference` writes what follows from the commands' own help. -->\n"
END = "<!-- The generated part ends here. -->\n"
_SHARED_OPTIONS = ("file", "as_json")


def bullet(name, text, indent=""):
    """Return a list item. Preformatted examples and the limits of numbers are left to `--help`."""
    prose = inspect.cleandoc(text or "").partition("\b")[0]
    words = " ".join(re.sub(r"\[[^\]]*[<>]=[^\]]*\]", "", prose).split())
    name = re.sub(r"(INTEGER|FLOAT) RANGE", "N", name)
    line = f"- `{name}`: {words}" if words else f"- `{name}`"
    return textwrap.wrap(
        line, 116, initial_indent=indent, subsequent_indent=f"{indent}  ", break_on_hyphens=False
    )


def entries(name, command):
    """Return the lines for a command and its options, and then for the commands below it."""
    ctx, lines = click.Context(command), []
    is_group = isinstance(command, click.Group)
    if not is_group or command.invoke_without_command:
        usage = [name, *(piece for each in command.params for piece in each.get_usage_pieces(ctx))]
        usage += ["[--json]" for each in command.params if each.name == "as_json"]
        lines += bullet(" ".join(usage), command.help)
        for each in command.params:
            is_own_option = isinstance(each, click.Option) and each.name not in _SHARED_OPTIONS
            if is_own_option and (record := each.get_help_record(ctx)):
                lines += bullet(*record, indent="  ")
    for word, inner in command.commands.items() if is_group else ():
        if not inner.hidden:
            lines += entries(f"{name} {word}", inner)
    return lines


def renewed(page):
    """Return the page, with its generated part as the commands have it now."""
    root, lines = root_command(), []
    for heading, commands in listing.by_heading(root, click.Context(root)).items():
        lines += ["", f"## {heading}", ""]
        lines += [line for name, command in commands.items() for line in entries(name, command)]
    before, after = page[: page.index(START)], page[page.index(END) :]
    return before + START + "\n".join(lines) + "\n\n" + after


if __name__ == "__main__":
    PAGE.write_text(renewed(PAGE.read_text()))
