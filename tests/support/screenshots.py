"""Takes the pictures in screenshots/ from the running app: `make screenshots`.

As a module, it takes another folder, and after that the names of the only scenes to take.
"""

import contextlib
import io
import json
import shutil
import sys
from pathlib import Path
from unittest import mock

from PIL import Image

from control_room.demo import project
from tests.server.web.browser import button, chromium, go, visit
from tests.support.clis import use_claude
from tests.support.film import Film
from tests.support.outer import PREFIX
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
    screen.until("2 need you", 90)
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
    screen.until("1 needs you")
    screen.command("a")
    take(screen, "small")


def animation(site):
    """The demo from its start to its end, at the speed at which it ran."""
    screen = site.open("demo", cols=116, rows=38)
    for text in ("❯ Relay message from operator", "operator → Lead", "detach"):
        screen.until(text)
    film = Film(screen)
    for request in ("Builder wants to edit", "Reviewer wants to run"):
        film.until(request)
        film.wait(2)
        if "Esc back" not in screen.text():
            film.press(PREFIX, "Ctrl+\\", "the prefix")
            film.press("a", "a", "go to the inbox")
        film.press("y", "y", "approve")
    film.until("The discount is fixed")
    film.wait(3.5)
    film.save(FOLDER / "demo.gif")


def web(site):
    """The demo's team on three phones: the queue, the messages and a pane."""
    with mock.patch("tempfile.tempdir", str(site.top / "tmp")):
        made = project.create()
    shutil.copytree(made.parent, site.project, dirs_exist_ok=True)
    site.up(json.loads(made.read_text())["agents"], http={})
    site.wait_request()
    picture = Image.new("RGB", (3 * 780 + 4 * 48, 1688 + 2 * 48), "#8a92a5")
    with chromium() as browser, site.cleanup:
        page = visit(browser, site, device_scale_factor=2)

        def place(number, scheme):
            page.emulate_media(color_scheme=scheme)
            shot = Image.open(io.BytesIO(page.screenshot(animations="disabled")))
            picture.paste(shot, (48 + number * (780 + 48), 48))

        button(page, "Approve").tap(trial=True)
        place(0, "light")
        button(page, "Approve").tap()
        page.get_by_text("wants to run").first.wait_for()
        go(page, "Messages")
        page.get_by_text("Please run the tests.").wait_for()
        place(1, "dark")
        go(page, "Agents")
        page.locator(".tile", has_text="Builder").tap()
        page.get_by_text("cart.py is changed.").wait_for()
        place(2, "light")
    picture.save(FOLDER / "web.png", optimize=True)


for scene in (real_claude, demo, animation, web):
    if scene.__name__ in sys.argv[2:] or not sys.argv[2:]:
        with contextlib.closing(Site()) as site:
            scene(site)
