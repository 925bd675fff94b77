import pytest

from tests.server.web.browser import chromium


@pytest.fixture(scope="package")
def browser():
    """Playwright runs an event loop of its own, which must be gone before other tests start one."""
    with chromium() as launched:
        yield launched
