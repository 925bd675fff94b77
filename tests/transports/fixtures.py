from pathlib import Path

import pytest

from tests.support.mock_telegram import MockTelegram
from tests.support.packages import install, transports_of
from tests.transports.support import Chat
from tests.transports.vault import StandIn

EXAMPLE = Path(__file__).parents[2] / "examples" / "lines"


@pytest.fixture
def example(site):
    """The folder in which the example package is installed."""
    source, project = (EXAMPLE / name for name in ("control_room_lines.py", "pyproject.toml"))
    return install(site, source.stem, source.read_text(), **transports_of(project.read_text()))


@pytest.fixture
def chat(site, example):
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
