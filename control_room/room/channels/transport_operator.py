"""Gives a transport a plain method for each thing that the operator can see and do.

Transports from other packages call these methods, so their signatures and results must not change.
A new action needs no method here, since `do` carries out any action.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import msgspec

from control_room.actions.action import Operator
from control_room.actions.subjects import (
    access,
    messages,
    pausing,
    requests,
    spending,
    team,
    upkeep,
    worktrees,
)
from control_room.agents.profiles import installed_clis
from control_room.base.background import Tasks
from control_room.config.settings import AgentSettings
from control_room.git.merging import NotMerged
from control_room.model import FileChange, Json, KeptRule, Message
from control_room.model.access import Browser, Person, Review
from control_room.model.spending import Unit

_READ_FROM_STATE = (
    *("name", "settings", "warnings", "notes", "agents", "clients", "awaiting", "channels"),
    *("transports", "waiting", "leftovers", "paused", "loops", "pending", "kept_rules"),
    *("worktrees", "shared_files", "accounts", "neighbours"),
)
_READ_FROM_HISTORY = (
    *("turns", "threads", "messages_of", "messages", "search", "export"),
    *("conversations", "audit"),
)


class TransportOperator:
    """An `Operator` that also has a method for each action. A refusal raises RoomError.

    `do` keeps within the channel's `approvals`. The methods do not: a transport that calls them
    checks for itself what a person may do.
    """

    def __init__(self, within_approvals: Operator, unlimited: Operator, tasks: Tasks) -> None:
        self.state: Any = within_approvals.state
        self.subscribe = within_approvals.subscribe
        self.do = within_approvals.do
        self._do = unlimited.do
        self._tasks = tasks

    def __getattr__(self, name: str) -> Any:
        """Return one of the readers that `LiveState` and `History` have under the same name."""
        if name in _READ_FROM_STATE:
            return getattr(self.state, name)
        if name in _READ_FROM_HISTORY:
            return getattr(self.state.history, name)
        raise AttributeError(f"A transport's operator has no attribute {name!r}.")

    # The room

    def stop(self) -> None:
        self._tasks.start(self._do(upkeep.Stop()))

    async def changes(self, environ: Mapping[str, str] = os.environ) -> Review:
        return cast(Review, await self._do(upkeep.Reload(dict(environ))))

    async def reload(
        self, digest: str, environ: Mapping[str, str] = os.environ
    ) -> dict[str, list[str]]:
        return cast(dict[str, list[str]], await self._do(upkeep.Reload(dict(environ), digest)))

    async def export_to_file(self, thread: str) -> Path:
        return Path(await self._do(upkeep.ExportToFile(thread)))

    async def set_budget(self, name: str | None, unit: Unit, limit: float) -> None:
        await self._do(spending.SetBudget({unit: limit}, name))

    # Agents

    def clis(self) -> list[str]:
        return installed_clis()

    async def spawn(self, name: str, cli: str, task: str | None = None, **more: Any) -> None:
        settings = AgentSettings(cli=cli, task=task, **more)
        await self._do(team.AddAgent(name, msgspec.to_builtins(settings)))

    async def release(self, name: str) -> None:
        await self._do(team.Release(name))

    async def restart(self, name: str, *, fresh: bool = False) -> None:
        await self._do(team.Restart(name, fresh))

    def cancel_turn(self, name: str) -> None:
        self.state.agent(name).cancel_turn()

    async def pause(self, name: str | None = None) -> None:
        await self._do(pausing.Pause(name))

    async def resume(self, name: str | None = None) -> None:
        await self._do(pausing.Resume(name))

    async def interrupt_all(self) -> list[str]:
        return await self._do(pausing.Interrupt())

    # Messages

    async def send(self, to: str, text: str, thread: str | None = None) -> list[Message]:
        posted = await self._do(messages.Send(to, text, thread))
        return cast(list[Message], await self.state.history.with_ids(posted.ids))

    async def pass_message(self, id: str) -> list[Message]:
        return await self._do(messages.Steer("pass", id))

    async def edit_message(self, id: str, text: str) -> list[Message]:
        return await self._do(messages.Steer("edit", id, text))

    async def redirect_message(self, id: str, to: str) -> list[Message]:
        return await self._do(messages.Steer("redirect", id, to))

    async def drop_message(self, id: str, reason: str | None = None) -> list[Message]:
        return await self._do(messages.Steer("drop", id, reason))

    async def resend_message(self, id: str, to: str | None = None) -> list[Message]:
        return await self._do(messages.Steer("resend", id, to))

    async def continue_loops(self) -> list[Message]:
        return await self._do(messages.ContinueLoops())

    async def continue_leftovers(self) -> None:
        await self._do(messages.ContinueLeftovers())

    async def discard_leftovers(self) -> None:
        await self._do(messages.ContinueLeftovers(discard=True))

    # Requests

    async def approve(self, request: str, edited: Json | None = None) -> None:
        await self._do(requests.Approve(request, edited))

    async def approve_always(
        self, request: str, rules: Sequence[str] = (), *, everyone: bool = False
    ) -> list[KeptRule]:
        action = requests.Approve(request, always=True, rules=tuple(rules), everyone=everyone)
        return (await self._do(action)).rules or []

    async def deny(self, request: str, reason: str | None = None) -> None:
        await self._do(requests.Deny(request, reason))

    async def offers(self, request: str) -> list[tuple[str, ...]]:
        return await self._do(requests.OfferRules(request))

    async def revoke(self, rule: str) -> list[KeptRule]:
        return await self._do(requests.RevokeRule(rule))

    # Worktrees

    async def diff(self, name: str) -> list[FileChange]:
        return await self._do(worktrees.Diff(name))

    async def comment(
        self, name: str, file: str, line: int, text: str, quoted: str = ""
    ) -> list[Message]:
        return [await self._do(worktrees.Comment(name, file, line, text, quoted))]

    async def merge(self, name: str) -> str:
        return await self._do(worktrees.Merge(name))

    async def hand_over_merge(self, name: str, refusal: NotMerged) -> list[Message]:
        return await self.send(name, refusal.job, "review")

    async def losses(self, name: str) -> list[str]:
        return await self._do(worktrees.ListLosses(name))

    async def clean(self, name: str, *, force: bool = False) -> list[str]:
        return await self._do(worktrees.Clean(name, force))

    # Browsers and phones

    async def web_link(self, origin: str | None = None) -> str:
        return (await self._do(access.CreateSignInLink(origin))).url

    async def browsers(self) -> list[Browser]:
        return await self._do(access.ListBrowsers())

    async def sign_out(self, browser: str | None = None) -> list[Browser]:
        return await self._do(access.SignOut(browser))

    @property
    def pairings(self) -> SimpleNamespace:
        """An object with the methods `people()`, `accept(code)` and `revoke(which)`."""

        async def accept(code: str) -> Person:
            return await self._do(access.Pair(code))

        async def revoke(which: str) -> list[Person]:
            return (await self._do(access.Unpair(which))).revoked

        return SimpleNamespace(people=self.state.people, accept=accept, revoke=revoke)
