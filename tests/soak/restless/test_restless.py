import pytest

from tests.soak.restless.acts import ACTS
from tests.soak.restless.run import history, report, soak
from tests.soak.restless.verdict import judge
from tests.support.clis import slow


@pytest.mark.timeout(900)  # A busy machine needs minutes. A run that stalls ends itself.
@pytest.mark.parametrize(
    ("clis", "acts"),
    [
        pytest.param(["claude"], ["escape", "draft", "answer", "kill"], id="short"),
        slow(["claude", "codex", "gemini"], list(ACTS), id="every act"),
    ],
)
def test_the_soak_with_real_clis_finds_no_fault(site, clis, acts):
    desk = soak(site, clis=clis, only=acts, steps=max(len(acts), 5), patience=90)  # Each job too.
    evidence = desk.evidence
    faults = judge(evidence)
    assert not faults, "\n".join([report(desk, faults), *evidence.stalls, *history(desk)])
    assert {"turn", "subagent"} <= {exchange.purpose for exchange in evidence.exchanges}
    assert all(evidence.tokens[name] for name in desk.names)
