"""Holds the named sets of rules, as data. A set's name can stand wherever a rule can."""

from control_room.rules.sets.definition import RuleSet
from control_room.rules.sets.git import LOCAL_CHANGES
from control_room.rules.sets.read_only import READ_ONLY
from control_room.rules.sets.risks import DESTRUCTIVE, SECRETS
from control_room.rules.sets.toolchains import TOOLCHAINS

SETS: dict[str, RuleSet] = {
    each.name: each for each in (READ_ONLY, LOCAL_CHANGES, SECRETS, DESTRUCTIVE, *TOOLCHAINS)
}
