import pytest

from tests.relay.support import Room


@pytest.fixture
def room(site):
    return Room(site)
