"""The real agent CLIs, pinned in tests/clis, each talking to a scripted model server."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import shutil
import sqlite3
from pathlib import Path

import playwright
import pytest

from control_room.agents.gemini import extension
from tests.support.mock_anthropic import MockAnthropic
from tests.support.mock_gemini import MockGemini
from tests.support.mock_openai import MockOpenAI

MODULES = Path(__file__).parents[1] / "clis" / "node_modules"
_KEY = "dummy-key-for-offline-tests-00000000"
many_turns = pytest.mark.timeout(400)
"""A real CLI's start and a series of turns can outlast the usual limit on a busy machine."""


def missing(what):
    """A user may lack a program. CI may not."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed, and CI must run this test")
    pytest.skip(f"{what} is not installed")


def slow(*values, id=None):
    """A case of a test that `make check` leaves to `make conformance`."""
    return pytest.param(*values, id=id, marks=pytest.mark.conformance)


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


def use_quick_node(site):
    """The Node.js inside Playwright is newer than most, and can keep what it has compiled.

    Its optimising compiler costs more than it saves in a process that lives for seconds.
    """
    node, wrapper = Path(playwright.__file__).parent / "driver" / "node", site.top / "bin" / "node"
    if node.exists():
        cache, node = shlex.quote(str(MODULES / ".cache")), shlex.quote(str(node))
        wrapper.write_text(
            f'#!/bin/sh\nNODE_COMPILE_CACHE={cache} exec {node} --no-turbofan "$@"\n'
        )
        wrapper.chmod(0o755)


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


def use_codex(site, rules, config=""):
    """Codex past its first-run dialogs. Returns the model server."""
    use_cli(site, "codex")
    model = site.cleanup.enter_context(MockOpenAI(rules))
    site.env["MOCK_API_KEY"] = _KEY
    (site.home / ".codex").mkdir()
    (site.home / ".codex" / "config.toml").write_text(
        f"""{config}
        model = "gpt-6-sol"
        model_provider = "mock"
        check_for_update_on_startup = false
        analytics.enabled = false
        projects."{site.project}".trust_level = "trusted"
        [model_providers.mock]
        name = "mock"
        base_url = "{model.url}/v1"
        env_key = "MOCK_API_KEY"
        wire_api = "responses"
        """
    )
    return model


def use_gemini(site, rules, linked=True):
    """Gemini CLI past its first-run dialogs. Returns the model server."""
    use_cli(site, "gemini")
    use_quick_node(site)
    model = site.cleanup.enter_context(MockGemini(rules))
    site.env |= {
        "GEMINI_API_KEY": _KEY,
        "GOOGLE_GEMINI_BASE_URL": model.url,
        "GEMINI_CLI_NO_RELAUNCH": "true",  # It would load itself twice, to get a larger heap.
    }
    settings = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "model": {"name": "gemini-2.5-flash"},
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    }
    folder = site.home / ".gemini"
    folder.mkdir()
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "trustedFolders.json").write_text(json.dumps({str(site.project): "TRUST_FOLDER"}))
    if linked:
        # What `link` leaves behind, without the seconds that Gemini CLI takes to load.
        record = extension.record(site.env)
        record.parent.mkdir(parents=True)
        source = extension.write(site.top / "extension")
        record.write_text(json.dumps({"source": str(source), "type": "link"}))
    return model


def turns(site, agent):
    """The status and final text of each of an agent's turns."""
    [path] = site.home.glob(".local/state/control-room/rooms/*/room.db")
    with contextlib.closing(sqlite3.connect(path)) as database:
        query = "SELECT status, output FROM turns WHERE agent = ? ORDER BY seq"
        return database.execute(query, [agent]).fetchall()


def saw(model, text):
    """Whether any request to a model server held this text."""
    bodies = [request["body"] for request in list(model.requests)]
    return any(json.dumps(text)[1:-1] in json.dumps(body) for body in bodies)
