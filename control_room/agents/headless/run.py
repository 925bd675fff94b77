"""Defines one run of a CLI for one headless turn. Each CLI subclasses it in its own folder.

A run uses the CLI's pane profile for its launch files, and to answer the hooks before and after a
tool call. So rules, requests and edits work as they do in a pane.
"""

from __future__ import annotations

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import ClassVar

from control_room.agents.headless.stream import Stream
from control_room.agents.hooked import Hooked
from control_room.agents.profile import Launch, LaunchSetup
from control_room.base.errors import RoomError
from control_room.vendors import CLIS


class Run:
    """Builds the command line and the input of one run, and holds what the run prints."""

    profile_class: ClassVar[type[Hooked]]
    stream_class: ClassVar[type[Stream]]

    def __init__(self, setup: LaunchSetup) -> None:
        self.setup = setup
        self.stream = self.stream_class()
        self.hooks_heard: set[str] = set()
        self.profile = self.profile_class(self.profile_setup())

    @classmethod
    def provider_variables(cls, env: Mapping[str, str]) -> list[str]:
        """Return patterns for more variables that the user's provider needs. This may block."""
        return []

    def profile_setup(self) -> LaunchSetup:
        """Return the setup that the pane profile is given."""
        return self.setup

    async def prepare(self) -> Launch:
        """Return a command that reads its prompt from standard input.

        Raise RoomError if our hooks would not run.
        """
        raise NotImplementedError

    def input(self, prompt: str) -> str:
        """Return the prompt, with no `@path` that would attach a file past the rules."""
        return prompt

    def refusal_reason(self) -> str:
        """Return why a hook refused the prompt, as the run printed it."""
        return self.stream.reply or self.stream.error

    def was_refused(self) -> bool:
        """Return whether the CLI took the prompt and never ran the model, as if a hook refused."""
        heard = self.hooks_heard
        return self.profile.prompt_hook in heard and heard.isdisjoint(self.profile.model_hooks)


def run_class(cli: str) -> type[Run]:
    """Return the class that runs a CLI headless. Raise RoomError if it has none."""
    name = CLIS[cli].headless if cli in CLIS else None
    if name is None:
        raise RoomError(f"{cli} cannot run headless. Remove `headless: true`.")
    found: type[Run] = resolve_name(name)
    return found
