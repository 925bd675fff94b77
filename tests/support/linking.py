"""More rooms beside a test's `site`, and a real sshd on loopback to reach them through."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support.clis import missing, need
from tests.support.site import Site, until


class Sshd:
    """Logs the user in with the home and PATH of `far`. Its keys and config are in that site."""

    def __init__(self, far, name="box"):
        self.name = name
        self.folder = far.top / "sshd"
        self.folder.mkdir()
        program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin") or missing("sshd")
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # Without it, root's sshd does not start.
        for key in ("host", "user"):
            keygen = [need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key]
            subprocess.run(keygen, check=True)
        self.known_hosts = self.folder / "known_hosts"
        self.known_hosts.write_text(f"{name} {(self.folder / 'host.pub').read_text()}")
        self.authorized_keys = self.folder / "authorized_keys"
        shutil.copy(self.folder / "user.pub", self.authorized_keys)
        until(lambda: self._listen(program, far.env))
        far.cleanup.callback(self.close)

    def _listen(self, program, env):
        """Start on a free port, and return whether it was still free."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        variables = " ".join(f'"{key}={value}"' for key, value in env.items() if key != "TERM")
        (self.folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\n"
            f"HostKey {self.folder}/host\n"
            f"AuthorizedKeysFile {self.authorized_keys}\n"
            "PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\nMaxStartups 100\n"
            f"PasswordAuthentication no\nKbdInteractiveAuthentication no\nSetEnv {variables}\n"
        )
        self.log = self.folder / "log"
        self.log.write_text("")
        argv = [program, "-D", "-f", self.folder / "sshd_config", "-E", self.log]
        self.process = subprocess.Popen(argv, stdin=subprocess.DEVNULL)
        until(lambda: "listening on" in self.log.read_text() or self.process.poll() is not None)
        return self.process.poll() is None

    def introduce_to(self, near):
        """Make `ssh NAME` reach this server from a site. Call it before that site's room starts."""
        config, wrapper = near.top / "ssh_config", near.top / "ssh-bin" / "ssh"
        with config.open("a") as file:
            file.write(
                f"Host {self.name}\nHostName 127.0.0.1\nPort {self.port}\n"
                f"User {getpass.getuser()}\nIdentityFile {self.folder}/user\nIdentitiesOnly yes\n"
                f"HostKeyAlias {self.name}\nUserKnownHostsFile {self.known_hosts}\n"
                "GlobalKnownHostsFile /dev/null\n"
            )
        if not wrapper.exists():  # ssh finds its config by the user's account, not by HOME.
            wrapper.parent.mkdir()
            wrapper.write_text(f'#!/bin/sh\nexec {need("ssh")} -F {config} "$@"\n')
            wrapper.chmod(0o700)
            near.env["PATH"] = f"{wrapper.parent}{os.pathsep}{near.env['PATH']}"

    def sessions(self):
        """The server's processes that carry a connection. Suspend them for a silent link."""
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if child.name().startswith("sshd"):
                    found.append(child)
        return found

    def cut(self):
        """End every connection. The server goes on listening."""
        for session in self.sessions():
            with contextlib.suppress(psutil.Error):
                session.kill()

    def close(self):
        if self.process.poll() is None:
            self.cut()
            self.process.kill()
            self.process.wait()


def over_ssh(near, far, name="box"):
    """Serve `far` through ssh as `far.sshd`, and return its entry for the `rooms:` of `near`."""
    far.sshd = Sshd(far, name)
    far.sshd.introduce_to(near)
    return {"ssh": name, "dir": str(far.project)}


def beside(near, name):
    """A second project of the same user. Link it with `{"dir": "../NAME"}`."""
    other = object.__new__(Site)
    vars(other).update(vars(near), project=near.top / name)
    other.project.mkdir()
    return other


def cuttable(near, far):
    """An entry of `rooms:` for a site on this machine, whose link `cut` keeps down."""
    return {"dir": str(far.project), "command": f"test ! -e {near.top}/cut && control-room"}


@contextlib.contextmanager
def cut(near, name):
    """Keep the `cuttable` link of that name down during the block."""
    (near.top / "cut").touch()
    for carrier in near.running("serve-link"):
        carrier.kill()
    wait_link(near, name, "down")
    yield
    (near.top / "cut").unlink()
    near.call("reconnect", room=name)
    wait_link(near, name)


def link_of(site, name):
    return next((room for room in site.call("status")["rooms"] if room["name"] == name), None)


def wait_link(site, name, state="up", reason=""):
    def reached():
        link = link_of(site, name)
        return link and link["state"] == state and reason in link["reason"] and link

    return site.until(reached, timeout=60)


def worktree_of(site):
    """Wait until a room's one agent runs in its worktree, and return that folder."""
    site.until(lambda: site.call("status")["agents"][0]["state"] == "idle")
    return Path(site.call("worktrees")[0]["path"])


@pytest.fixture
def machine(site):
    """Call it with a project's name for a site with a home of its own, as on another machine."""
    others = []

    def make(name):
        others.append(Site(name))
        return others[-1]

    yield make
    site.stop_rooms()  # Else it would start the others again.
    for other in others:
        other.stop_rooms()
    for log, left in [other.close() for other in others]:
        assert not left, f"these outlived their room: {left}"
        assert "Traceback" not in log, log
