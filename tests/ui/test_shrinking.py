"""A terminal that shrinks under busy panes."""

import re
import subprocess

from tests.support.clis import need
from tests.support.site import until

BUSY = {"command": ["sh", "-c", "while :; do seq -s x 7000 7200; sleep 0.02; done"]}


def is_whole(text, columns, rows):
    """Return whether the bars hold no pane's output, and each row between them has its borders."""
    lines = text.split("\n")[:rows]
    bars_are_clean = not re.search(r"\dx|x\d|[│┃╰┗─━]", lines[0] + lines[-1])
    framed = all(
        len(line) == columns and line[0] in "│┃╭┏╰┗" and line[-1] in "│┃╮┓╯┛"
        for line in lines[1:-1]
    )
    return "shop" in lines[0] and bars_are_clean and framed


def test_the_screen_is_whole_after_tmux_shrinks_it(site):
    own_server = [need("tmux"), "-u", "-S", str(site.top / "tmux"), "-f", "/dev/null"]

    def tmux(*words):
        command = [*own_server, *map(str, words)]
        options = {"env": site.env, "cwd": site.project, "capture_output": True, "text": True}
        return subprocess.run(command, check=True, **options).stdout

    def shown():
        return tmux("capture-pane", "-p")

    site.up(dict.fromkeys("ABCD", BUSY))
    tmux("new-session", "-d", "-x", 200, "-y", 50, *site.command, "attach")
    try:
        until(lambda: "x7100x" in shown(), explain=shown)
        for size in [(100, 30), (80, 24), (40, 10), (200, 50)] * 2:
            tmux("resize-window", "-x", size[0], "-y", size[1])
            until(lambda size=size: is_whole(shown(), *size), 15, shown)
    finally:
        tmux("kill-server")
