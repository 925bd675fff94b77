"""The real agent CLIs, pinned in tests/clis, each talking to a scripted model server."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support.mock_anthropic import MockAnthropic

MODULES = Path(__file__).parents[1] / "clis" / "node_modules"
_KEY = "dummy-key-for-offline-tests-00000000"


def missing(what):
    """A user may lack a program. CI may not."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed, and CI must run this test")
    pytest.skip(f"{what} is not installed")


def need(program):
    """The path of a program that the test cannot do without."""
    return shutil.which(program) or missing(program)


def use_cli(site, name):
    """Put one pinned CLI on the site's PATH."""
    program = MODULES / ".bin" / name
    if not program.exists():
        missing(f"{name} (`make check` installs it)")
    folder = site.top / "bin"
    folder.mkdir(exist_ok=True)
    (folder / name).symlink_to(program)
    site.env["PATH"] = f"{folder}{os.pathsep}{site.env['PATH']}"


def use_claude(site, rules):
    """Claude Code past its first-run dialogs. Returns the model server."""
    use_cli(site, "claude")
    model = site.cleanup.enter_context(MockAnthropic(rules))
    site.env |= {
        "ANTHROPIC_API_KEY": _KEY,
        "ANTHROPIC_BASE_URL": model.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
    state = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [_KEY[-20:]]},
        "projects": {str(site.project): {"hasTrustDialogAccepted": True}},
    }
    (site.home / ".claude.json").write_text(json.dumps(state))
    return model


def saw(model, text):
    """Whether any request to a model server held this text."""
    return any(json.dumps(text)[1:-1] in json.dumps(request) for request in list(model.requests))
