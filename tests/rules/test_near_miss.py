from dataclasses import replace

import pytest

from control_room.rules.judge import Rules
from control_room.rules.near_miss import near_miss
from tests.rules.support import bash, call, no_links

ALLOW = ["Bash(npm test *)", "Bash(npm run lint *)", "Bash(make check)", "Edit(**)"]


def why(one, allow=ALLOW):
    verdict = Rules(allow, resolve=no_links).judge(one)
    return near_miss(one, allow, verdict, resolve=no_links)


@pytest.mark.parametrize(
    ("one", "expected"),
    [
        (
            bash("npm run build"),
            "Bash(npm run lint *) misses `npm run build`: it has `build` where",
        ),
        (bash("npm test > /var/log"), "a redirection has to be spelled out"),
        (bash("LD_PRELOAD=x npm test"), "a variable that is set before it"),
        (bash("npm test $FILE"), "does not cover `$FILE`"),
        (bash("make check all"), "its arguments differ"),
        (bash("bin/make check"), "it runs the program as `bin/make`"),
        (bash("npm test && docker ps"), "No rule allows `docker ps`"),
        (call("Write", file_path="/etc/hosts"), "Edit(**) does not reach outside"),
        (call("Write", file_path=".git/config"), "git's own files"),
    ],
)
def test_it_says_why_the_nearest_rule_missed(one, expected):
    assert expected in why(one)


def test_it_says_nothing_where_no_rule_is_near():
    assert why(bash("docker ps")) is None
    assert why(call("Read", file_path="a")) is None


def test_it_says_why_a_named_set_missed():
    allow = ["ReadOnly"]
    assert "ReadOnly covers `find`, but not with these arg" in why(bash("find -delete"), allow)
    assert "not with these paths" in why(bash("cat /opt/a/b"), allow)
    assert "ReadOnly does not reach outside" in why(call("Read", file_path="/opt/a/b"), allow)


def test_only_an_unsandboxed_rule_is_near_a_command_that_leaves_the_sandbox():
    leaving = replace(bash("npm run build"), sandbox="outside")
    assert why(leaving) is None
    assert why(leaving, [*ALLOW, "Unsandboxed(npm ci)"]).startswith("Unsandboxed(npm ci) misses")
