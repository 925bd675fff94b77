"""Turns a room's database into SQL text and back, and sets up the team that it belongs to."""

import contextlib
import re
import sqlite3
import sys
import time
from pathlib import Path

from tests.relay.support import quick

DUMP = Path(__file__).with_name("release.sql")
_TIME = re.compile(r"\b\d{10}\.\d+")


def write_team(site, telegram, vault, headless):
    """Write the room's file, and the program `worker` that its spawned agent runs."""
    worker = site.project / "worker"
    worker.write_text('#!/bin/sh\nexec "{}" "{}" --osc\n'.format(*quick()["command"]))
    worker.chmod(0o755)
    agents = {
        "OldLead": quick(channels=["phone", "notes"]),
        "OldPeer": quick(),
        "OldPaused": quick(),
        "OldHeadless": headless,
    }
    channels = {"phone": telegram.settings(), "notes": vault.settings()}
    site.write(agents, channels=channels, http={}, relay={"review": ["OldPeer -> OldLead"]})


def _placeholders(site, vault):
    return {
        "{TOP}": str(site.top),
        "{PYTHON}": sys.executable,
        "{TESTS}": str(Path(__file__).parents[1]),
        "{VAULT}": vault.url,
    }


def dump(site, vault):
    """Return the stopped room's database as SQL, with placeholders for this machine's paths."""
    with contextlib.closing(sqlite3.connect(site.database)) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        lines = [f"-- Written at {time.time()} by record.py.", f"PRAGMA user_version = {version};"]
        # SQLite makes the search indexes' own tables, and the triggers fill them.
        schema = db.execute(
            "SELECT type, name, sql FROM sqlite_master "
            "WHERE sql IS NOT NULL AND name NOT GLOB '*_words_*' ORDER BY rowid"
        ).fetchall()
        lines += [" ".join(sql.split()) + ";" for _, _, sql in schema]
        for kind, table, _ in schema:
            if kind == "table" and not table.endswith("_words"):
                for row in db.execute(f"SELECT * FROM {table}"):
                    lines.append(f"INSERT INTO {table} VALUES ({', '.join(map(_literal, row))});")
    lines.append("INSERT INTO requests_words (rowid, text) SELECT * FROM requests_text;\n")
    text = "\n".join(lines)
    for placeholder, value in _placeholders(site, vault).items():
        text = text.replace(value, placeholder)
    return text


def _literal(value):
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else repr(value)


def restore(path, site, vault):
    """Write the dump as a database, with its times moved up as if it had just been stored."""
    text = DUMP.read_text()
    age = time.time() - float(_TIME.search(text)[0])
    text = _TIME.sub(lambda moment: repr(float(moment[0]) + age), text)
    for placeholder, value in _placeholders(site, vault).items():
        text = text.replace(placeholder, value)
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript(f"BEGIN;\n{text}COMMIT;")
