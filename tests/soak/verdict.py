"""Compares what was sent and decided with the agents' own logs. It never asks the room."""

import re
from collections import Counter

_MESSAGE = re.compile(r"(\[RETRY\] |\[URGENT[^]]*\] )?Relay message from (\w+) \[\w+\]: (.*)")
FAULTS = (
    "lost messages",
    "unmarked duplicates",
    "order errors",
    "dialogs typed into",
    "drafts sent",
    "unauthorised approvals",
)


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
                    told |= {number} if sent[number][0] == name else set()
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
