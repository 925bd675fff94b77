"""Text that is not UTF-8 is read as Windows-1252, and that is said."""

import pytest

from control_room.base.text import encoding_doubt
from tests.support.site import bot


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_raises_no_doubt(encoding):
    assert encoding_doubt("Café".encode(encoding)) is None


def test_every_way_in_names_the_byte_that_is_not_utf_8(site):
    site.write({"Bob": bot("--osc")})
    file = site.project / "agents.yaml"
    file.write_bytes(b"# one\n# Caf\xe9\n" + file.read_bytes())
    assert "0xE9 on line 2" in site.run("check").stderr
    site.run("up", "-d")
    assert "0xE9 on line 2" in site.warnings()
    assert "0xE9 on line 1" in site.run("send", "Bob", b"Caf\xe9").stderr
    (site.outbox("Bob") / "m").write_bytes(b"TO: operator\n\nCaf\xe9")
    site.wait_message(from_="Bob", body="Café")
    assert "0xE9 on line 3" in site.wait_message(from_="system", to="Bob")["body"]
