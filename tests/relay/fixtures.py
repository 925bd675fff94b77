import contextlib
import shlex

import pytest

from tests.relay.support import Room, quick
from tests.support.site import until


@pytest.fixture
def room(site):
    yield (room := Room(site))
    if room.address():  # This is quicker than the site's own `down`.
        with contextlib.suppress(OSError):
            room.call("down")
            until(lambda: not room.address())


@pytest.fixture
def cli(site):
    """A bot as one program, which is all that a spawn can name."""
    path = site.project / "worker"
    path.write_text(f"#!/bin/sh\nexec {shlex.join(quick()['command'])}\n")
    path.chmod(0o755)
    return path
