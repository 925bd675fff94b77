"""Finds who is at the other end of a socket: the operator, or something that a pane started."""

from __future__ import annotations

import os
import socket

from msgspec import Struct

from control_room.agents.agent import Agent
from control_room.agents.roster import Roster
from control_room.base import system
from control_room.terminal.processes import ancestors


class Caller(Struct, frozen=True):
    pid: int
    agent: Agent | None
    is_operator: bool
    """False with no agent means an orphan from some pane, or a process that has already gone."""


def identify(connection: socket.socket, roster: Roster) -> Caller:
    """Return who is at the other end, judged by the process's ancestors."""
    pid = system.peer_pid(connection)
    line = ancestors(pid)
    agent = next((a for a in roster if a.pane.running and a.pane.pid in line), None)
    agent = agent or next((a for a in roster if a.pane.owns(pid)), None)
    return Caller(pid, agent, is_operator=not agent and len(line) > 1 and os.getpid() not in line)
