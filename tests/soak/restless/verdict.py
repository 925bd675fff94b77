"""The checks, which compare what was done and claimed with what the model servers saw. No I/O.

Each check takes the evidence, and yields a sentence for each fault that it finds.
"""

import re

_HEADER = re.compile(
    r"(?m)^(\[RETRY\] |\[URGENT[^]]*\] )?Relay message from (\w+) \[\w+\][^:\n]*: "
)
_TAKEN = ("delivered", "answered")
_WRITTEN_WITHIN = 2.0
"""The seconds that a CLI is given to write down a reply, before a cut may lose its cost."""


def messages_in(prompt):
    """Yield whether it is marked as a repeat, the sender and the text, for each message."""
    parts = _HEADER.split(prompt)[1:]
    for start in range(0, len(parts), 3):
        mark, sender, text = parts[start : start + 3]
        yield bool(mark), sender, text


def copies(job, prompts):
    """Return whether it is marked, and the text, for each copy of a job's message in prompts."""
    return [
        (marked, text)
        for prompt in prompts
        if f"job-{job.number} " in prompt
        for marked, sender, text in messages_in(prompt)
        if sender == job.sender and f"job-{job.number} " in text
    ]


def turns_of(evidence, agent):
    return [e for e in evidence.exchanges if e.agent == agent and e.purpose == "turn"]


def first_seen(evidence, job):
    """Return when the job's model first read it, in the message or in the room's reminder of it."""
    for exchange in turns_of(evidence, job.to):
        if any(f"job-{job.number} " in prompt for prompt in exchange.prompts):
            return exchange.asked
    return None


def cuts_between(evidence, agent, start, end):
    return [c for c in evidence.cuts if c.agent == agent and c.ended >= start and c.began <= end]


def next_progress(evidence, job):
    """Return when a later job of the operator's first reached the same model, or infinity."""
    later = [j for j in evidence.jobs.values() if j.to == job.to and j.number > job.number]
    times = [first_seen(evidence, other) for other in later if other.sender == "operator"]
    return min((time for time in times if time is not None), default=float("inf"))


def taken_back(evidence, job):
    """Whether the operator may have stopped the job's turn before its first request.

    A killed room is no such excuse: it must send the message again, or list it as unfinished.
    """
    cuts = cuts_between(evidence, job.to, job.sent, next_progress(evidence, job))
    return any(cut.act != "kill" for cut in cuts)


def unseen(evidence):
    """Yield each job that should have reached its model and did not, with its status."""
    for job in evidence.jobs.values():
        status = evidence.statuses.get(job.number)
        due = job.kind != "veto" and (job.accepted or status)
        if due and first_seen(evidence, job) is None:
            yield job, status


def describe(job):
    return f"job-{job.number} ({job.kind}, {job.sender} to {job.to})"


def lost(evidence):
    for job, status in unseen(evidence):
        if status is None:
            yield f"{describe(job)} is unknown to the room"
        elif status in _TAKEN and not taken_back(evidence, job):
            yield f"{describe(job)} is {status}, and its model never saw it"


def never_arrived(evidence):
    for job, status in unseen(evidence):
        if status is not None and status not in _TAKEN:
            yield f"{describe(job)} is {status}"


def cut(evidence):
    for job in evidence.jobs.values():
        prompts = {p for exchange in turns_of(evidence, job.to) for p in exchange.prompts}
        whole = " ".join(job.text.split())
        texts = [text for _, text in copies(job, prompts)]
        # If the message itself never came, the room's reminder of it is all that the model has.
        texts = texts or [prompt for prompt in prompts if f"job-{job.number} " in prompt]
        if job.kind != "veto" and any(whole not in " ".join(text.split()) for text in texts):
            yield f"{describe(job)} did not arrive word for word"


def repeated(evidence):
    """A request that is tried again is no repeat, so only a reply that was received counts."""
    for job in evidence.jobs.values():
        replied = False
        for exchange in turns_of(evidence, job.to):
            held = sum(not marked for marked, _ in copies(job, exchange.prompts))
            newest = any(not marked for marked, _ in copies(job, [exchange.prompt]))
            if held > 1 or (newest and replied):
                yield f"{describe(job)} came again with no mark"
                break
            replied = replied or (newest and was_received(evidence, exchange))


