"""Reads the record of a conversation that our plugin keeps, since OpenCode's own is a database.

It has a line for each finished reply of the conversation and of its subagents.
"""

from __future__ import annotations

from pathlib import Path

from control_room.agents.usage import ModelCall, ReadPosition, Record, Totals, count
from control_room.model import Json
from control_room.model.spending import ContextUse, Tokens


class OpenCodeRecord(Record):
    keywords = (b'"tokens"',)

    def __init__(self, place: ReadPosition) -> None:
        super().__init__(place)
        self._costs: dict[str, float] = {}
        self._own_context: ContextUse | None = None

    def read(self, known: dict[str, Tokens]) -> list[ModelCall]:
        calls = super().read(known)
        self.context = self._own_context  # A subagent has a context of its own.
        return calls

    def call_in(self, line: Json, file: Path) -> ModelCall | None:
        id, used = str(line["id"]), line["tokens"]
        tokens = Tokens(
            input=count(used, "input"),
            cache_read=count(used["cache"], "read"),
            cache_write=count(used["cache"], "write"),
            output=count(used, "output") + count(used, "reasoning"),
        )
        cost = float(line["cost"])
        self.totals = Totals(dollars=self.totals.dollars + cost - self._costs.get(id, 0.0))
        self._costs[id] = cost
        if tokens and not line["subagent"]:
            self._own_context = ContextUse(tokens=tokens.total - tokens.output, model=line["model"])
        return ModelCall(id, line["time"] / 1000, line["model"], tokens)
