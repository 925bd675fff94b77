from tests.soak import linked
from tests.soak.run import soak
from tests.soak.verdict import FAULTS, LINKED_FAULTS, judge, judge_linked


def test_a_short_soak_finds_no_fault(site):
    faults, counts, _ = soak(site, agents=6, messages=300, requests=40, kills=2, outages=2)
    assert not +faults
    assert all(counts[kind] for kind in ("allow", "deny", "dialog"))


def test_a_short_soak_of_linked_rooms_finds_no_fault(site, machine):
    sites = {"shop": site, "gpu": machine("gpu"), "lab": machine("lab")}
    sizes = {"messages": 120, "requests": 20, "tasks": 4, "cuts": 2, "kills": 1}
    faults, counts = linked.soak(sites, agents=2, **sizes)
    assert not +faults
    assert counts["arrived"] > 100 and counts["allow"] + counts["deny"]


def test_the_verdict_on_linked_rooms_sees_each_kind_of_fault():
    texts = ("note-1", "Task #5 job-1", "Task #6 job-1")
    log = [["prompt", f"Relay message from A@shop [abcdefg]: {text}"] for text in texts]
    jobs, results = {1: "B", 2: "B"}, {1: "did job-1", 2: "did job-2"}
    sent, statuses = {1: ("A@shop", "B")}, {1: "failed"}
    faults, _ = judge_linked(sent, set(), {"B": log}, statuses, {"r": 2}, jobs, results)
    assert +faults == dict.fromkeys(LINKED_FAULTS, 1)


def test_the_verdict_sees_each_kind_of_fault():
    def got(*numbers):
        return ["prompt", "\n\n".join(f"Relay message from A [abcdefg]: note-{n}" for n in numbers)]

    log = [got(2, 1), got(2), ["prompt", "DRAFT"], ["typed into dialog", "\r"], ["allow", 7]]
    faults, _ = judge(dict.fromkeys((1, 2, 3), ("A", "B")), set(), {"B": log})
    assert faults == dict.fromkeys(FAULTS, 1)
