"""Shows what a merge would do, and starts it once that is confirmed."""

from __future__ import annotations

import time

from control_room.actions.subjects.worktrees import (
    HandOverMerge,
    Merge,
    OpenPullRequest,
    PreviewMerge,
    PreviewPullRequest,
)
from control_room.base.text import count
from control_room.git.merging import NotMerged
from control_room.git.state import some
from control_room.model.branches import MergePreview
from control_room.model.events import Notice
from control_room.model.links import split_room
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.check import show_check
from control_room.ui.dialogs.dialog import Confirm, Dialog
from control_room.ui.dialogs.form import Field, Form
from control_room.ui.editor import Editor
from control_room.ui.highlight import revealed
from control_room.ui.lines import Box, Line, Span, button, flow, paragraphs, wrap
from control_room.ui.scrolling import Page, step
from control_room.ui.states import check_label

_KEYS = {"y": "yes", "n": "dialog.cancel", "s": "squash", "m": "message", "k": "check", "p": "pr"}


async def open_merge(ui: ScreenContext, agent: str) -> None:
    await _MergeDialog(ui, await ui.do(PreviewMerge(agent))).open()


class _MergeDialog(Dialog):
    """Names the target, the check, any conflict and the commits. Only `y` agrees."""

    WIDTH = 90

    def __init__(self, ui: ScreenContext, plan: MergePreview) -> None:
        super().__init__(ui)
        self.message: str | None = None
        self._plan = plan
        self._squash = self._no_check = False
        self._page = Page()

    @property
    def _can_merge(self) -> bool:
        return not (self._plan.obstacle or self._plan.conflicts)

    def box(self, width: int, height: int) -> Box:
        plan, buttons = self._plan, flow(self._buttons(), width)
        rows, hidden = self._page.show(self._facts(width), height - len(buttons) - 2)
        title = f"Merge {plan.agent}'s work?"
        if not self._can_merge:
            title = f"Give {plan.agent} the job?" if plan.job else "Nothing can be merged"
        return Box([Span(title)], [[], *rows, [], *buttons], foot=hidden)

    def _facts(self, width: int) -> list[Line]:
        plan = self._plan
        facts = {
            "Target": [*revealed(plan.target, "bold"), *revealed(f", from {plan.source}", "muted")],
            "Conflicts": self._conflicts(),
            "Check": self._check(),
            "Job": revealed(plan.job) if plan.job and not self._can_merge else [],
            "Queue": [Span(f"after {', '.join(plan.queue)}")] if plan.queue else [],
            "Message": revealed(self.message) if self.message else [],
            "Commits": [Span(str(len(plan.commits))), Span(" as one" if self._squash else "")],
        }
        margin = [Span(" " * 11)]
        why = f"This cannot be merged yet: {plan.obstacle or 'it has conflicts.'}"
        rows = [] if self._can_merge else [*paragraphs(why, width, "error"), []]
        for label, line in facts.items():
            if line:
                rows += wrap(line, width, [Span(f"{label:<11}", "muted")], margin)
        for commit in plan.commits:
            rows += wrap(revealed(commit[:200]), width, margin, margin)
        return rows

    def _conflicts(self) -> Line:
        if self._plan.conflicts is None:
            return [Span("not known until it is tried", "muted")]
        if self._plan.conflicts:
            return revealed(some(self._plan.conflicts), "error")
        return [Span("none", "success")]

    def _check(self) -> Line:
        plan = self._plan
        if plan.command is None:
            return [Span("none is set in worktrees.check", "warning")]
        own = check_label(plan.check, ". In its worktree: ")
        if self._no_check:
            return [Span("skipped", "warning"), *own]
        return [*revealed(plan.command, "bold"), Span(" must pass on the result"), *own]

    def _buttons(self) -> list[Line]:
        cancel = button("n", "cancel", "dialog.cancel")
        if not self._can_merge:
            send = button("y", "send the job", "yes", "badge")
            return [send, cancel] if self._plan.job else [cancel]
        buttons = [
            button("y", "merge", "yes", "badge"),
            cancel,
            button("s", "keep commits" if self._squash else "squash", "squash"),
            button("m", "message", "message"),
        ]
        if self._plan.command:
            buttons.append(button("k", "check" if self._no_check else "skip check", "check"))
        if split_room(self._plan.agent)[1]:
            return buttons
        return [*buttons, button("p", "pull request", "pr")]

    def wheel(self, rows: int) -> None:
        self._page.top += rows

    async def press(self, key: str, character: str | None) -> str | None:
        if key in _KEYS:
            return await self.act(_KEYS[key])
        self.wheel(step(self.ui.keys.action("panel", key), self._page.height))
        return await super().press(key, character)

    async def act(self, action: str) -> str | None:
        if action == "yes":
            await self._agree()
        elif action == "squash":
            self._squash = not self._squash
        elif action == "check":
            self._no_check = not self._no_check
        elif action == "message":
            await _Message(self.ui, self).open()
        elif action == "pr":
            await self._offer_pull_request()
        return await super().act(action)

    async def _agree(self) -> None:
        ui, plan = self.ui, self._plan
        self.close()
        if self._can_merge:
            merge = Merge(
                plan.agent, squash=self._squash, message=self.message, no_check=self._no_check,
                tip=plan.tip,
            )  # fmt: skip
            is_checked = bool(plan.command) and not self._no_check
            asked = time.time()
            ui.attempt(_merge(ui, merge))
            if plan.queue:
                ui.say(Notice(f"{plan.agent}'s merge waits for {', '.join(plan.queue)}."))
            elif is_checked:
                await show_check(ui, plan.agent, asked)
        elif plan.job:
            ui.ask_for(HandOverMerge(plan.agent, plan.job))

    async def _offer_pull_request(self) -> None:
        ui = self.ui
        plan = await ui.do(PreviewPullRequest(self._plan.agent))

        async def push() -> None:
            ui.say(Notice(await ui.do(OpenPullRequest(plan.agent, plan.tip, self.message))))

        def agree() -> None:
            self.close()
            ui.attempt(push())

        commits = count(len(plan.commits), "commit")
        text = (
            f"{plan.source} goes to {plan.remote} ({plan.url}), with {commits} for {plan.target}:"
        )
        text = "\n".join([text, *plan.commits])
        await Confirm(ui, "Push, and open a pull request?", text, "push", agree).open()


async def _merge(ui: ScreenContext, merge: Merge) -> None:
    """Merge, and say how it went. No dialog opens, since the person may be typing by then."""
    try:
        ui.say(Notice(await ui.do(merge)))
    except NotMerged as refusal:
        reason = str(refusal).partition("\n")[0]
        ui.say(Notice(f"{reason} The inbox can give {merge.agent} the job.", "error"))


class _Message(Form):
    def __init__(self, ui: ScreenContext, dialog: _MergeDialog) -> None:
        field = Field("", Editor(multiline=True), placeholder="Empty for the usual one", rows=3)
        field.set(dialog.message or "")
        super().__init__(ui, "The commit's message", "keep", [field])
        self._dialog = dialog

    async def submit(self) -> None:
        self._dialog.message = self.fields[0].value or None
