"""The real Qwen Code, pinned in tests/clis, talking to the scripted Anthropic server."""

import json

from tests.support.clis import use_cli, use_quick_node
from tests.support.mock_anthropic import MockAnthropic


def use_qwen(site, rules, **settings):
    """Qwen Code, with `settings` added to the user's settings.json. Returns the model server."""
    use_cli(site, "qwen")
    use_quick_node(site)
    model = site.cleanup.enter_context(MockAnthropic(rules))
    site.env |= {
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_MODEL": "claude-sonnet-4-5",
        "QWEN_CODE_NO_RELAUNCH": "true",  # It would load itself twice, to get a larger heap.
    }
    offline = {
        "$version": 4,  # Without it Qwen Code rewrites the file.
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "anthropic"}},
        # These make requests of their own, which repeat a prompt and so would replay its script.
        "ui": {"enableFollowupSuggestions": False},
        "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
    }
    (site.home / ".qwen").mkdir()
    (site.home / ".qwen" / "settings.json").write_text(json.dumps(offline | settings))
    return model
