"""Each of our parsers, with what must hold for any input, and the stuff that input is made of.

A reader returns whether the input was accepted. Whatever it raises is a fault.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from control_room.base.errors import RoomError, UsageError
from control_room.base.paths import RoomPaths
from control_room.base.text import clean
from control_room.config import keys, load
from control_room.config.secrets import masked
from control_room.config.settings import Settings
from control_room.relay import continuity, inline
from control_room.relay.claims import MAX_FILE
from control_room.relay.commands import Continuity
from control_room.relay.format import Unreadable, parse
from control_room.rules import shell, suggest, syntax
from control_room.rules.judge import Rules
from control_room.server.agent_relay import frames, inject, translate
from control_room.server.agent_relay.identity import Identity
from control_room.terminal import encode
from control_room.terminal.emulator import Emulator
from control_room.terminal.input import Decoder, Key, Mouse, Paste
from tests.relay.support import message
from tests.rules.support import bash, call, commit, no_links, patch

TOP = Path(__file__).parents[2]
ROOM = RoomPaths(TOP / "agents.yaml")
RULES = Rules(
    ["Bash(ok *)", "Bash(git * a * b)", "Read(**/a/**/*b*)", "WebFetch(https://a/*b*)"],
    deny=["Bash(bad *)", "Bash(* -rf * x)", "Read(**/.env)", "Edit(**/a/**/b)"],
    resolve=no_links,
)
PLAIN_PANE, MODERN_PANE = Emulator(80, 24, 0), Emulator(80, 24, 0)
MODERN_PANE.feed(b"\x1b[>31u\x1b[?1003;1006;2004h")


class Reader(NamedTuple):
    read: Callable[[str], bool]
    largest: int
    """The most characters that it is given at once."""
    samples: list[str]
    """Good input, to be damaged."""
    pieces: list[str]


def harmless(*texts):
    """Each can be stored, and drives no terminal."""
    for text in texts:
        assert not isinstance(text, str) or clean(text) == text


def config(text):
    masked(text)
    try:
        settings = load.parse(ROOM, load.Sources(text, ""), {"V": "value"})
    except UsageError as refusal:
        assert re.match(rf"{re.escape(str(ROOM.config))}:[1-9]\d*: ", str(refusal))
        harmless(str(refusal))
        return False
    # This is how they reach `control-room rules`.
    sent = msgspec.json.encode(settings)
    assert msgspec.json.encode(msgspec.json.decode(sent, type=Settings)) == sent
    return True


def key_name(text):
    if keys.problems({"zoom": text}):
        return False
    keymap = keys.Keymap({"zoom": text})
    for key in keymap.keys("zoom"):
        assert keys.label(key) and keymap.action("prefix", key) == "zoom"
    return True


def terminal(text):
    data, decoder = text.encode("latin-1", "ignore"), Decoder()
    found = [e for at in range(0, len(data), 4096) for e in decoder.feed(data[at : at + 4096])]
    for event in dict.fromkeys(found + decoder.give_up()):
        if isinstance(event, Key):
            assert event.spelling
            encode.key(PLAIN_PANE, event), encode.key(MODERN_PANE, event)
        elif isinstance(event, Mouse):
            encode.mouse(MODERN_PANE, event)
        elif isinstance(event, Paste):
            assert encode.paste(MODERN_PANE, event.data).count(b"\x1b") == 2
    assert [key.spelling for key in decoder.feed(b"\x1c")] == ["ctrl+\\"]
    return bool(found)


def rule(text):
    try:
        tidied = syntax.tidy(text)
    except ValueError:
        return False
    assert syntax.tidy(tidied) == tidied
    rules = Rules([tidied], deny=[tidied], resolve=no_links)
    for made in (bash("a b"), call("Read", file_path="a/b"), call("WebFetch", url="http://a/b")):
        assert rules.judge(made).decision != "allow"
    return True


def judged(made):
    verdict = RULES.judge(made)
    assert "\n" not in verdict.why
    harmless(verdict.why)
    return bool(suggest.offers(made, resolve=no_links))


def tool_call(text):
    """The first word says where the rest goes."""
    place, _, value = text.partition(" ")
    tool, _, key = place.partition(".")
    return judged(call(tool, **{key: value}) if key else call(text))


def outbox(text):
    try:
        command = parse(text.encode(errors="surrogatepass"))
    except Unreadable as refusal:
        harmless(str(refusal))
        return False
    harmless(*msgspec.structs.astuple(command))
    if isinstance(command, Continuity):
        continuity.render(continuity.saved(continuity.Notes(), command.content))
    return True


def inline_forms(text):
    reader = inline.Reader()
    shown = reader.shown(text)
    assert len(reader.said(text)) == len(shown)
    assert reader.shown(text) == reader.concluded(text) == []
    reader.typed(text[: 32 << 10])  # A longer message is given as a file.
    reader.said(f"Relay message from {text[: 32 << 10]}")
    return bool(shown)


def frame(text):
    data = text.encode(errors="surrogatepass")
    with suppress(ValueError):
        inject.read_line(data)
        return True
    stream = bytearray(len(data).to_bytes(4) + data + b"next")
    with suppress(RoomError):
        envelope, _ = frames.take(stream)
        assert stream == b"next"
        if envelope.type == "CHANNEL_MESSAGE":
            draft = translate.from_channel_message(envelope, Identity("Al"), False)
        else:
            draft, _ = translate.from_send(envelope, Identity("Al"), False)
        translate.request_id(draft)
        passed_on = message(body=draft.body, meta=draft.meta, deadline=draft.wait)
        assert json.loads(translate.deliver_frame(passed_on, 1, "s", offline=True)[4:])
        return True
    return False


_ODD = ["\0", "\x1b", "\xa0", "\u2028", "\ud83d", "é", "ß", "İ", "²", "٣", "🙂"]
_JSON = [
    *'{}[]":,\\ 19e-.\n', '"a":', '{"a":', '"to":', "\\ud83d", "\\u0000", "NaN", "null", "true",
    "[]", "{}", "1e999", "9" * 20, *_ODD,
]  # fmt: skip
_SHELL = [
    *" \n;|&'\"\\`(){}[]#$=,*<>-a/~!?", "..", "$(", "${x:-", "$((", "$'", "<<E\n", "\nE\n", "ok ",
    "bad ", "eval ", "sudo ", "cd a;", "cat a ", "-x ", "if ", "[[ ", "case ", "{a,b}", "a=",
    "xargs ", "$[", "${x", "env ", "sh -c ", *_ODD,
]  # fmt: skip
_SETTINGS = """\
agents:
  No: &a {cli: x, ready: '^> $', env: {K: "${V}"}, channels: ["#dev", ops], cwd: docs}
  B: {<<: *a, budget: {dollars: 2.5}, permissions: {deny: Read(**/.env)}}
