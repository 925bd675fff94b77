import pytest
from hypothesis import HealthCheck, settings

from tests.support.site import Site

pytest_plugins = ["tests.relay.fixtures", "tests.support.linking", "tests.transports.fixtures"]

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def site():
    """No test may leave a process behind, or an exception in the room's log."""
    site = Site()
    site.expects_traceback = False
    yield site
    log, left = site.close()
    assert not left, f"these outlived their room: {left}"
    assert site.expects_traceback or "Traceback" not in log, log


def pytest_collection_modifyitems(items):
    """Tests that run a room go first, so that the quick ones fill the gaps at the end."""
    items.sort(key=lambda item: ("site" not in item.fixturenames, item.path.parent.name != "web"))


@pytest.fixture
def anyio_backend():
    """Tests marked `anyio` run on asyncio, as the room does."""
    return "asyncio"
