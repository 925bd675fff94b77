"""The programs in extending.md and http.md, taken from those pages and run in one room."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import yaml

import control_room
from tests.agents.scripts import finish, request_of
from tests.support.clis import need
from tests.support.packages import install, transports_of
from tests.support.pages import DOCS, blocks
from tests.support.site import bot
from tests.transports.support import Api, wait_for

TOY, SPEC, PROFILE, TRANSPORT = blocks("extending.md", "python")


def clone_with_the_profile(site):
    package = site.top / "clone" / "control_room"
    shutil.copytree(Path(control_room.__file__).parent, package)
    (package / "vendors/toy.py").write_text(SPEC)
    (package / "agents/toy.py").write_text(PROFILE)
    names = package / "vendors/__init__.py"
    names.write_text(names.read_text().replace("BUILT_IN = (", 'BUILT_IN = ("toy", '))
    site.env["PYTHONPATH"] = str(package.parent)


def put_the_toy_on_the_path(site):
    (site.top / "toy").write_text(TOY)
    (site.top / "toy").chmod(0o755)
    site.env["PATH"] += f":{site.top}"


def start_script(site, page, port):
    """Returns what reads its output so far."""
    (script,), output = blocks(page, "sh"), site.top / f"{page}.out"
    with output.open("w") as file:
        shell = subprocess.Popen(
            ["sh", "-ec", script.replace("1941", port)],
            env=site.env, cwd=site.project, stdout=file, start_new_session=True,
        )  # fmt: skip
    site.cleanup.callback(shell.wait)
    site.cleanup.callback(os.killpg, shell.pid, signal.SIGKILL)
    return output.read_text


def test_a_stranger_can_add_a_cli_and_a_transport(site):
    need("curl")
    put_the_toy_on_the_path(site)
    clone_with_the_profile(site)
    install(site, "diary", TRANSPORT, **transports_of(*blocks("extending.md", "toml")))
    (described,), (served,) = (
        map(yaml.safe_load, blocks(page, "yaml")) for page in ("extending.md", "http.md")
    )
    diary = re.search(r"`(diary: \{.*?\})`", (DOCS / "extending.md").read_text())[1]
    channels = served["channels"] | yaml.safe_load(diary.replace("/tmp", str(site.top)))
    team = described["agents"] | {
        "Toy": {"cli": "toy", "task": "run touch two"},
        "Bot": bot("--osc", channels=list(channels)),
    }
    site.write({"Late": {"cli": "toy", "headless": True}})
    assert "can run headless" in site.run("check", status=2).stderr
    site.up(team, profiles=described["profiles"], channels=channels, http={})

    site.call("approve", id=request_of(site, "Described")["id"])
    site.until((site.project / "one").exists)
    site.call("approve", id=request_of(site, "Toy")["id"], input={"command": "touch edited"})
    finish(site, "Toy", "Done.")
    site.call("send", to="Toy", text="run touch denied")
    site.call("deny", id=request_of(site, "Toy")["id"])
    site.wait_screen("Toy", "Not run.")
    made = [name for name in ("two", "edited", "denied") if (site.project / name).exists()]
    assert made == ["edited"]
    assert {(m["status"], m["attempts"]) for m in site.messages(to="Toy")} == {("delivered", 1)}

    for channel in channels:
        wait_for(site, channel, "up")
    port = Api(site).address.partition(":")[2]
    answer = start_script(site, "extending.md", port)
    assert json.loads(site.until(answer)) == {"new": True}
    site.wait_message(from_="ann@diary", body="Any news?", status="delivered")
    site.call("send", to="#diary", text="None.")
    site.wait_message(to="#diary", status="delivered")
    assert (site.top / "diary.txt").read_text() == "operator: None.\n"

    stream = start_script(site, "http.md", port)
    site.wait_message(from_="ann@web", body="Hello", status="delivered")
    site.call("send", to="#web", text="Welcome")
    site.until(lambda: re.search(r'"ok":true.*event: reply\n.*"Welcome"', stream(), re.DOTALL))