channels:
  a:
    transport: x
    token: secret
    more: [1, {b: c}]
relay: {review: No -> *, await_timeout: 5m, max_hops: 3}
worktrees: {copy: .env}
profiles:
  p: {dialogs: {match: Sure, approve: y, deny: n}}
keys: {zoom: "f, ctrl+f"}
"""

READERS = {
    "outbox": Reader(
        outbox,
        MAX_FILE,
        ["TO: Bob\nTHREAD: t\nAWAIT: 30s\n\nWell?", "```\n**To:** Bob\nFrom: Al\n\nhi\n```",
         "KIND: spawn\nNAME: Kid\nCLI: x\nWORKTREE: yes\n\ngo", "KIND: release\nNAME: Kid",
         '{"kind": "message", "to": "Bob", "await": 30000, "body": "a\\!", "x": [1.5e10, {}]}',
         "KIND: continuity\nACTION: save\n\nTask: a\nFiles: `a.py`:3-5, b\n## Next\n- c"],
        [*_JSON, *"*a`#\r", "A: b\n", "TO: Bob\n", "THREAD: t\n", "\x1b[", "\x1b]", "```", ":1"],
    ),
    "inline": Reader(
        inline_forms,
        1 << 20,
        ["⏺ ->relay:Bob [thread:t] [await:5m] hi\n", "So ->relay:#dev <<<\none\n>>> `x`",
         '->relay:spawn Kid claude "fix it"\n->relay:release Kid', "->continuity:save <<<a>>>"],
        [*" \n`a\"'[]<>", "->relay:a", "->relay:", "->continuity:a", "<<<", ">>>", "```",
         "[thread:", "[await]", "\n->relay:a b", *_ODD],
    ),
    "frames": Reader(
        frame,
        frames.MAX_FRAME,
        ['{"type":"SEND","id":1,"to":"B","topic":"t","payload":{"body":"a","data":{"n":1,'
         '"_correlationId":"c","attachments":[{"filePath":"f"}]}},"payload_meta":{"importance":80,'
         '"sync":{"blocking":true,"correlationId":"c","timeoutMs":50}}}',
         '{"type":"CHANNEL_MESSAGE","payload":{"channel":"#a","body":"b","mentions":["c"]}}',
         '{"type":"inject","id":"a","from":"Al","body":"hi","priority":1}'],
        _JSON,
    ),
    "terminal": Reader(
        terminal,
        1 << 17,
        ["a\r\x1b[1;5C\x1bOA\x1bb\xd0\xb6", "\x1b[1089::99;5u\x1b[47:63;2u\x1b[27;2;13~",
         "\x1b[<16;3;4M\x1b[O\x1b[6;20;10t", "\x1b[200~a\r\x1b[201~", "\x1b]4;3;rgb:f/0/0\x07"],
        [*"\x1b[]O;:0123456789 uM~a<?\xc3\xf0\x80\x07", "\x1b[200~", "\x1b[201~", "\x1b]1;"],
    ),
    "key names": Reader(
        key_name,
        load.MAX_BYTES,
        ["f", "ctrl+\\, shift+f1", "Alt+Shift+B", "ctrl++", "none"],
        [*"+, aAf1\\", "ctrl+", "shift+", "alt+", "space", "comma", *_ODD],
    ),
    "rules": Reader(
        rule,
        syntax.MAX_LENGTH,
        ["Bash(A=1 git commit:* > log)", "Bash(a 'b c' \\* $x)", "Read(~/a/**/*.py)", "Edit(../a/)",
         "WebFetch(domain:*.a.org)", "WebFetch(http://a:80/*)", "Spawn(W*)", "mcp__a__b"],
        [*_SHELL, "**", "_", ":*", ".", "\t"],
    ),
    "shell lines": Reader(
        lambda line: judged(bash(line)),
        shell.MAX_LENGTH,
        ["ok a && git x a y b | ok 2>&1", commit("Fix it"), "cd a; cat <<E > b\n$x\nE",
         "sudo -u a env -S 'ok' timeout 5 bash -c 'ok $(ok)'", "find . -exec sed -i s {} +",
         "for a in b; do ok `ok`; done", "uv run pytest a{b,c} $'\\x41' | xargs -I{} cp {} a"],
        _SHELL,
    ),
    "tool calls": Reader(
        tool_call,
        1 << 20,
        ["mcp_a_b", "Read.file_path ~/a/../b", "Grep.glob a/**/*.{b,c}", "Edit.file_path a/b",
         "WebFetch.url https://u@a:443/b?c#d", "web_fetch.prompt Read http://a/b", "Spawn.name Kid",
         f"apply_patch.input {patch('Add File: a', 'Move to: b')}"],
        [*"/.*{},(~_ab@:%?\\ \n", "..", "**", "__", "http://a/", "*** Add File: a\n", *_ODD],
    ),
    "config": Reader(
        config,
        load.MAX_BYTES,
        [ROOM.config.read_text(), _SETTINGS],
        [*" \n\t:-#,[]{}()'\"!|>?*a19/\\~\x85", ": ", "- ", "&a ", "*a", "<<: ", "#a", "${V}", "${",
         "->", "---\n", "\n    ", "a: ", "\\0", "\\ud83d", "nan", *_ODD],
    ),
}  # fmt: skip
