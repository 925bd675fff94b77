"""Shows what changed in the room's files, and applies it at one key."""

from __future__ import annotations

from control_room.actions.subjects import upkeep
from control_room.cards.highlight import patch_rows
from control_room.model.access import Review
from control_room.model.events import Notice
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.reader import Reader, laid_out
from control_room.ui.highlight import revealed, wrapped
from control_room.ui.lines import Box, Line, Span, button, wrap


class Reload(Reader):
    """Shows the changes in the room's files with their concerns, and applies them on `y`."""

    def __init__(self, ui: ScreenContext, review: Review) -> None:
        super().__init__(ui, "Reload these changes?", laid_out(self._lay_out_changes))
        self._review = review

    def _lay_out_changes(self, width: int) -> list[Line]:
        rows = [
            row
            for concern in self._review.concerns
            for row in wrap(
                revealed(concern, "warning"), width, [Span("▲ ", "warning")], [Span("  ")]
            )
        ]
        if rows:
            rows.append([])
        return rows + wrapped(patch_rows(self._review.diff), width)

    def box(self, width: int, height: int) -> Box:
        box = super().box(width, height - 2)
        return box._replace(rows=[*box.rows, [], button("y", "apply", "yes", "go")])

    async def press(self, key: str, character: str | None) -> str | None:
        return await (self.act("yes") if key == "y" else super().press(key, character))

    async def act(self, action: str) -> str | None:
        if action != "yes":
            return await super().act(action)
        self.close()
        self.ui.attempt(self._apply())
        return None

    async def _apply(self) -> None:
        done = await self.ui.operator.do(upkeep.Reload({}, self._review.digest))
        assert isinstance(done, dict)
        said = [
            f" {what.capitalize()}: {', '.join(names)}." for what, names in done.items() if names
        ]
        self.ui.say(Notice("Reloaded." + "".join(said)))


async def offer_reload(ui: ScreenContext) -> None:
    """Show what changed in the room's files, or say that nothing did."""
    review = await ui.do(upkeep.Reload({}))
    assert isinstance(review, Review)
    if review.diff:
        await Reload(ui, review).open()
    else:
        ui.toast(Notice("The room's files have not changed."))
