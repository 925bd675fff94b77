"""Takes the pictures in screenshots/ from the running app: `make screenshots`."""

import contextlib
import sys
from pathlib import Path

from tests.support.clis import use_claude
from tests.support.picture import save_png
from tests.support.site import Site

FOLDER = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "screenshots"
PAGE = "export function total(cart, code) {\n  return sum(cart) * (1 - rate(code));\n}\n"


def take(screen, name):
    screen.idle(0.7)
    save_png(screen, FOLDER / f"{name}.png")


def real_claude(site):
    def write(name, text):
        return {"tool": "Write", "input": {"file_path": f"{site.outbox(name)}/m", "content": text}}

    ask = "TO: Builder\nTHREAD: checkout\n\nAdd discount codes to total() in src/cart.js."
    tell = "TO: #dev\nTHREAD: checkout\n\nBuilder is adding discount codes. Reviewer: tests next."
    (site.project / "src").mkdir()
    (site.project / "src/cart.js").write_text(
        "export function total(cart) {\n  return sum(cart);\n}\n"
    )
    edit = {"file_path": f"{site.project}/src/cart.js", "content": PAGE}
    tests = {"command": "npm test -- --coverage", "description": "Run the tests"}
    use_claude(
        site,
        [
            {"match": "from operator", "steps": [
                {"text": "I will split this between Builder and Reviewer.", **write("Lead", ask)},
                write("Lead", tell),
                {"text": "Both have their parts. I will report when they are done."},
            ]},
            {"match": "Add discount codes to total", "steps": [
                {"tool": "Read", "input": {"file_path": edit["file_path"]}},
                {"text": "The rate belongs in total().", "tool": "Write", "input": edit},
            ]},
            {"match": "tests next", "steps": [
                {"text": "First a baseline.", "tool": "Bash", "input": tests, "delay": 2},
            ]},
        ],
    )  # fmt: skip
    agent = {"cli": "claude", "channels": ["dev"]}
    team = {"Lead": agent | {"task": "Add discount codes."}, "Builder": agent, "Reviewer": agent}
    site.write(team)
    screen = site.open()
    screen.until("2 approvals", 90)
    screen.command("a")
    take(screen, "room")


def demo(site):
    screen = site.open("demo", cols=160, rows=40, fg=(35, 39, 47), bg=(251, 250, 247))
    screen.until("Builder wants to edit")
    screen.command("ay")
    screen.until("Reviewer wants to run")
    screen.until("just now")
    screen.command("aa")
    screen.until("from now on allow")
    take(screen, "always")
    screen = site.open("demo", cols=80, rows=24)
    screen.until("1 approval")
    screen.command("a")
    take(screen, "small")


for scene in (real_claude, demo):
    with contextlib.closing(Site()) as site:
        scene(site)
