"""Chooses the variables that a headless run inherits: few, since outsiders can write to it.

Its own CLI's login, key and provider settings pass, but not those of other CLIs.
"""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase

from control_room.agents.headless.run import run_class
from control_room.vendors import CLIS

_COMMON = (
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*", "XDG_*",
    "DBUS_SESSION_BUS_ADDRESS",  # A login may be in the keyring.
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
    "http_proxy", "https_proxy", "all_proxy", "no_proxy",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "DO_NOT_TRACK", "PYTHONPATH",
    "CONTROL_ROOM_CONFIG", "CONTROL_ROOM_SOCKET", "CONTROL_ROOM_STATE", "RELAY_SOCKET",
)  # fmt: skip


def allowed(cli: str, env: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that a headless run of this CLI inherits. This may read a file."""
    patterns = [*_COMMON, *CLIS[cli].headless_env, *run_class(cli).provider_variables(env)]
    return {
        name: value
        for name, value in env.items()
        if any(fnmatchcase(name, pattern) for pattern in patterns)
    }
