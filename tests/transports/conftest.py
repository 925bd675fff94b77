import shutil
import tomllib
from pathlib import Path

import pytest

from tests.support.mock_telegram import MockTelegram
from tests.transports.support import Chat
from tests.transports.vault import StandIn

EXAMPLE = Path(__file__).parents[2] / "examples" / "lines"


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The example package, laid out as pip would, since a build needs a package registry."""
    folder = tmp_path_factory.mktemp("packages")
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    shutil.copy(EXAMPLE / "control_room_lines.py", folder)
    (info := folder / f"control_room_lines-{project['version']}.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    with (info / "entry_points.txt").open("w") as file:
        for group, points in project["entry-points"].items():
            print(f"[{group}]", *(f"{k} = {v}" for k, v in points.items()), sep="\n", file=file)
    return folder


@pytest.fixture
def chat(site, example):
    site.env["PYTHONPATH"] += f":{example}"
    server = Chat(site.top / "chat.sock").open()
    site.cleanup.callback(server.close)
    return server


@pytest.fixture
def vault():
    server = StandIn()
    yield server
    server.close()


@pytest.fixture
def telegram():
    with MockTelegram() as server:
        yield server
