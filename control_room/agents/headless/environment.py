"""Which variables a headless run inherits. People outside can write to it, so it gets few.

Its own CLI's login, key and provider settings pass, but not those of the other two.
"""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

_COMMON = (
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*", "XDG_*",
    "DBUS_SESSION_BUS_ADDRESS",  # A login may be in the keyring.
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
    "http_proxy", "https_proxy", "all_proxy", "no_proxy",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "DO_NOT_TRACK", "PYTHONPATH",
    "CONTROL_ROOM_CONFIG", "CONTROL_ROOM_SOCKET", "CONTROL_ROOM_STATE", "RELAY_SOCKET",
)  # fmt: skip
_OWN = {
    "claude": ("ANTHROPIC_*", "CLAUDE_*", "DISABLE_*"),
    "codex": ("OPENAI_*", "CODEX_*"),
    "gemini": ("GEMINI_*", "GOOGLE_*"),
}
_CLAUDE_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_*",),
    "CLAUDE_CODE_USE_VERTEX": ("GOOGLE_*", "CLOUD_ML_REGION", "VERTEX_REGION_*"),
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_*",),
}


def allowed(cli: str, env: Mapping[str, str]) -> dict[str, str]:
    """For Codex this reads a file."""
    patterns = [*_COMMON, *_OWN.get(cli, ())]
    if cli == "claude":
        patterns += [p for switch, more in _CLAUDE_CLOUDS.items() if env.get(switch) for p in more]
    named = _provider_variables(env) if cli == "codex" else []
    return {
        name: value
        for name, value in env.items()
        if name in named or any(fnmatchcase(name, pattern) for pattern in patterns)
    }


def _provider_variables(env: Mapping[str, str]) -> list[str]:
    """The key of a custom provider is in whichever variable Codex's settings name."""
    home = env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex")
    try:
        settings = tomllib.loads(Path(home, "config.toml").read_text())
        return [
            name
            for provider in settings.get("model_providers", {}).values()
            for name in (provider.get("env_key"), *provider.get("env_http_headers", {}).values())
        ]
    except (OSError, ValueError, AttributeError):
        return []  # Codex will say what is wrong with its own file.
