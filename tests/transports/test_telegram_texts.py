"""What Telegram is shown, and how what people write is read. No room is needed."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from control_room.model import Request
from control_room.transports import ChannelConfigError, pairing
from control_room.transports.telegram import cards, options, texts
from control_room.transports.telegram.deciding import read_verdict
from control_room.transports.telegram.questions import Form


def request(tool, **input):
    return Request(id="abc2345", agent="Bot", tool=tool, input=input, created=0, cwd="/p")


@given(st.text("a \n😀é", max_size=200), st.integers(2, 40))
def test_pieces_fit_and_lose_only_white_space(text, most):
    pieces = texts.split(text, most)
    assert all(piece.strip() and texts.units(piece) <= most for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())


@pytest.mark.parametrize("length", [1, 1700, 1750, 1800, 9000])
def test_a_card_is_whole_or_comes_with_a_file(length):
    command = "😀" * length + "; rm x"
    page, file = cards.fitted(cards.card("k", request("Bash", command=command)), "k.txt")
    assert command in (file.decode() if file else page.text)
    assert ("only the start" in page.text) == bool(file)
    assert texts.units(cards.closed(page, "😀" * 900).text) <= texts.LONGEST


def test_no_field_is_left_out_or_can_pass_for_another(tmp_path):
    bash = request("Bash", command="ls\ntimeout: 1\ud800", sandbox=False, **{"$ ls\n": "a\u200b"})
    assert cards.card("k", bash).exact.split("\n") == [
        "$ ls",
        "  timeout: 1⟨U+D800⟩",
        "sandbox: false",
        '"$ ls\\n": a⟨U+200B⟩',
    ]
    edits = [{"old_string": "a\nb", "new_string": "c", "replace_all": True}]
    assert cards.card("k", request("MultiEdit", file_path="f", edits=edits)).exact == (
        "file_path: f\nEdit 1 of 1\n- a\n- b\n+ c\nreplace_all: true"
    )
    (tmp_path / "real").write_text("secret")
    (link := tmp_path / "link").symlink_to("real")
    write = request("Write", file_path=str(link), content="new")
    page = cards.card("k", write)
    assert f"leads through a link to {tmp_path.resolve()}/real" in page.exact
    assert page.exact.endswith("Replaces all 6 bytes of the file.\n+ new")


def test_one_choice_answers_a_single_question():
    asked = [{"question": "Which?", "options": [{"label": "A"}, {"label": "B"}]}]
    form = Form.of(request("AskUserQuestion", questions=asked))
    form.pick("0.7")
    assert not form.complete
    form.pick("0.1")
    assert form.complete and form.answered_input()["answers"] == {"Which?": "B"}
    assert Form.of(request("AskUserQuestion", questions="what")) is None


@pytest.mark.parametrize(
    ("text", "about", "verdict"),
    [
        (" Y ABC2345 ", None, (True, "abc2345", "")),
        ("no abc2345, use\nmake", None, (False, "abc2345", "use\nmake")),
        ("yes abc2345 but only if", None, None),
        ("nothing abc2345", None, None),
        ("no, use make", "abc2345", (False, "abc2345", "use make")),
        ("yes if it is safe", "abc2345", None),
    ],
)
def test_verdicts(text, about, verdict):
    assert read_verdict(text, about) == verdict


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"token": ""}, "BotFather"),
        ({"token": "1:a b"}, "no token has"),
        ({"allow_from": ["@ann"]}, "numeric ids"),
        ({"allow_from": "-100500"}, "numeric ids"),
        ({"api_url": "localhost"}, "an origin"),
        ({"delay": "30"}, "Give a unit"),
    ],
)
def test_bad_settings(given, advice):
    with pytest.raises(ChannelConfigError, match=advice):
        options.read({"token": "1:a"} | given)


def test_codes_are_few_and_lapse(monkeypatch):
    class Memory(dict):
        async def get(self, key, default=None):
            return super().get(key, default)

        async def set(self, key, value):
            self[key] = value

    async def knock():
        door = pairing.Pairing("phone", Memory(), lambda text: None)
        await door.open(())
        codes = [await door.code_for(str(id), "x") for id in (1, 2, 3, 4, 5, 6, 1)]
        assert len(set(codes[:5])) == 5 and codes[5:] == [None, codes[0]]
        monkeypatch.setattr(pairing, "CODE_LASTS", -1)
        assert await door.accept(codes[0]) == door.people() == []

    asyncio.run(knock())
