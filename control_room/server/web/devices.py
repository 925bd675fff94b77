"""Names a browser for the operator, in fixed words and never in words that it sent."""

from __future__ import annotations

# In order, since each browser also claims to be those after it.
_BROWSERS = {"Edg": "Edge", "Firefox": "Firefox", "FxiOS": "Firefox", "Chrome": "Chrome",
             "CriOS": "Chrome", "Safari": "Safari"}  # fmt: skip
_SYSTEMS = ("iPhone", "iPad", "Android", "Windows", "Mac", "Linux")


def device(user_agent: str) -> str:
    browser = next((name for mark, name in _BROWSERS.items() if mark in user_agent), "A browser")
    return next((f"{browser} on {system}" for system in _SYSTEMS if system in user_agent), browser)
