"""Checks the names of agents, channels and variables."""

from __future__ import annotations

import re
from typing import Annotated

from control_room.config.markers import Check, TakesHash
from control_room.model import OPERATOR, SYSTEM


def agent_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,31}", name):
        raise ValueError(
            f"{name!r} cannot be an agent's name. Use up to 32 letters, digits, _ and -, "
            "such as Reviewer-2."
        )
    if name.casefold() in (OPERATOR, SYSTEM):
        raise ValueError(f"the name {name} is reserved. Choose another.")
    return name


def channel_name(name: str) -> str:
    bare = name.removeprefix("#").casefold()
    if not re.fullmatch(r"\w[\w.-]{0,63}", bare):
        raise ValueError(
            f"{name!r} cannot be a channel's name. Use letters, digits, _ and -, "
            "and a list for several: [dev, ops]."
        )
    return bare


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, flags=re.ASCII):
        raise ValueError(f"{name!r} cannot be a variable's name. Use letters, digits and _.")
    return name


AgentName = Annotated[str, Check(agent_name, r"^([A-Za-z0-9_-]|[^ -~]){1,32}$")]
ChannelName = Annotated[str, Check(channel_name, r"^#?([A-Za-z0-9_.-]|[^ -~]){1,64}$"), TakesHash]
VariableName = Annotated[str, Check(_variable, r"^[A-Za-z_]\w*$")]
