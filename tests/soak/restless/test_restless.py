import pytest

from tests.soak.restless.acts import ACTS
from tests.soak.restless.run import history, report, soak
from tests.soak.restless.verdict import judge


@pytest.mark.timeout(900)  # A busy machine needs minutes. A run that stalls ends itself.
def test_each_act_once_with_the_real_clis_finds_no_fault(site):
    desk = soak(site, steps=len(ACTS), patience=90)
    evidence = desk.evidence
    faults = judge(evidence)
    assert not faults, "\n".join([report(desk, faults), *evidence.stalls, *history(desk)])
    assert {"turn", "subagent"} <= {exchange.purpose for exchange in evidence.exchanges}
    assert all(evidence.tokens[name] for name in desk.names)
