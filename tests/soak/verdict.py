"""Compares what was sent and decided with the agents' own logs, and never trusts the room."""

import re
from collections import Counter

_MESSAGE = re.compile(r"(\[RETRY\] |\[URGENT[^]]*\] )?Relay message from ([\w@]+) \[\w+\]: (.*)")
FAULTS = (
    "lost messages",
    "unmarked duplicates",
    "order errors",
    "dialogs typed into",
    "drafts sent",
    "unauthorised approvals",
)
LINKED_FAULTS = ("untrue statuses", "requests decided twice", "tasks given twice", "tasks lost")


def judge(sent, approved, logs):
    """`sent` maps a message's number to its sender and recipient. Gives faults, and counts."""
    faults, counts = Counter(dict.fromkeys(FAULTS, 0)), Counter()
    arrived, told = set(), set()
    for name, events in logs.items():
        latest = Counter()
        for kind, value in events:
            counts[kind] += 1
            faults["dialogs typed into"] += kind == "typed into dialog"
            faults["unauthorised approvals"] += kind == "allow" and value not in approved
            if kind != "prompt":
                continue
            counts["empty prompts"] += not value.strip()
            faults["drafts sent"] += "DRAFT" in value
            for mark, sender, body in _MESSAGE.findall(value):
                if not (found := re.search(r"note-(\d+)", body)):
                    continue
                number = int(found[1])
                if sender == "system":
                    told |= {number} if sent[number][0].partition("@")[0] == name else set()
                elif number in arrived:
                    faults["unmarked duplicates"] += not mark
                    counts["marked repeats"] += bool(mark)
                elif sent[number] == (sender, name):
                    arrived.add(number)
                    faults["order errors"] += number < latest[sender]
                    latest[sender] = max(latest[sender], number)
    faults["lost messages"] = len(sent.keys() - arrived - told)
    counts["arrived"], counts["failed, and the sender told"] = len(arrived), len(told - arrived)
    return faults, counts


def judge_linked(sent, approved, logs, statuses, answers, jobs, results):
    """Judge linked rooms, and compare what the senders' rooms claim with the agents' logs.

    `statuses` has each message's status in its sender's room, and `answers` how many answers each
    request took. `jobs` maps a task's number to its owner, and `results` to its result.
    """
    faults, counts = judge(sent, approved, logs)
    read, given = set(), Counter()
    for name, events in logs.items():
        prompts = "\n".join(value for kind, value in events if kind == "prompt")
        for mark, sender, body in _MESSAGE.findall(prompts):
            if sender != "system" and (note := re.match(r"note-(\d+)", body)):
                read.add(int(note[1]))
            elif job := re.fullmatch(r"Task #\d+ job-(\d+)", body):
                given[int(job[1]), name, bool(mark)] += 1
    faults["untrue statuses"] = sum(
        statuses.get(number) != ("delivered" if number in read else "failed") for number in sent
    )
    faults["requests decided twice"] = sum(taken > 1 for taken in answers.values())
    faults["tasks given twice"] = sum(given[job, owner, False] > 1 for job, owner in jobs.items())
    faults["tasks lost"] = sum(
        results.get(job) != f"did job-{job}"
        or not given[job, owner, False] + given[job, owner, True]
        for job, owner in jobs.items()
    )
    counts["tasks"] = len(jobs)
    return faults, counts
