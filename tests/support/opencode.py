"""The real OpenCode, pinned in tests/clis, talking to the scripted Anthropic server."""

import json

from tests.support.clis import use_cli
from tests.support.mock_anthropic import MockAnthropic

_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")


def skip_plugin_install(folder):
    """Make a settings folder look as if OpenCode had installed its plugin package there.

    It waits for that install before it loads any plugin, which takes over a minute offline.
    """
    (folder / "node_modules").mkdir(parents=True, exist_ok=True)
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    (folder / "package-lock.json").write_text(json.dumps(lock))


def use_opencode(site, rules, **settings):
    """OpenCode, with `settings` added to the user's opencode.json. Returns the model server."""
    use_cli(site, "opencode")
    model = site.cleanup.enter_context(MockAnthropic(rules))
    site.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in _OFF}
    folder = site.home / ".config" / "opencode"
    skip_plugin_install(folder)
    provider = {"options": {"baseURL": f"{model.url}/v1", "apiKey": "dummy"}}
    offline = {
        "$schema": "https://opencode.ai/config.json",  # Without it OpenCode rewrites the file.
        "model": "anthropic/claude-sonnet-4-5",
        "provider": {"anthropic": provider},
        "enabled_providers": ["anthropic"],
        "share": "disabled",
        "snapshot": False,
    }
    (folder / "opencode.json").write_text(json.dumps(offline | settings))
    return model
