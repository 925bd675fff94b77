"""Scrolling, searching and copying."""

from tests.support.panes import probes

LINES = "".join(f"line {n:05} of the log\r\n" for n in range(10_000))


def test_ten_thousand_lines_by_wheel_and_keys(site):
    screen, probe = probes(site, "P")
    probe.set(LINES)
    x, y = screen.find("line 09999")
    for _ in range(20):
        screen.mouse(64, x, y)
    screen.until("line 09900")
    screen.until("scrolled back")
    probe.set("more\r\n" * 30)
    assert probe.gets("") == b""  # Typing returns to the live screen.
    screen.gone("scrolled back")
    screen.until("more")
    screen.command("[g")
    screen.until("line 00000")
    screen.send("q")
    screen.until("more")
    assert probe.gets("") == b""


def test_the_scrollback_is_as_long_as_configured(site):
    _, probe = probes(site, "P", settings={"scrollback": 0})
    probe.set(LINES)
    assert "line 09900" not in site.screen("P")


def test_search_select_and_copy_by_keyboard(site):
    screen, probe = probes(site, "P")
    probe.set(LINES)
    screen.command("[/LINE 0012\r")
    screen.until("1 of 10")
    screen.send("n")
    screen.until("2 of 10")
    screen.send("wvjey")
    screen.until(screen.clipboard)
    assert screen.clipboard() == "00128 of the log\nline 00129"
    screen.until("line 09999")
    screen.command("[/nowhere\r")
    screen.until("nowhere: not found")


def test_select_by_mouse(site):
    screen, probe = probes(site, "P")
    probe.set("alpha 日本 beta\r\ngamma delta")
    (x, y), end = screen.find("日本"), screen.find("a delta")
    screen.drag((x, y), end)
    screen.until(lambda: screen.clipboard() == "日本 beta\ngamma")
    screen.until(lambda: screen.term.style(x, y)["inverse"])
    screen.click("elta")
    screen.click("elta")
    screen.until(lambda: screen.clipboard() == "delta")
    screen.until(lambda: not screen.term.style(x, y)["inverse"])


def test_resizing_reflows_and_keeps_the_place(site):
    screen, probe = probes(site, "P")
    probe.set("".join(f"line {n:04} {'word ' * 22}end{n:04}\r\n" for n in range(1000)))
    screen.command("[/line 0500\r")
    screen.until("line 0500")
    row = screen.find("end0500")[1]
    assert screen.find("line 0500")[1] == row
    screen.resize(100, 40)
    screen.until(lambda: screen.find("end0500")[1] == screen.find("line 0500")[1] + 1)


def test_only_the_focused_program_may_copy(site):
    screen, one, two = probes(site, "One", "Two")
    two.set("\x1b]52;c;dHdv\x07")
    one.set("\x1b]52;c;b25l\x07")
    screen.until(lambda: screen.clipboard() == "one")
    assert b"dHdv" not in screen.raw
