"""The keyboard, the command line, the page and Telegram answer the same 200 requests at once.

The terminal takes no key within 0.4 s of a change of card, so 200 requests one after the other
would take minutes. Instead each round opens twenty, and waits until the terminal and the page
both offer their buttons. Then every surface answers them all, two with yes and two with no,
starting within 40 ms of one another in a shuffled order, so the shortest path does not always win.
The guard admits only the keyboard's first key, so it has one real chance in each round.
With RACE_ROUND=1 there are 200 rounds of one request, and it has a real chance at every one.

The command line is its own client on the room's socket. Starting 200 processes would cost too
much, so each call first waits for up to 0.2 s, as if for its process to start.
"""

import json
import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from control_room.base.errors import RoomError
from control_room.cli.client import Client
from tests.server.web.asking import Asker
from tests.server.web.browser import DESKTOP, visit, wait
from tests.support.mock_telegram import MockTelegram

REQUESTS, ROUND, SPREAD = 200, int(os.environ.get("RACE_ROUND", 20)), 0.04
SURFACES = ("ui", "cli", "web", "telegram")
WORDS = {"allow": "Approved", "deny": "Denied"}
_PRESS = """([ids, look, at]) => {
    const buttons = ids.map((id) => document.querySelector(`[data-request=${id}] .${look}`));
    setTimeout(() => buttons.forEach((button) => button.click()), at * 1000 - Date.now());
}"""
_READY = "n => document.querySelectorAll('.go[aria-disabled=false]').length === n"
_SHOWN = """outcomes => !document.querySelector(".card") && outcomes.every(([id, word]) =>
    document.querySelector(`[data-decided=${id}]`)?.textContent.includes(word))"""


class Race:
    def __init__(self, browser, site):
        self.site, self.asker = site, Asker(site)
        self.telegram = site.cleanup.enter_context(MockTelegram())
        self.pool = site.cleanup.enter_context(ThreadPoolExecutor(3 + ROUND))
        site.up({"Bot": self.asker.settings}, http={}, channels={"tg": self.telegram.settings()})
        self.client = Client(SimpleNamespace(address=next(site.rooms.glob("*/address.json"))))
        self.screen = site.open(cols=140, rows=30)
        self.page = visit(browser, site, device=DESKTOP)
        self.screen.until("detach")
        self.numbers = iter(range(1000))
        self.winners = {}
        self.told = []
        """Each answer that a surface was told had counted."""
        self.page.on("response", self._heard_by_page)

    def _heard_by_page(self, response):
        if response.url.endswith("/web/do") and response.ok:
            self.told.append((json.loads(response.request.post_data)["action"]["id"], "web"))

    def open(self, size):
        for _ in range(size):
            self.asker.ask("Bash", command=f"make {next(self.numbers)}.o")
        self.screen.command("a")
        wait(self.page, _READY, size)
        ids = [request["id"] for request in self.site.call("pending")]
        self.cards = {id: self.telegram.wait(id) for id in ids}
        self.buttons = {id: card.buttons for id, card in self.cards.items()}
        self.screen.until(f"Inbox {size}")
        self.screen.gone(" new ")
        return ids

    def ui(self, ids, allow):
        self.screen.send("ny"[allow] * len(ids))

    def cli(self, ids, allow):
        def command(id):
            time.sleep(random.uniform(0, 0.2))
            try:
                self.client.call("approve" if allow else "deny", id=id)
                self.told.append((id, "cli"))
            except RoomError as error:
                assert "already" in str(error)

        list(self.pool.map(command, ids))

    def phone(self, ids, allow):
        label = "Allow" if allow else "Deny"
        presses = {
            id: self.telegram.press(self.cards[id], data=self.buttons[id][label]) for id in ids
        }
        won = [id for id in ids if self.telegram.toast(presses[id]) in ("Approved.", "Denied.")]
        self.told += [(id, "telegram") for id in won]

    def run(self, size, allows, delays):
        ids, start = self.open(size), time.time() + 0.03
        if "web" in delays:
            look = "go" if allows["web"] else "stop"
            self.page.evaluate(_PRESS, [ids, look, start + delays["web"]])

        def answer(surface):
            time.sleep(max(0, start + delays[surface] - time.time()))
            {"ui": self.ui, "cli": self.cli, "telegram": self.phone}[surface](ids, allows[surface])

        list(self.pool.map(answer, delays.keys() - {"web"}))
        self.screen.gone(f"Inbox {size}")
        self.site.until(lambda: not self.site.call("pending"))
        self.check(ids, allows)
        return [self.winners[id] for id in ids]

    def check(self, ids, allows):
        """The audit log holds the winner's own verdict, and the other surfaces show the same."""
        entries = self.site.call("audit", limit=len(ids))
        assert sorted(entry["id"] for entry in entries) == sorted(ids)
        for entry in entries:
            winner = self.winners[entry["id"]] = entry["surface"].split()[0].rstrip(":")
            assert (entry["decision"] == "allow") == allows[winner]
            assert self.asker.answer(entry["input"])["behavior"] == entry["decision"]
            card = self.cards[entry["id"]]
            self.site.until(lambda card=card: not card.buttons)
            assert WORDS[entry["decision"]] in card.text
        wait(self.page, _SHOWN, [[e["id"], WORDS[e["decision"]]] for e in entries])
        # The terminal's empty queue names the decision that came last.
        lines = [f"{WORDS[e['decision']]} Bot · Bash {e['input']['command']}" for e in entries]
        self.screen.until(lambda: any(line in self.screen.text() for line in lines))


@pytest.mark.timeout(180 + 4 * REQUESTS // ROUND)
def test_one_answer_counts_and_every_surface_shows_it(browser, site):
    race, chance, tally = Race(browser, site), random.Random(7), Counter()
    for surface in SURFACES:  # Alone, each one wins, so none is out of the race by a fault of ours.
        assert race.run(1, {surface: True}, {surface: 0}) == [surface]
    for _ in range(REQUESTS // ROUND):
        allows = dict(zip(SURFACES, chance.sample([True, False] * 2, 4), strict=True))
        tally.update(race.run(ROUND, allows, {s: chance.uniform(0, SPREAD) for s in SURFACES}))
    print(f"Wins by surface: {dict(tally)}")

    assert tally.total() == REQUESTS
    assert len(site.call("audit", limit=1000)) == len(race.asker.answers()) == REQUESTS + 4
    due = sorted(pair for pair in race.winners.items() if pair[1] != "ui")
    site.until(lambda: race.page.title() and len(race.told) >= len(due))
    assert sorted(race.told) == due
