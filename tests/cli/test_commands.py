"""The commands, as a user or a script meets them."""

import json
import subprocess
import sys

import yaml

from tests.support.site import COMMAND, bot


def test_with_no_file_it_offers_three_ways(site):
    said = site.run(status=2).stderr
    assert all(f"control-room {word}" in said for word in ("demo", "init", "run"))
    removed = ["sh", "-c", 'rmdir "$PWD"; control-room']
    done = subprocess.run(removed, cwd=site.top / "tmp", env=site.env, capture_output=True)
    assert b"This folder has been removed" in done.stderr


def test_no_room_is_status_3(site):
    site.write({"A": bot()})
    for words in ("status", "down", "attach", "send A hi"):
        assert "No room is running" in site.run(*words.split(), status=3).stderr


def test_a_config_error_is_located_and_starts_nothing(site):
    (site.project / "agents.yaml").write_text("agents:\n  A: {command: touch ran}\ntheme: pink\n")
    wanted = "agents.yaml:3: theme: 'pink' is not accepted. Accepted: auto, dark, light, terminal."
    assert wanted in site.run("check", status=2).stderr
    screen = site.open()
    assert screen.exit_status() == 2
    assert screen.restored
    assert wanted in screen.text()
    assert not (site.project / "ran").exists()


def test_a_character_that_the_locale_lacks_is_spelled_out(site):
    site.write({"Zoë": bot()})
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Zo\\xeb" in site.run("check", env=ascii_only).stdout
    assert site.json("check", env=ascii_only)["agents"] == ["Zoë"]


def test_showing_needs_a_terminal(site):
    site.write({"A": bot()})
    assert "-d" in site.run(status=2).stderr
    assert site.json("ls") == []


def test_a_missing_program_says_how_to_install_it(site):
    site.env["PATH"] = site.env["PATH"].split(":")[0]
    site.up({"A": {"cli": "claude"}})
    assert site.agent("A")["state"] == "exited"
    assert "npm install -g @anthropic-ai/claude-code" in site.screen("A")
    assert "not installed" in site.run("restart", "A", status=1).stderr
    assert "npm install" in site.run("check").stderr
    assert "Did you mean claude?" in site.run("run", "-d", "cluade", status=1).stderr
    assert "command: [gemini, --acp]" in site.run("run", "-d", "acp", status=1).stderr
    assert "`control-room down`" in site.run("stop", status=2).stderr


def test_init_writes_a_team_from_the_clis_it_finds(site):
    site.env["PATH"] = f"{site.top}:{site.env['PATH'].split(':')[0]}"
    assert "No agent CLI" in site.run("init", status=1).stderr
    (site.top / "claude").symlink_to("/bin/cat")
    site.run("init")
    written = (site.project / "agents.yaml").read_text()
    agents = yaml.safe_load(written)["agents"].values()
    assert [(agent["cli"], "task" in agent) for agent in agents] == [("claude", False)] * 2
    site.run("check")
    assert "left alone" in site.run("init", status=1).stderr


def test_run_needs_no_file(site):
    screen = site.open("run", "cat", "cat")
    screen.until("2 cat-2")
    assert [agent["name"] for agent in site.json("status")["agents"]] == ["cat-1", "cat-2"]
    assert [path.name for path in site.project.iterdir()] == [".agent-relay"]
    assert "Another team" in site.run("run", "-d", "sh", status=1).stderr
    site.run("send", "operator", "two", "words")
    assert site.messages(body="two words")
    (site.top / "gemini").symlink_to("/bin/cat")
    said = site.run("init", env={"PATH": f"{site.top}:{site.env['PATH']}"}).stdout
    assert "First stop the team" in said and "link gemini" in said


def test_a_room_is_found_by_flag_and_from_below(site):
    site.up({"A": bot()})
    file = str(site.project / "agents.yaml")
    site.project = site.project / "deep"
    site.project.mkdir()
    assert site.json("status")["room"] == "shop"
    site.project = site.home
    assert site.json("-f", file, "status")["pid"] == site.json("status", "-f", file)["pid"]
    assert "shop" in site.run("ls").stdout


def test_ask_waits_for_the_first_answer(site):
    site.up({"A": bot("--osc")})
    site.run(
        "send", "A", """!do control-room ask Bash '{"command": "ls"}' > said; echo $? > status"""
    )
    request = site.wait_request()
    assert (request["agent"], request["tool"], request["input"]) == ("A", "Bash", {"command": "ls"})
    assert "JSON object" in site.run("approve", request["id"], "--input", "[1", status=2).stderr
    assert "no command" in site.run("approve", request["id"], "--input", "{}", status=1).stderr
    site.run("deny", request["id"], "--reason", "not now")
    assert "already denied" in site.run("approve", request["id"], status=1).stderr
    site.wait_state("A", "idle")
    said = json.loads((site.project / "said").read_text())
    assert (said["behavior"], said["message"]) == ("deny", "not now")
    assert (site.project / "status").read_text() == "1\n"


def test_a_request_goes_with_its_agent(site):
    site.up({"A": bot("--osc")})
    site.run("send", "A", """!do control-room ask Bash '{"command": "ls"}'""")
    request = site.wait_request()
    site.run("restart", "A")
    assert "withdrawn" in site.run("approve", request["id"], status=1).stderr


def test_text_from_agents_cannot_drive_the_terminal(site):
    site.up({"A": bot("--osc")})
    (site.project / "input").write_text(json.dumps({"command": "\x1b[2J\u009b[bold]x"}))
    site.run("send", "A", "!do control-room ask '\x1b]0;x' - < input")
    site.wait_request()
    printed = site.run("pending").stdout + site.run("messages").stdout
    assert "[bold]x" in printed
    assert not {"\x1b", "\x9b"} & set(printed)


def test_tab_completes_commands_and_the_rooms_names(site):
    site.up({"Ann": bot(), "Bob": bot()})
    for shell in ("zsh", "fish"):
        assert f"{shell}_complete" in site.run("completion", shell).stdout
    site.command = ["bash", "--norc"]
    shell = site.open()
    shell.send('eval "$(control-room completion bash)"\rcontrol-room rest\tb\t--fr\t')
    shell.until("control-room restart Bob --fresh")
    site.command = COMMAND


def test_the_prefix_does_not_kill_the_command_while_the_room_starts(site):
    site.command = [sys.executable, "-c"]
    screen = site.open(
        "from control_room.cli.attach import unechoed\n"
        "with unechoed(): print('starting', flush=True); print(repr(input()))"
    )
    screen.until("starting")
    screen.command("a\r")
    screen.until(r"'\x1ca'")
    assert screen.exit_status() == 0 and screen.restored


def test_a_misspelt_cli_is_guessed_in_its_pane(site):
    site.up({"Lead": {"cli": "cluade"}})
    site.wait_screen("Lead", "Did you mean claude?")
