"""The terminal, the web page and Telegram all show the whole of a request."""

import itertools
import json

import pytest

from control_room.cards.questions import questions
from control_room.model import Request
from control_room.server.web.cards import card_json
from control_room.transports.telegram import cards as telegram
from control_room.ui import card
from control_room.ui.lines import plain
from control_room.ui.panels.answering import request_answers
from control_room.vendors import TOOLS


def in_terminal(request):
    return "\n".join(map(plain, card.body_with_disk(request, 1000)))


def on_page(request):
    sent = card_json(request)
    rows = ["".join(text for text, _ in row) for row in sent.get("warnings", []) + sent["rows"]]
    return "\n".join([json.dumps(sent.get("document")), *rows])


def on_telegram(request):
    return telegram.card(request.id, request).text


every_surface = pytest.mark.parametrize("draw", [in_terminal, on_page, on_telegram])


def request(tool, input, cwd="", **more):
    return Request(id="r", agent="Ann", tool=tool, input=input, created=0, cwd=str(cwd), **more)


def inputs(spec, word):
    """Yield a well-formed input for a tool, and then malformed ones. Every text is unique."""

    def extra():
        return {word(): word(), word(): [{word(): [word(), {word(): f"{word()}\n{word()}"}]}]}

    def option():
        return {"label": word(), "description": word(), "preview": f"{word()}\n{word()}"} | extra()

    def question(text):
        return {"question": text, "header": word(), "options": [option(), option()]} | extra()

    keys = [key for key in (spec.editable, spec.path, spec.old) if key]
    repeated = word()
    yield extra() | {
        **{key: word() for key in keys},
        "questions": [question(word()), question(repeated), question(repeated)],
        "edits": [{"old_string": word(), "new_string": word()} | extra(), {"old_string": word()}],
    }
    yield {key: [word(), extra()] for key in (*keys, "questions", "edits")}
    odd_option = {"label": extra(), "description": [word()], "preview": extra()}
    odd = {"question": extra(), "header": [word()], "multiSelect": word(), "options": [odd_option]}
    yield {"questions": [odd, {"question": word(), "options": [word(), option()]}]}


@every_surface
def test_every_value_at_any_depth_is_shown(draw, tmp_path):
    numbers = itertools.count()
    words = []

    def word():
        words.append(f"w{next(numbers)}w")
        return words[-1]

    for tool in [*TOOLS, "mcp__shop__order"]:
        for input in inputs(TOOLS.get(tool, TOOLS["Task"]), word):
            shown = draw(request(tool, input, tmp_path, why=word()))
            assert [missing for missing in words if missing not in shown] == [], (tool, input)
            words.clear()


@every_surface
def test_numbers_and_flags_are_shown(draw):
    asked = {"question": "Which?", "multiSelect": True, "options": [{"label": 41, "rank": 4.5}]}
    shown = draw(request("AskUserQuestion", {"questions": [asked], "urgent": False, "by": None}))
    for part in ("pick any number", "41", "rank: 4.5", "urgent: false", "by: null"):
        assert part in shown


@every_surface
@pytest.mark.parametrize("path", ["first", "folder/real", "folder/../away/real", "folder/new"])
def test_links_are_followed_to_their_end(draw, path, tmp_path):
    project, away = tmp_path.resolve() / "project", tmp_path.resolve() / "away"
    project.mkdir()
    away.mkdir()
    (away / "real").write_text("old\n")
    (project / "folder").symlink_to(away)
    (project / "second").symlink_to("folder/real")
    (project / "first").symlink_to("second")
    real = away / ("new" if path.endswith("new") else "real")
    calls = {
        "Write": {"file_path": path, "content": "new\n"},
        "replace": {"file_path": str(project / path), "old_string": "a", "new_string": "b"},
        "Read": {"file_path": path},
        "apply_patch": {"command": f"*** Update File: plain\n*** Delete File: {path}"},
    }
    for tool, input in calls.items():
        shown = draw(request(tool, input, project))
        assert f"⚠ {path} leads through a link to {real}\n" in shown
        assert shown.count("leads through") == 1


@every_surface
@pytest.mark.parametrize("path", ["loop", "a\0b", "a" * 5000])
def test_a_path_that_cannot_be_followed_still_gets_a_card(draw, path, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    shown = draw(request("Write", {"file_path": path, "content": "new"}, tmp_path))
    assert "What this replaces cannot be read" in shown and "+ new" in shown


def test_a_files_old_content_never_goes_to_telegram(tmp_path):
    (tmp_path / "a").write_text("secret\n")
    write = request("Write", {"file_path": "a", "content": "new\n"}, tmp_path)
    assert "- secret" in in_terminal(write) and "- secret" in on_page(write)
    assert "secret" not in on_telegram(write)


@pytest.mark.parametrize(
    ("several", "own_words", "answer"),
    [(False, "", "B"), (False, "C", "C"), (True, "", "B"), (True, "C", "B, C")],
)
def test_own_words_replace_a_single_pick_and_join_several(several, own_words, answer):
    options = [{"label": "A"}, {"label": "B"}]
    asked = {"question": "Which?", "multiSelect": several, "options": options}
    [question] = questions(request("AskUserQuestion", {"questions": [asked]}))
    assert question.answer({1}, own_words) == answer


@pytest.mark.parametrize("by_hand", [False, True])
def test_always_is_shown_only_if_a_rule_can_be_offered(by_hand):
    asked = request("Bash", {"command": "ls"}, by_hand=by_hand)
    (buttons,) = telegram.card("r", asked).buttons
    assert ("Always…" in dict(buttons)) is not by_hand
    assert ("always" in request_answers(asked).values()) is not by_hand
    assert card_json(asked)["by_hand"] is by_hand
