from tests.soak.run import soak
from tests.soak.verdict import FAULTS, judge


def test_a_short_soak_finds_no_fault(site):
    faults, counts, _ = soak(site, agents=6, messages=300, requests=40, kills=2, outages=2)
    assert not +faults
    assert all(counts[kind] for kind in ("allow", "deny", "dialog"))


def test_the_verdict_sees_each_kind_of_fault():
    def got(*numbers):
        return ["prompt", "\n\n".join(f"Relay message from A [abcdefg]: note-{n}" for n in numbers)]

    log = [got(2, 1), got(2), ["prompt", "DRAFT"], ["typed into dialog", "\r"], ["allow", 7]]
    faults, _ = judge(dict.fromkeys((1, 2, 3), ("A", "B")), set(), {"B": log})
    assert faults == dict.fromkeys(FAULTS, 1)
