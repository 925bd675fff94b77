"""Decides which items the inbox lists, and in what order. No I/O.

An item gets here in one of two ways. A *kept* item records something that happened, such as a
message, and stays until it is removed. A *derived* item describes something that is true, such as
held mail, and stays for as long as its source lists it. Dismissing a derived item hides it until
its source drops it or changes its text.
"""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from control_room.model.inbox import SYMBOLS, InboxItem

_RANKS = {kind: rank for rank, kind in enumerate(SYMBOLS)}


class Contents:
    """Holds the kept items, each source's derived items, and the dismissals."""

    def __init__(self) -> None:
        self.kept: dict[str, InboxItem] = {}
        self.dismissed: dict[str, str] = {}
        """The text of each hidden derived item, by its id."""
        self._derived: dict[str, dict[str, InboxItem]] = {}
        self._listed: list[InboxItem] | None = None

    def items(self) -> list[InboxItem]:
        """Return the items: requests first, then by kind, and the oldest first within a kind."""
        if self._listed is None:
            self._listed = sorted([*self._shown_derived(), *self.kept.values()], key=_place)
        return self._listed

    def count(self) -> int:
        return len(self.kept) + len(self._shown_derived())

    def get(self, id: str) -> InboxItem | None:
        if id in self.kept:
            return self.kept[id]
        return next((item for item in self._shown_derived() if item.id == id), None)

    def keep(self, item: InboxItem) -> None:
        self.kept[item.id] = item
        self._listed = None

    def remove(self, id: str) -> None:
        """Remove a kept item, or hide a derived one."""
        if id in self.kept:
            del self.kept[id]
        elif item := self.get(id):
            self.dismissed[id] = item.text
        self._listed = None

    def derive(self, source: str, items: Iterable[InboxItem]) -> list[str]:
        """Replace a source's items, and return the ids of those that came, changed or went.

        An item that the source listed before keeps its age.
        """
        before = self._derived.get(source, {})
        after = {
            item.id: replace(item, created=before.get(item.id, item).created) for item in items
        }
        changed = [id for id in before | after if before.get(id) != after.get(id)]
        for id in changed:
            if id not in after or after[id].text != self.dismissed.get(id):
                self.dismissed.pop(id, None)
            self._listed = None
        self._derived[source] = after
        return changed

    def _shown_derived(self) -> list[InboxItem]:
        return [
            item
            for items in self._derived.values()
            for item in items.values()
            if item.id not in self.dismissed
        ]


def _place(item: InboxItem) -> tuple[int, float]:
    """Return an item's sort key. A message that asks goes with the questions, a stale one last."""
    kind = "question" if item.asks else item.kind
    return len(_RANKS) if item.stale else _RANKS[kind], item.created
