"""Follows docs/walkthrough.md key by key, with the real Claude Code on a scripted model."""

from tests.agents.scripts import finish, room_tool, rule
from tests.support.clis import use_claude
from tests.support.repository import git, repository

USAGE = {"input_tokens": 2400, "cache_read_input_tokens": 38_000, "output_tokens": 900}
CART = "def total(prices):\n    return sum(prices)\n"
WITH_CODES = """RATES = {"SPRING": 0.1}


def total(prices, code=None):
    return sum(prices) * (1 - RATES.get(code, 0))
"""
TEST = """import unittest

from cart import total


class Totals(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(total([2, 3]), 5)
"""
PROJECT = {
    "cart.py": CART,
    "test_cart.py": TEST,
    "Makefile": "test:\n\tpython3 -B -m unittest\n",
    "coupons/2024.txt": "WINTER\n",
}


def make_project(site):
    repository(site)
    (site.project / "coupons").mkdir()
    for name, text in PROJECT.items():
        (site.project / name).write_text(text)
    git(site, site.project, "rm", "-q", "app.py")
    git(site, site.project, "add", "-A")
    git(site, site.project, "commit", "-qm", "Add the cart")


def script():
    def tool(name, **input):
        return room_tool("claude", name, **input) | {"usage": USAGE}

    def call(name, text="", **input):
        return {"tool": name, "input": input, "usage": USAGE} | ({"text": text} if text else {})

    clear = {"command": "rm -rf coupons", "description": "Remove the coupons that codes replace"}
    return [
        rule(
            "Give the work to Builder",
            tool("task_add", title="Add discount codes", owner="Builder"),
            {"text": "Builder has the task. I will tell you when it is done."},
        ),
        rule(
            "task done 1",
            call("Read", file_path="cart.py"),
            call("Write", "The rate belongs in total().", file_path="cart.py", content=WITH_CODES),
            call("Bash", **clear),
            {"text": "May a customer use two codes on one order?", "usage": USAGE},
        ),
        rule(
            "One code for each order",
            call("Bash", command="git commit -qam 'Add discount codes'"),
            tool("task_done", id="1", result="total() takes one code."),
            {"text": "total() takes one code, and the change is committed.", "usage": USAGE},
        ),
        rule("is done", {"text": "The codes are ready for your review.", "usage": USAGE}),
    ]


def follow(site, take):
    """Do what the page says. `take` gets the screen and a name at each of its pictures."""
    make_project(site)
    use_claude(site, script())
    team = {"Lead": {"cli": "claude"}, "Builder": {"cli": "claude", "worktree": True}}
    permissions = {
        "allow": ["ReadOnly", "LocalChanges", "Read(**)", "Edit(**)"],
        "ask": ["Secrets", "Destructive"],
    }
    site.write(team, permissions=permissions, worktrees={"check": "make test"})
    screen = site.open(cols=150, rows=40)
    screen.until("Lead idle", 90)
    screen.until("Builder idle", 90)
    screen.send("Add discount codes to the cart. Give the work to Builder.")
    screen.until("Give the work")
    take(screen, "walk-start")
    screen.send("\r")

    screen.until("Builder wants to run", 90)
    screen.command("b")
    screen.until("#1 Add discount")
    screen.command("a")
    take(screen, "walk-request")
    screen.send("y")

    screen.until("Builder asks", 90)
    screen.idle(1)
    screen.send("r")
    screen.until("Reply to Builder")
    screen.send("One code for each order.")
    take(screen, "walk-question")
    screen.send("\r")
    screen.gone("Reply to Builder")
    screen.command("d")
    screen.exit_status()

    finish(site, "Lead", "The codes are ready for your review.")
    finish(site, "Builder", "total() takes one code, and the change is committed.")
    screen = site.open(cols=124, rows=34)
    for text in ("Summary since", "1 commit", "Spent $"):
        screen.until(text)
    take(screen, "walk-summary")
    screen.command("2")
    screen.gone("Summary since")
    screen.command("v")
    screen.until("RATES")
    take(screen, "walk-review")
    screen.send("M")
    screen.until("Merge Builder's work?")
    take(screen, "walk-merge")
    screen.send("y")
    screen.until(lambda: (site.project / "cart.py").read_text() == WITH_CODES)
