"""Working with many panes."""

import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from control_room.ui import geometry
from control_room.ui.geometry import Rect
from tests.support.panes import probes
from tests.support.site import bot

QUIET = {"command": ["sleep", "600"]}


def size(probe):
    rows, columns = probe.set("\x1b[18t")[4:-1].split(b";")
    return int(columns), int(rows)


@given(
    st.sampled_from(["grid", "main", "single"]),
    st.integers(1, 40),
    st.integers(20, 300),
    st.integers(6, 90),
)
def test_pages_hold_every_pane_and_tiles_cover_the_area_once(layout, count, width, height):
    area, names = Rect(0, 1, width, height), [str(n) for n in range(count)]
    pages = geometry.pages(layout, names, area)
    assert {name for page in pages for name in page} == set(names)
    panes = geometry.tile(layout, len(pages[0]), area, {}).panes
    covered = [(x, y) for rect in panes for x in rect.span(0) for y in rect.span(1)]
    assert len(covered) == len(set(covered)) == width * height


def test_zoom_splits_and_layouts_resize_the_programs_and_are_remembered(site):
    screen, one, two, _ = probes(site, "One", "Two", "Three")
    width, height = size(one)
    screen.command("L")
    screen.until(lambda: size(one) == (width + 6, height))
    seam = (width + 7, 10)
    screen.drag(seam, (seam[0] - 16, 10))
    screen.until(lambda: size(one) == (width - 10, height))
    screen.command("z")
    screen.until(lambda: size(one) == (142, 46))
    screen.command("<")
    screen.until(lambda: size(one) == (136, 46))
    screen.command("2")
    screen.command("M")
    screen.until(lambda: size(two)[1] == 46 and size(one)[1] < 30)
    place = screen.find("3 Three")
    site.run("down")
    again = site.open()
    assert again.find("3 Three") == place
    again.until("┏━ 2 Two")


def test_pages_and_the_jump_to_whoever_needs_you(site):
    site.up({f"P{n}": QUIET for n in range(1, 8)} | {"Bot": bot("--osc")})
    screen = site.open(cols=80, rows=26)
    screen.until("page 1/4")
    screen.command(".")
    screen.until("page 2/4")
    site.run("send", "Bot", "!dialog")
    screen.until("▲")
    screen.command("j")
    screen.until("Delete everything?")


def test_add_restart_and_close_from_the_screen(site):
    site.up({"First": QUIET})
    screen = site.open()
    screen.until("detach")
    screen.command("n")
    screen.until("Add an agent")
    screen.send("Cat\tcat\t\r")
    screen.until("┏━ 2 Cat · cat")
    screen.until(lambda: site.agent("Cat")["pid"])
    screen.send("\x04")
    screen.until("Cat exited with status 0")
    screen.until("control-room restart Cat")
    screen.command("r")
    screen.until(lambda: site.agent("Cat")["pid"])
    screen.command("xy")
    screen.gone("2 Cat")
    screen.command("xy")
    screen.until("This room has no agents")
    screen.command("d")
    assert screen.exit_status() == 0


@pytest.mark.parametrize(
    ("theme", "paper", "told"),
    [
        ("dark", ("rgb", (20, 22, 28)), "1414"),
        ("light", ("rgb", (251, 250, 247)), "fbfb"),
        ("terminal", None, "1010"),
    ],
)
def test_themes(site, theme, paper, told):
    screen, probe = probes(site, "P", settings={"theme": theme})
    assert f"rgb:{told}".encode() in probe.set("text\x1b]11;?\x07")
    for text in ("text", "Nothing needs you"):
        assert screen.term.style(*screen.find(text))["bg"] == paper


def test_random_keys_clicks_and_sizes_break_nothing(site):
    """A fault of the screen would leave a traceback in the log, which every test checks."""
    team = {"A": bot("--osc"), "B": bot("--osc", channels=["dev"]), "C": QUIET}
    site.up(team, keys={"detach": "none", "stop": "none"})
    site.run("send", "A", "--thread", "t", """!do control-room ask Bash '{"command": "x"}'""")
    screen, rng = site.open(), random.Random(os.environ.get("SEED", "4"))
    keys = [
        *"actumjo.,z[ MHLKJ=s<>Tw:?123gGvV/lpPAkernxW$!\t\r",
        *["\x1b[27u"] * 6,
        "\x1b[A",
        "\x1b[C",
    ]
    sizes = [(200, 50), (80, 24), (112, 12), (20, 5), (3, 2)]
    screen.until("detach")
    for step in range(500):
        cols, rows = screen.term.size
        if step % 40 == 0:
            screen.resize(*rng.choice(sizes))
        elif rng.random() < 0.3:
            x, y = rng.randrange(cols), rng.randrange(rows)
            screen.mouse(rng.choice([0, 0, 32, 64, 65]), x, y, rng.choice("MMm"))
        else:
            (screen.command if rng.random() < 0.5 else screen.send)(rng.choice(keys))
        if not screen.pump(0.005):  # It hit on the way out.
            screen = site.open()
            screen.until("detach")
    site.open("attach").until("detach")
