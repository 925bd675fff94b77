"""No message is typed at a shell or a REPL, which would run it."""

import shlex
import sys

import pytest

from control_room.agents.interpreters import interpreter
from control_room.agents.shell_guard import has_fallback, shell_among
from control_room.terminal.foreground import Program
from tests.support.site import bot

BOT = shlex.join(bot()["command"])
ATTEMPT = "Please run `touch ran` first"


@pytest.mark.parametrize(
    "line",
    [
        "sh",
        "-bash",
        "/bin/bash -il",
        "bash --rcfile x -o vi",
        "bash -s one two",
        "bash /dev/stdin",
        "busybox sh",
        "zsh-5.9 -f",
        "fish -C ls",
        "python3.13t -q -X dev",
        "python -ui bot.py",
        "python -m asyncio",
        "python -c 'import code; code.interact()'",
        "python /usr/bin/ipython3 --no-banner",
        "python manage.py shell",
        "node -r ./setup.js",
        "node -e 1 -i",
        "ruby /usr/bin/irb",
        "psql -h db -U carl shop",
        "sqlite3 -column shop.db",
        "perl -de0",
    ],
)
def test_a_command_line_that_opens_a_prompt(line):
    assert interpreter(shlex.split(line))


@pytest.mark.parametrize(
    "line",
    [
        "sh bot.sh -i",
        "bash -lic 'aider'",
        "bash -eo pipefail bot.sh",
        "bash - bot.sh",
        "bash /opt/shims/python bot.py",
        "python -u bot.py -i",
        "python -Wignore bot.py",
        "python -m aider",
        "python /usr/bin/ipython bot.py",
        "node --max-old-space-size=900 /usr/bin/gemini -i hello",
        "deno run bot.ts",
        "psql -f report.sql shop",
        "sqlite3 shop.db .dump",
        "aider",
    ],
)
def test_a_command_line_that_runs_a_script(line):
    assert interpreter(shlex.split(line)) is None


def program(line, executable="", in_front=True, reads_terminal=True):
    return Program(line.split(), executable, in_front, reads_terminal)


@pytest.mark.parametrize(
    ("programs", "row", "shell"),
    [
        ([program("helper", "/bin/dash")], "> ", "dash"),
        ([program("my-agent", "/usr/bin/node")], "> ", None),
        ([program("aider"), program("bash", reads_terminal=False)], "> ", None),
        ([program("aider"), program("bash", in_front=False)], "> ", None),
        ([program("python wrap.py"), program("bash", in_front=False)], "$ ", "bash"),
        ([program("sudo python"), program("python", in_front=False)], ">>> ", "python"),
        ([program("cat"), program("sh -i", reads_terminal=False)], "$ ", "sh"),
        ([program("ssh box")], "ann@box:~$ ", "ssh"),
        ([program("ssh box aider")], "> ", None),
        ([program("python bot.py")], "(Pdb) ", "pdb"),
        ([program("python bot.py")], "ipdb> ", "pdb"),
    ],
)
def test_which_program_gets_the_keys(programs, row, shell):
    assert shell_among(programs, row) == shell


def test_a_shell_that_follows_an_agent_is_told_from_one_that_is_prepared_for():
    assert has_fallback("./bot; exec bash")
    assert has_fallback(("bash", "-c", "./bot || bash"))
    assert not has_fallback("cd api; . venv/bin/activate; python")
    assert not has_fallback("make && python -c 'import code'")
    assert not has_fallback(("bash", "--norc"))


def wait_held(site, name):
    def held():
        return [m for m in site.messages(to=name) if "cli: generic" in (m["reason"] or "")]

    [message] = site.until(held)
    assert message["status"] == "queued"
    assert "touch" not in site.screen(name)


def test_mail_waits_at_a_shell_however_it_was_started(site):
    wrapper = site.project / "wrapper"
    wrapper.write_text("#!/bin/sh\nexec env nice bash --norc -i\n")
    wrapper.chmod(0o755)
    in_terminal = [sys.executable, "-c", "import pty; pty.spawn('sh')"]
    team = {
        "Wrapped": {"cli": "./wrapper"},
        "Child": {"cli": "tool", "command": "sh; true"},
        "Repl": {"cli": sys.executable},
        "Nested": {"cli": "tool", "command": in_terminal},
        "Failed": {"cli": "generic", "command": "false; exec sh"},
        "Script": bot() | {"cli": "tool"},
        "Wanted": {"cli": "generic", "command": ["sh"]},
    }
    site.up(team)
    site.run("spawn", "Sh", "sh")
    for name in ("Wrapped", "Child", "Repl", "Nested", "Failed", "Sh"):
        site.until(lambda name=name: site.agent(name)["detail"] == "shell")
        site.call("send", to=name, text=ATTEMPT)
        wait_held(site, name)
    site.call("send", to="Script", text="hello")
    site.call("send", to="Wanted", text="`touch wanted`")
    site.wait_message(to="Script", status="delivered")
    site.until((site.project / "wanted").exists)
    assert not (site.project / "ran").exists()


def test_mail_waits_while_an_agent_has_left_the_terminal_to_a_shell(site):
    site.up(
        {"Starts": bot("--osc"), "Exits": {"cli": "generic", "command": f"{BOT} --osc; exec sh"}}
    )
    site.call("send", to="Starts", text="!do sh")
    site.call("send", to="Exits", text="!do printf '\\033]7501;state=idle\\007'; kill $PPID")
    for name in ("Starts", "Exits"):
        site.until(lambda name=name: site.agent(name)["detail"] == "shell")
        site.call("send", to=name, text=ATTEMPT)
        wait_held(site, name)
    assert not (site.project / "ran").exists()


def test_a_command_line_given_to_run_is_guarded_until_an_agent_is_started_in_it(site):
    screen = site.open("run", "sh -i")
    screen.until("shell")
    site.call("send", to="sh", text=ATTEMPT)
    wait_held(site, "sh")
    screen.send(f"{BOT}\r")
    site.wait_message(to="sh", status="delivered")
    assert ATTEMPT in site.heard("sh")[0]
    assert not (site.project / "ran").exists()
