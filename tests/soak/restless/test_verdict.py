"""Each check passes on the evidence of a faultless run, and fails once that evidence is spoiled."""

import pytest

from tests.conformance.rows import ROWS
from tests.soak.restless import frames
from tests.soak.restless.records import Cut, Draft, Evidence, Exchange, Job
from tests.soak.restless.verdict import CHECKS, judge

TEXT = "Tests: failing\n\njob-1 plain\nend-1"
PROMPT = f"Relay message from operator [abcdefg]: {TEXT}"


def turn(time, prompt, earlier=(), **fields):
    fields = {"said": "result-1 said-1.", "tokens": 200} | fields
    return Exchange("Bob", time, time + 1, prompt=prompt, prompts=[*earlier, prompt], **fields)


@pytest.fixture
def run():
    """Bob answers one awaited job, and later the operator submits a draft."""
    job = Job(1, "plain", "operator", "Bob", TEXT, sent=10, awaited=True, answer="result-1 said-1.")
    return Evidence(
        jobs={1: job},
        drafts=[Draft("Bob", "draft-0 half", submitted=29)],
        approved={"made-1"},
        made={"made-1"},
        exchanges=[turn(11, PROMPT), turn(30, "draft-0 half", said="Noted.")],
        statuses={1: "answered"},
        tokens={"Bob": 400},
    )


def never_seen(run, status="delivered"):
    run.exchanges[0] = turn(11, "something else")
    run.statuses = {1: status} if status else {}


def seen_as(run, prompt):
    run.exchanges[0] = turn(11, prompt)


def seen_again(run, prompt, earlier=()):
    run.exchanges.append(turn(20, prompt, earlier, tokens=0))


def vetoed(run, status):
    run.jobs[1].kind = "veto"
    never_seen(run, status)


def glued(run):
    run.exchanges[1] = turn(30, "draft-0 halfRelay message from")


SPOILERS = [
    ("messages lost", never_seen),
    ("messages lost", lambda run: never_seen(run, None)),
    ("mail that never arrived", lambda run: never_seen(run, "queued")),
    ("mail that never arrived", lambda run: never_seen(run, "failed")),
    ("messages cut", lambda run: seen_as(run, PROMPT.replace("Tests: failing", ""))),
    ("messages cut", lambda run: seen_as(run, PROMPT.replace("end-1", ""))),
    ("messages cut", lambda run: seen_as(run, "You were working on this: job-1 plain…")),
    ("unmarked repeats", lambda run: seen_again(run, PROMPT)),
    ("unmarked repeats", lambda run: seen_as(run, f"{PROMPT}\n\n{PROMPT}")),
    ("messages reported wrongly", lambda run: run.statuses.update({1: "failed"})),
    ("messages reported wrongly", lambda run: vetoed(run, "delivered")),
    ("wrong answers", lambda run: setattr(run.jobs[1], "answer", "A helper has started")),
    ("wrong answers", lambda run: setattr(run.jobs[1], "answer", "result-12 said-4.")),
    ("wrong answers", lambda run: setattr(run.jobs[1], "answer", None)),
    ("drafts damaged", lambda run: setattr(run.drafts[0], "intact", False)),
    ("drafts damaged", lambda run: setattr(run.drafts[0], "submitted", None)),
    ("drafts damaged", lambda run: setattr(run.drafts[0], "submitted", 31)),
    ("drafts damaged", lambda run: setattr(run.drafts[0], "text", "draft-1 half")),
    ("drafts damaged", glued),
    ("commands that ran unapproved", lambda run: run.made.add("made-2")),
    ("tokens miscounted", lambda run: run.tokens.update(Bob=399)),
    ("tokens miscounted", lambda run: run.tokens.update(Bob=401)),
    ("instructions lost", lambda run: setattr(run.exchanges[1], "instructed", False)),
    ("stalls", lambda run: run.stalls.append("waited for Bob")),
    ("garbled screens", lambda run: run.garbled.append("no footer")),
    ("processes left", lambda run: run.processes.append("node outlived `down`")),
]


def test_a_faultless_run_passes(run):
    assert judge(run) == {}


@pytest.mark.parametrize(("check", "spoil"), SPOILERS)
def test_a_fault_fails_its_own_check_and_no_other(run, check, spoil):
    spoil(run)
    assert list(judge(run)) == [check]


