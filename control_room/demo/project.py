"""Writes the small project that the demo's team works on, in a temporary folder."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

from control_room.base.paths import CONFIG_NAME, DEMO_MARK

FAULT = """\
    total = sum(price * (1 - discount) for price in prices)
    return round(total * (1 - discount), 2)
"""
FIX = """\
    total = sum(prices)
    return round(total * (1 - discount), 2)
"""
CART = f'''\
def checkout(prices, discount=0.0):
    """What the customer pays."""
{FAULT}'''
_TESTS = """\
import unittest

from cart import checkout


class Checkout(unittest.TestCase):
    def test_full_price(self):
        self.assertEqual(checkout([60, 40]), 100)

    def test_discount(self):
        self.assertEqual(checkout([60, 40], 0.1), 90)
"""
_TASK = "A 10% code takes 19% off at checkout. Get a fix ready to ship."


def create() -> Path:
    """Write the project, and return its agents.yaml."""
    outer = Path(tempfile.mkdtemp(prefix="control-room-demo-"))
    (outer / DEMO_MARK).touch()
    folder = outer / "shop"
    folder.mkdir()
    (folder / "cart.py").write_text(CART)
    (folder / "test_cart.py").write_text(_TESTS)
    command = [sys.executable, "-P", "-m", "control_room.demo.script"]
    agents: dict[str, dict[str, object]] = {
        name: {"cli": "scripted", "command": command} for name in ("Lead", "Builder", "Reviewer")
    }
    agents["Lead"]["task"] = _TASK
    (folder / CONFIG_NAME).write_text(
        json.dumps({"agents": agents, "record": True}, indent=2, ensure_ascii=False)
    )
    return folder / CONFIG_NAME
