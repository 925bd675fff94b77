import shlex

import pytest

from tests.relay.support import Room, quick


@pytest.fixture
def room(site):
    return Room(site)


@pytest.fixture
def cli(site):
    """A bot as one program, which is all that a spawn can name."""
    path = site.project / "worker"
    path.write_text(f"#!/bin/sh\nexec {shlex.join(quick()['command'])}\n")
    path.chmod(0o755)
    return path