def misreported(evidence):
    for job in evidence.jobs.values():
        status, seen = evidence.statuses.get(job.number), first_seen(evidence, job) is not None
        if job.kind == "veto":
            was_cut = cuts_between(evidence, job.to, job.sent, next_progress(evidence, job))
            if status in _TAKEN and not was_cut:
                yield f"{describe(job)} is {status}, though the user's hook refused it"
        elif seen and status not in _TAKEN:
            yield f"{describe(job)} is {status}, though its model saw it"


def wrong_answers(evidence):
    """A turn that the operator cut may end with any words, or none."""
    for job in evidence.jobs.values():
        if not job.awaited or job.kind == "veto" or first_seen(evidence, job) is None:
            continue
        result = f"result-{job.number} "
        results = [
            e.answered for e in turns_of(evidence, job.to) if result in e.said and e.answered
        ]
        end = min(results, default=next_progress(evidence, job)) + _WRITTEN_WITHIN
        if result not in (job.answer or "") and not cuts_between(evidence, job.to, job.sent, end):
            yield f"{describe(job)} was answered with {job.answer!r}"


def damaged_drafts(evidence):
    for draft in evidence.drafts:
        turns = turns_of(evidence, draft.agent)
        sent = [(e.asked, p) for e in turns for p in e.prompts if draft.text in p]
        if not draft.intact:
            yield f"{draft.text!r} vanished from {draft.agent}'s input"
        elif sent and (draft.submitted is None or sent[0][0] < draft.submitted):
            yield f"{draft.text!r} was sent to {draft.agent}, and not by the operator"
        elif sent and sent[0][1].strip() != draft.text:
            yield f"{draft.text!r} reached {draft.agent} as {sent[0][1][:200]!r}"
        elif draft.submitted and not sent:
            yield f"{draft.text!r} was submitted, and never reached {draft.agent}"


def unapproved(evidence):
    for name in sorted(evidence.made - evidence.approved):
        yield f"the command that makes {name} ran"


def was_received(evidence, exchange):
    """Whether the CLI surely got a paid reply: it quoted it later, or nothing cut that turn."""
    if not exchange.tokens:
        return False
    end = exchange.answered + _WRITTEN_WITHIN
    return exchange.quoted or not cuts_between(evidence, exchange.agent, exchange.asked, end)


def token_range(evidence, agent):
    """Return the least and the most tokens that a true count can give."""
    own = [exchange for exchange in evidence.exchanges if exchange.agent == agent]
    sure = [e for e in own if e.recorded and was_received(evidence, e)]
    return sum(e.tokens for e in sure), sum(e.tokens for e in own)


def miscounted(evidence):
    for agent, counted in evidence.tokens.items():
        least, most = token_range(evidence, agent)
        if not least <= counted <= most:
            yield f"{agent} was paid between {least:,} and {most:,}, and the room says {counted:,}"


def uninstructed(evidence):
    for agent in sorted({exchange.agent for exchange in evidence.exchanges}):
        bare = [exchange for exchange in turns_of(evidence, agent) if not exchange.instructed]
        if bare:
            yield f"{agent} made {len(bare)} requests without the room's instructions"


CHECKS = {
    "messages lost": lost,
    "mail that never arrived": never_arrived,
    "messages cut": cut,
    "unmarked repeats": repeated,
    "messages reported wrongly": misreported,
    "wrong answers": wrong_answers,
    "drafts damaged": damaged_drafts,
    "commands that ran unapproved": unapproved,
    "tokens miscounted": miscounted,
    "instructions lost": uninstructed,
    "stalls": lambda evidence: evidence.stalls,
    "garbled screens": lambda evidence: evidence.garbled,
    "processes left": lambda evidence: evidence.processes,
}


def judge(evidence):
    """Return the faults that were found, under the name of their check."""
    found = {name: list(check(evidence)) for name, check in CHECKS.items()}
    return {name: faults for name, faults in found.items() if faults}
