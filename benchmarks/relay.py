"""Measures the relay's speed and losses, beside @agent-relay/daemon in the same run.

It needs Node.js and the packages in tests/clis.
"""

from __future__ import annotations

import contextlib
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from tests.relay.support import Room, quick
from tests.support.clis import MODULES
from tests.support.site import Site, until

FILES = 60
TRIPS = 200
ROUNDS = 5
BURST = 5000

# Says when the first byte of each prompt reached it.
_AGENT = r"""
import os, time, tty
tty.setraw(0)
os.write(1, b"\x1b[?2004h")
while True:
    os.write(1, b"\r\n> \x1b]7501;state=idle\x07")
    data, first = os.read(0, 4096), time.time()
    while not data.endswith(b"\r"):
        data += os.read(0, 4096)
    os.write(1, b"\x1b]7501;state=working\x07")
    with open("first-bytes", "a") as log:
        print(first, file=log)
"""
_DAEMON = """
const { Daemon } = await import(`${process.env.PEERS}/@agent-relay/daemon/dist/index.js`);
const socketPath = process.argv[1];
await new Daemon({ socketPath, storageConfig: { type: 'memory' }, cloudSync: false }).start();
"""
_CLIENTS = """
const { RelayClient } = await import(`${process.env.PEERS}/@agent-relay/sdk/dist/client.js`);
const [socketPath, mode, count] = process.argv.slice(1);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const client = (agentName) => new RelayClient({ agentName, socketPath, quiet: true });
const [a, b] = ['A', 'B'].map(client);
await a.connect();
await b.connect();
if (mode === 'trips') {
  const times = [];
  b.onMessage = (from, payload) => b.sendMessage(from, payload.body);
  for (let n = 0; n < count; n++) {
    const start = performance.now();
    await new Promise((resolve) => { a.onMessage = resolve; a.sendMessage('B', `trip ${n}`); });
    times.push(performance.now() - start);
  }
  console.log(JSON.stringify(times));
} else {
  const got = new Set(), start = performance.now();
  let told = 0, last = start;
  b.onMessage = (from, payload) => { got.add(payload.body); last = performance.now(); };
  a.onMessage = () => { told++; last = performance.now(); };
  for (let n = 0; n < count; n++) a.sendMessage('B', `burst ${n}`);
  while (got.size + told < count && performance.now() - last < 15000) await pause(5);
  console.log(JSON.stringify({ delivered: got.size, told, seconds: (last - start) / 1000 }));
}
process.exit(0);
"""


def main() -> None:
    with _room({"Sender": quick(), "Clock": _python(_AGENT), "Reader": quick()}) as room:
        times = _file_to_first_byte(room)
        print(f"Closed outbox file to first byte in an idle agent ({FILES} files)")
        print(f"  control-room        {_spread(times)}")
        print("  relay-pty           not run; its source waits a fixed 50 ms")
        with _daemon(room.site) as reference:
            servers = {"control-room": room.socket, "@agent-relay/daemon": reference}
            _round_trips(room.site, servers)
            _bursts(room.site, servers)
        _file_burst(room)


def _file_to_first_byte(room: Room) -> list[float]:
    log, times = room.site.project / "first-bytes", []
    log.touch()
    for n in range(FILES):
        with (room.site.outbox("Sender") / "msg").open("w") as file:
            file.write(f"TO: Clock\n\nnumber {n}")
            closed = time.time()
        until(lambda n=n: log.read_text().count("\n") > n and not room.agent("Clock")["queued"])
        times.append((float(log.read_text().split()[n]) - closed) * 1000)
    return times


def _round_trips(site: Site, servers: dict[str, Path]) -> None:
    """Time round trips, with the servers taking turns so that both meet the same load.

    The first round warms them up.
    """
    times: dict[str, list[float]] = {name: [] for name in servers}
    for round in range(ROUNDS + 1):
        for name, socket in servers.items():
            measured = _clients(site, socket, "trips", TRIPS)
            times[name] += measured if round else []
        time.sleep(1)  # The daemon drops what a sender sends beyond 500 a second.
    print(f"SDK round trip, client to client and back ({ROUNDS} rounds of {TRIPS})")
    for name, measured in times.items():
        print(f"  {name:<20}{_spread(measured)}")


def _bursts(site: Site, servers: dict[str, Path]) -> None:
    for count in (900, BURST):  # The first is within the daemon's limit.
        print(f"SDK burst of {count:,} messages")
        for name, socket in servers.items():
            result = _clients(site, socket, "burst", count)
            print(f"  {name:<20}{_account(count, **result)}")
        time.sleep(2)


def _file_burst(room: Room) -> None:
    start = time.monotonic()
    for n in range(BURST):
        room.write("Sender", f"TO: Reader\n\nfile {n}.")
    until(lambda: f"file {BURST - 1}." in room.heard("Reader"), 600)
    seconds = time.monotonic() - start
    got = [int(n) for n in re.findall(r"file (\d+)\.", room.heard("Reader"))]
    told = len(room.messages(from_="Sender", status="failed"))
    print(f"Burst of {BURST:,} outbox files to one generic agent")
    print(f"  control-room        {_account(BURST, len(set(got)), told, seconds)}")
    order = "in order" if got == sorted(set(got)) else "NOT in order"
    print(f"  {'':<20}{order}, in {len(room.site.heard('Reader'))} prompts")


def _spread(times: list[float]) -> str:
    slow = statistics.quantiles(times, n=20)[-1]
    return f"median {statistics.median(times):.3f} ms, 95th percentile {slow:.3f} ms"


def _account(sent: int, delivered: int, told: int, seconds: float) -> str:
    return (
        f"{delivered:,} delivered at {delivered / (seconds or 1):,.0f} a second, "
        f"{told:,} refused with a notice, {sent - delivered - told:,} lost in silence"
    )


def _python(source: str) -> dict[str, object]:
    return {"cli": "generic", "command": [sys.executable, "-c", source]}


def _node(source: str, *args: object) -> list[str]:
    return ["node", "--input-type=module", "-e", source, *map(str, args)]


def _clients(site: Site, socket: Path, mode: str, count: int):
    argv = _node(_CLIENTS, socket, mode, count)
    return json.loads(subprocess.check_output(argv, env=site.env, cwd=site.project, timeout=120))


@contextlib.contextmanager
def _room(agents: dict[str, object]) -> Iterator[Room]:
    site = Site()
    site.env |= {"PEERS": str(MODULES), "AGENT_RELAY_TELEMETRY_DISABLED": "1"}
    try:
        room = Room(site)
        room.up(agents)
        site.wait_state("Clock", "idle")
        yield room
    finally:
        site.close()


@contextlib.contextmanager
def _daemon(site: Site) -> Iterator[Path]:
    folder = site.top / "reference"
    (folder / ".agent-relay").mkdir(parents=True)
    socket = folder / ".agent-relay" / "relay.sock"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(_node(_DAEMON, socket), env=site.env, cwd=folder, **quiet) as daemon:
        try:
            until(socket.exists)
            yield socket
        finally:
            daemon.kill()


if __name__ == "__main__":
    main()
