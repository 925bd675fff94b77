"""Keeps messages from being typed at a shell or a REPL, which would run them."""

from __future__ import annotations

import contextlib
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from control_room.agents.interpreters import SHELLS, interpreter, program_name
from control_room.rules.lexer import Lexer, Unreadable
from control_room.terminal.foreground import Program

if TYPE_CHECKING:
    from control_room.agents.status import AgentStatus
    from control_room.terminal.pane import Pane

AT_SHELL = "shell"
"""The detail of an agent's state while a shell or a REPL has its terminal."""

_LOCAL_RELAYS = ("sudo", "doas", "su", "runuser", "script")
"""These pass the keys on to a terminal of their own, whose programs are their descendants."""
_REMOTE_RELAY = re.compile(
    r"ssh|mosh-client|telnet|tmux|screen|zellij|docker|podman|nerdctl|kubectl|lxc|incus|adb"
)
"""These pass the keys on to programs that cannot be inspected."""
_PREPARATIONS = ("cd", "export", "source", ".", "set", "unset", "stty", "clear", "echo", "printf")
_SHELL_PROMPT = re.compile(r"[$#%]\s*$")
_DEBUGGER_PROMPT = re.compile(r"(\(Pdb\+*\)|ipdb>)\s*$")
"""A script that stops at a breakpoint keeps its command line, so only this prompt tells."""


def shell_among(programs: list[Program], row: str) -> str | None:
    """Return the name of the shell or REPL that gets the pane's keys, or None if there is none.

    `row` is the cursor's row. It decides where the processes cannot: behind a program such as ssh,
    and on a further terminal, which an agent may also keep for its tools.
    """
    if _DEBUGGER_PROMPT.match(row):
        return "pdb"
    at_shell_prompt = _SHELL_PROMPT.search(row) is not None
    names = [program_name(program.argv[0]) for program in programs if program.in_front]
    relayed = at_shell_prompt or any(name in _LOCAL_RELAYS for name in names)
    for program in programs:
        if not (program.in_front or relayed):
            continue
        name = interpreter(program.argv) or interpreter(_by_real_name(program))
        # A shell that prompts may be fed by a pipe from the terminal, as in `cat | sh -i`.
        piped = name in SHELLS and program.in_front and at_shell_prompt
        if name and (program.reads_terminal or (piped and "-i" in program.argv)):
            return name
    if at_shell_prompt:
        return next((name for name in names if _REMOTE_RELAY.fullmatch(name)), None)
    return None


def _by_real_name(program: Program) -> list[str]:
    """Return the command line under the name of the file that runs, or [] if that would mislead.

    An agent in Node or Python may replace its command line with a title, which hides its script.
    """
    is_shell = program_name(program.executable) in SHELLS
    if is_shell or program.argv[0].startswith("/"):
        return [program.executable, *program.argv[1:]]
    return []


def has_fallback(command: str | tuple[str, ...] | None) -> bool:
    """Return whether a command goes on to another program after one that may be the agent.

    In `bot; exec bash` the shell has the first prompt if the agent fails to start.
    """
    words = ("sh", "-c", command) if isinstance(command, str) else command or ()
    if len(words) < 3 or program_name(words[0]) not in SHELLS:
        return False
    line = words[2].strip()
    lexer = Lexer(line)
    with contextlib.suppress(Unreadable):
        lexer.read()
    earlier = {each.program for each in lexer.commands[:-1] if each.words}
    return re.search(r"[;\n]|\|\|", line) is not None and not earlier.issubset(_PREPARATIONS)


class ShellGuard:
    """Holds back messages during one launch, while a shell or a REPL has the terminal.

    `cli: generic` lifts it only if the first prompt is a shell's or a REPL's. So an agent that
    exits to a shell, or starts one, is guarded like any other.
    """

    def __init__(self, pane: Pane, *, opted_in: bool) -> None:
        self._pane = pane
        self._opted_in = opted_in
        self._prompted = False

    def shell(self) -> str | None:
        """Return the name of the shell or REPL that must not be typed at this instant, if any."""
        return None if self._opted_in else self._find()

    def apply_to(self, status: AgentStatus) -> AgentStatus:
        """Return the status, with an obstacle if a shell or a REPL has the terminal."""
        occupied = status.obstacle and status.state in ("working", "blocked")
        if occupied and not _SHELL_PROMPT.search(self._row()):
            return status  # Its mail waits anyway, and a busy pane is read often.
        name = self.shell()
        if name is None:
            return status
        obstacle = (
            f"is at a shell or REPL ({name}), which would run the message. Start an agent there, "
            f"or to allow it, give {name} an entry with `cli: generic` in agents.yaml"
        )
        return replace(status, detail=status.detail or AT_SHELL, obstacle=obstacle)

    def observe(self, status: AgentStatus) -> None:
        if self._opted_in and not self._prompted and status.state == "idle":
            self._prompted = True
            self._opted_in = self._find() is not None

    def _find(self) -> str | None:
        return shell_among(self._pane.programs(), self._row())

    def _row(self) -> str:
        return self._pane.line(self._pane.cursor[1])
