"""The real Copilot CLI, pinned in tests/clis, talking to the scripted Anthropic server."""

import json

from tests.support.clis import MODULES, use_cli
from tests.support.mock_anthropic import MockAnthropic


def use_copilot(site, rules, **settings):
    """Copilot CLI past its trust dialog, with the user's `settings`. Returns the model server."""
    use_cli(site, "copilot")
    model = site.cleanup.enter_context(MockAnthropic(rules))
    site.env |= {
        "COPILOT_OFFLINE": "true",
        "COPILOT_MODEL": "claude-sonnet-4.5",
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_BASE_URL": model.url,
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_PKG_CACHE_HOME": str(MODULES / ".cache" / "copilot"),  # It unpacks 235 MB there.
    }
    folder = site.home / ".copilot"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps({"trustedFolders": [str(site.project)]}))
    (folder / "settings.json").write_text(json.dumps(settings))
    return model
