"""Names the jobs by which `--help` and the list of keys are grouped, the everyday ones first."""

from __future__ import annotations

from enum import StrEnum

MOST_UNDER_A_HEADING = 12


class Heading(StrEnum):
    START = "Start and stop"
    ANSWER = "See what needs you"
    DIRECT = "Direct the work"
    REVIEW = "Review, merge and undo"
    AGENTS = "Manage the agents"
    MOVE = "Move between panes"
    ARRANGE = "Arrange the screen"
    HISTORY = "Look back"
    SET_UP = "Set up and check"
    CONNECT = "Connect from elsewhere"
