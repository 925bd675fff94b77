"""A whole merge, as a room with no check makes it."""

from control_room.git import after_merge, merging


def merge(project, tree, **how):
    plan = merging.plan_merge(project, tree)._replace(**how)
    merging.merge(plan)
    return after_merge.finish(plan, tree)