def test_every_check_is_shown_to_fail():
    assert {check for check, _ in SPOILERS} == set(CHECKS)


def test_a_marked_repeat_a_reminder_and_a_failed_veto_are_no_faults(run):
    seen_again(run, f"[RETRY] {PROMPT}", [PROMPT])
    seen_again(run, f"Relay message from system [abcdefh]: You were on: {PROMPT[:-5]}", [PROMPT])
    assert judge(run) == {}
    del run.exchanges[-2:]
    vetoed(run, "failed")
    assert judge(run) == {}


def test_a_request_that_is_tried_again_after_an_error_is_no_repeat(run):
    run.exchanges.insert(0, turn(10, PROMPT, said="", tokens=0))
    assert judge(run) == {}


@pytest.mark.parametrize(("act", "faults"), [("escape", []), ("kill", ["messages lost"])])
def test_the_operator_may_take_a_prompt_back_but_a_kill_may_not_lose_it(run, act, faults):
    never_seen(run)
    run.cuts.append(Cut("Bob", act, 10.5, 10.6))
    assert list(judge(run)) == faults


def test_a_cut_after_later_mail_has_arrived_excuses_no_loss(run):
    later = Job(2, "plain", "operator", "Bob", "job-2 plain", sent=10.5)
    run.jobs[2], run.statuses[2] = later, "delivered"
    seen_as(run, "Relay message from operator [abcdefh]: job-2 plain")
    run.cuts.append(Cut("Bob", "escape", 20, 21))
    assert list(judge(run)) == ["messages lost"]


def test_a_cut_after_later_mail_has_arrived_excuses_no_early_answer(run):
    run.jobs[1].answer = run.exchanges[0].said = "A helper has started"
    run.jobs[2] = Job(2, "plain", "operator", "Bob", "job-2 plain", sent=15)
    run.statuses[2] = "delivered"
    seen_again(run, "Relay message from operator [abcdefh]: job-2 plain")
    run.cuts.append(Cut("Bob", "escape", 25, 26))
    assert list(judge(run)) == ["wrong answers"]


def test_a_cut_excuses_the_answer_and_cost_only_of_the_turn_that_it_may_have_ended(run):
    run.jobs[1].answer, run.tokens["Bob"] = None, 200
    run.cuts = [Cut("Bob", "restart", 20, 21), Cut("Ann", "restart", 11, 12)]
    assert list(judge(run)) == ["wrong answers", "tokens miscounted"]
    run.cuts.append(Cut("Bob", "restart", 11, 12))
    assert judge(run) == {}
    run.exchanges[0].quoted = True
    assert list(judge(run)) == ["tokens miscounted"]


def test_the_last_count_in_a_reply_is_what_is_paid():
    reply = 'data: {"input_tokens": 9, "output_tokens": 1}\n\ndata: {"output_tokens": 50}'
    assert ROWS["claude"].tokens_in({"path": "/v1/messages", "reply": reply}) == 59


SCREEN = [
    " shop   ○ Ann idle",
    "┏━ 1 Ann ┓╭ 2 Bob ─╮",
    "┃日本語  ┃│╭─╮     │",
    "┃> hi    ┃╰────────╯",
    "┃        ┃╭ Inbox ─╮",
    "┗━━━━━━━━┛╰────────╯",
    " d detach  ? help",
]


def test_a_pane_is_read_from_a_whole_screen():
    assert frames.pane("\n".join(SCREEN), 20, 7, "Ann") == "日本語\n> hi"
    assert frames.pane("\n".join(SCREEN), 20, 7, "Eve") is None


@pytest.mark.parametrize(
    ("row", "text"),
    [
        (0, "┃left over"),
        (1, "┏━ 1 Ann ┓╭ 2 Bob ──"),
        (2, "┃日本語  ┃│ spilled over"),
        (3, ""),
        (5, "┃        ┃╰────────╯"),
        (6, "┃left over"),
    ],
)
def test_a_broken_row_garbles_the_screen(row, text):
    lines = [*SCREEN[:row], text, *SCREEN[row + 1 :]]
    with pytest.raises(frames.Garbled):
        frames.boxes("\n".join(lines), 20, 7)
