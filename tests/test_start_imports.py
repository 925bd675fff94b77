"""What is slow to import stays out of the start of a room and of an everyday command."""

import re

from control_room.cli.polled import OPERATIONS
from tests.support.repository import repository
from tests.support.site import bot

ONLY_WHEN_USED = {
    "acp", "aiohttp", "genai_prices", "httpx", "importlib.metadata", "markdown_it", "mcp",
    "pycparser", "pydantic", "pygments", "segno", "telegram", "textual.widgets._input",
    "tomllib", "tree_sitter", "zoneinfo",
}  # fmt: skip
ONLY_IN_THE_ROOM = {"asyncio", "msgspec", "psutil", "rich", "sqlite3", "textual", "yaml"}
LIST_IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


def imported(stderr):
    return set(re.findall(r"^import time:.*\| +(\S+)$", stderr, re.MULTILINE))


def test_a_room_and_a_command_load_only_what_they_use(site):
    repository(site)
    rules = {"allow": ["ReadOnly", "Bash(make *)"], "ask": ["Destructive"]}
    site.write({"Bot": bot()}, permissions=rules, budget={"dollars": 5})
    starter = imported(site.run("up", "-d", env=LIST_IMPORTS).stderr)
    asker = imported(site.run("status", "-f", ".", "--json", env=LIST_IMPORTS).stderr)
    assert "click" in starter & asker
    assert not (starter | asker) & (ONLY_WHEN_USED | ONLY_IN_THE_ROOM)
    assert "control_room.cli.attach" not in asker

    assert "textual" not in imported(site.log())
    site.open().until("Bot idle")
    room = imported(site.log())
    assert "textual" in room
    assert not room & ONLY_WHEN_USED


def test_a_polled_listing_prints_what_its_command_does_without_loading_it(site):
    site.up({"Bot": bot("--osc")})
    site.call("addtask", title="Caf\u00e9")
    site.call("send", to="Bot", text="""!do control-room ask Bash '{"command": "echo \u202e"}'""")
    site.wait_request()
    for words in OPERATIONS:
        assert not imported(site.run(*words, env=LIST_IMPORTS).stderr) & {"click", "platformdirs"}
        site.until(lambda w=words: site.run(*w).stdout == site.run(*w, "-f", ".").stdout)
    site.kill_room()
    assert "No room is running" in site.run("status", "--json", status=3).stderr
    site.run("up", "-d")
