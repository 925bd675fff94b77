"""Compares a room with a long history to one with a short one. They take turns."""

import contextlib
import itertools
import os
import random
import statistics
import string
import time

from benchmarks.hosts import report
from control_room.model import Decision, Message, Request, Turn
from control_room.model.spending import Charge, ChargeGroup, Tokens, day_of
from control_room.model.tasks import Task
from control_room.store import audit, charges, connection, summary
from control_room.store.rows import as_json, save_all
from tests.support.site import Site, bot

LONG = int(os.environ.get("MESSAGES", 1_000_000))
SHORT = 1000
MANY_TASKS, FEW_TASKS = 10_000, 30
"""The few are enough to fill the tab, so that both rooms draw as much."""
ROUNDS = 9
PAGES = ("Tasks", "inbox", "summary")
"""These may take 1.5 times as long after a long history, and all else twice as long."""
NAMES = ("Ann", "Bob", "Cy", "Di")
RARE = "xylophones"
"""In the oldest message and the oldest decision only."""


def fill(path, messages, decisions):
    """Store messages of thirty words, drawn by Zipf's law from 50,000. Return the words."""
    chance = random.Random(1)
    letters = string.ascii_lowercase
    words = ["".join(chance.choices(letters, k=chance.randint(3, 10))) for _ in range(50_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    began = time.time() - messages

    def text(n, length):
        chosen = chance.choices(words, cum_weights=weights, k=length)
        return " ".join([*chosen, RARE] if n == 0 else chosen)

    def message(n):
        sender, to = chance.sample(NAMES, 2)
        where = {"channel": chance.choice((None, "general")), "thread": f"t{n // 20}"}
        fields = {"body": text(n, 30), "status": "delivered", "created": began + n}
        return Message(id=f"m{n}", post=f"p{n}", sender=sender, to=to, **fields, **where)

    with contextlib.closing(connection.connect(path)) as db:
        db.execute("PRAGMA synchronous = OFF")
        for start in range(0, messages, 100):
            db.execute("BEGIN")
            save_all(db, "messages", [message(n) for n in range(start, start + 100)])
            for n in range(start * decisions // messages, (start + 100) * decisions // messages):
                agent, input = NAMES[n % 4], {"command": text(n, 6)}
                request = Request(id=f"r{n}", agent=agent, tool="Bash", input=input, created=began)
                audit.add(db, request, Decision(behavior="allow", by="operator"))
                turn = Turn(id=f"u{n}", agent=agent, status="ok", input=text(1, 9), started=began)
                save_all(db, "turns", [turn])
                moment = began + n * messages / decisions
                group = ChargeGroup(0, day_of(moment), agent, "", "", "claude")
                charges.add(db, [Charge(group, Tokens(900, 0, 0, 90), moment, str(n // 20 + 1))])
                summary.add_waits(db, [(agent, moment - 1, moment)])
            db.execute("COMMIT")
        db.execute(
            "INSERT INTO conversations SELECT thread, '[\"Ann\"]', count(*), max(created) "
            "FROM messages GROUP BY thread"
        )
        db.execute(
            "INSERT INTO sources SELECT 'outbox:' || sender || created, created FROM messages"
        )
    return words


def fill_board(path, count):
    """Store a chain of tasks: half of them done, one for anyone to claim, and the rest waiting."""

    def task(n):
        status = "done" if n <= count // 2 else "waiting"
        fields = {"title": f"Part {n}", "body": "word " * 100, "added_by": "Ann", "created": 0}
        if n == count // 2 + 1:
            return Task(id=str(n), **fields)
        after = (str(n - 1),) if n > 1 else ()
        return Task(id=str(n), owner=NAMES[n % 4], status=status, after=after, **fields)

    with contextlib.closing(connection.connect(path)) as db:
        db.execute("BEGIN")
        rows = [(n, as_json(task(n))) for n in range(1, count + 1)]
        db.executemany("INSERT INTO tasks VALUES (?, ?)", rows)
        db.execute("COMMIT")


def timed(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def one_round(site, words):
    times = {"Start-up": timed(lambda: site.run("up", "-d"))}
    site.wait_state("Ann", "idle")

    def deliver():
        known = len(site.heard("Ann"))
        site.call("send", to="Ann", text="hello")
        while len(site.heard("Ann")) == known:
            time.sleep(0.001)

    def median(work):
        return statistics.median(timed(work) for _ in range(5))

    times["Storing a message"] = median(lambda: site.call("send", to="operator", text="hello"))
    asked = site.outbox("Bob") / "question"
    asked.write_text("TO: operator\n\nWhich port?")
    site.until(lambda: site.call("inbox"))
    times["Listing the inbox"] = median(lambda: site.call("inbox"))
    times["Delivery"] = timed(deliver)
    for label, query in {
        "a common word": words[0],
        "the rarest word": RARE,
        "an absent word": "zzzzzzz",
        "a common and the rarest": f"{words[0]} {RARE}",
        "two words, 1 in 100 each": f"{words[250]} {words[260]}",
        "four words, 1 in 15 each": " ".join(words[20:60:10]),
    }.items():
        times[f"Search: {label}"] = median(lambda q=query: site.call("search", text=q, limit=5))
    times["Audit search"] = median(lambda: site.call("audit", search=RARE))
    times["The search command"] = timed(lambda: site.run("search", RARE))

    def attach():
        screens.append(site.open("attach"))
        screens[0].until("hello")

    def show(keys, text):
        screen.idle(0.3)
        return timed(lambda: (screen.send(keys), screen.until(text)))

    screens = []
    times["Attaching, with Channels filled"] = timed(attach)
    (screen,) = screens
    times["Opening the summary"] = show("\x1cS", "Summary since")
    times["The summary, by socket"] = median(lambda: site.call("summary"))
    screen.send("\x1b[27u")
    screen.gone("Summary since")
    times["Opening the inbox"] = show("\x1ca", "audit log")
    times["Opening Threads"] = show("\x1ct", "20 messages")
    times["Opening Tasks"] = show("\x1cb", "no owner")
    times["Opening the audit log"] = show("\x1cA", "Approved")
    times["Typing a search there"] = show(RARE[:-1], RARE)
    screen.send("\x1b[27u")
    screen.gone("Audit log")
    show("\x1cc", "hello")
    site.run("down")
    return times


def main():
    with contextlib.closing(Site()) as short, contextlib.closing(Site()) as long:
        for site, sizes in ((short, (SHORT, SHORT)), (long, (LONG, LONG // 10))):
            site.up({name: bot("--osc") for name in NAMES})
            site.run("down")
            words = fill(site.database, *sizes)
            fill_board(site.database, MANY_TASKS if site is long else FEW_TASKS)
        print(f"{LONG:,} messages take {long.database.stat().st_size / 1e6:,.0f} MB.")
        rounds = [[one_round(site, words) for site in (short, long)] for _ in range(ROUNDS)]
        for label in rounds[0][0]:
            few, many = (statistics.median(r[side][label] for r in rounds) for side in (0, 1))
            report(
                label,
                many,
                "ms",
                (f"{SHORT:,}", few, 1.5 if any(word in label for word in PAGES) else 2),
            )
        began = time.perf_counter()
        long.run("history", "prune", "--older-than", f"{LONG * 9 // 10}s", "--yes")
        print(f"Pruning the oldest tenth takes {time.perf_counter() - began:.0f} s.")
