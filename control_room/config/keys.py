"""The keys that can be rebound."""

from __future__ import annotations


def problems(keys: dict[str, str]) -> dict[str, str]:
    """What is wrong with a `keys:` section: an explanation for each faulty id."""
    return {name: "unknown key id. Accepted: prefix." for name in keys if name != "prefix"}
