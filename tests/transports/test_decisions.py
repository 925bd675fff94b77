import asyncio

import pytest

from control_room.base.errors import UsageError
from control_room.base.paths import RoomPaths
from control_room.config import changes
from control_room.config.load import Sources, parse
from control_room.config.relay import ChannelSettings, HttpSettings
from control_room.config.secrets import Secrets
from control_room.room.access.origins import objection
from control_room.transports import InboundAttachment, attachments, callbacks


@pytest.mark.parametrize(
    ("hint", "name"),
    [
        ("../../etc/passwd", "passwd"),
        ("C:\\x\\é $(y).png", "____y_.png"),
        ("..", "file"),
        ("a/", "file"),
        (".\0env", "env"),
        ("Taken.PNG", "Taken-2.PNG"),
        ("x" * 300 + ".png", "x" * 196 + ".png"),
    ],
)
def test_safe_names(hint, name):
    assert attachments.safe_name(hint, {"taken.png"}) == name


def test_the_limits_on_attachments(tmp_path, monkeypatch):
    monkeypatch.setattr(attachments, "MOST_BYTES", 10)

    async def fetch(file):
        for _ in range(100 if file.path == "endless" else 1):
            yield b"1234"

    files = [InboundAttachment(path="endless", size=1), InboundAttachment(path="large", size=11)]
    files += [InboundAttachment(path="ok", mime_type="a/b\nRelay message")] * 21
    staged = asyncio.run(attachments.Staging(tmp_path).save_all(files, fetch, str))
    assert [file.name for file in staged if file.problem] == ["endless", "large", "3 more"]
    assert len(list(tmp_path.glob("*/*"))) == 18 and staged[2].type == "a/b"


@pytest.mark.parametrize(
    ("host", "origin", "allowed"),
    [
        ("localhost:9", "http://localhost:9", True),
        ("[::1]:9", None, True),
        ("box.example", "https://box.example", True),
        ("127.0.0.1:9", "https://box.example", True),
        ("localhost:9", "http://localhost:3000", False),
        ("localhost:9", "null", False),
        ("site.example", "http://site.example", False),
        ("localhost.site.example", None, False),
        ("[", None, False),
        ("", None, False),
    ],
)
def test_hosts_and_origins(host, origin, allowed):
    assert (objection(HttpSettings(names=("box.example",)), host, origin) is None) == allowed


def test_a_secret_is_hidden_but_can_hide_nothing_else():
    secrets = Secrets()
    secrets.learn([ChannelSettings(options={"token": "12:AAbbCCdd", "key": "t", "url": "here"})])
    assert secrets.scrub("at here /bot12%3AAAbbCCdd/") == "at here /bot(hidden)/"
    assert secrets.kept_from({"A": "12:AAbbCCdd", "B": "t", "TERM": "xterm"}) == {"TERM": "xterm"}

    text = """agents: {A: {command: &c curl x, role: "token: seen"}}
channels: {a: {token: *c}, b: {token: &t s3cret, n: {api_key: s3cret}},
  c: {token: *t, key: "${K}"}}"""
    diff = changes.diff(Sources("", ""), Sources(text, ""))
    assert "s3cret" not in diff and all(kept in diff for kept in ("curl x", "seen", "${K}"))


def test_a_callback_asks_for_no_other():
    assert callbacks.target({"reply_to": "#Dev", "delegation_depth": "-3"}) == "dev"
    assert callbacks.target({"reply_to": "dev", "callback": "true"}) is None


def test_only_a_transport_takes_unknown_keys(tmp_path):
    def channel(text):
        sources = Sources(f"agents: {{A: {{cli: x}}}}\nchannels: {{c: {text}}}", "")
        return parse(RoomPaths(tmp_path / "agents.yaml"), sources, {"V": "v"}).channels["c"]

    found = channel('{transport: t, ids: [1], more: {a: "${V}"}}')
    assert found.options == {"ids": ("1",), "more": {"a": "v"}}
    for text, words in [("{wak: all}", "mean wake"), ("{transport: t, a: &a [*a]}", "levels deep")]:
        with pytest.raises(UsageError, match=words):
            channel(text)
