"""Each agent's ten ports."""

import socket
from concurrent.futures import ThreadPoolExecutor

from control_room.agents.ports import choose, reserve


def room(tmp_path, name):
    folder = tmp_path / "rooms" / name
    folder.mkdir(parents=True)
    return folder / "ports.json"


def test_rooms_that_start_at_once_share_no_port_and_keep_their_own(tmp_path):
    # With 120 of 1,000 places filled, some first choices coincide.
    wishes = [(file, f"a{n}") for file in map(room, [tmp_path] * 3, "xyz") for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        firsts = list(pool.map(lambda wish: reserve(*wish), wishes))
    assert len({port for first in firsts for port in range(first, first + 10)}) == 1200
    assert [reserve(*wish) for wish in wishes] == firsts


def test_ports_in_use_are_passed_over_but_an_agents_own_server_moves_nothing(tmp_path):
    file = room(tmp_path, "x")
    first = reserve(file, "dev")
    with socket.create_server(("127.0.0.1", first + 7)):
        assert reserve(file, "dev") == first
        file.write_text("damaged")
        assert reserve(file, "dev") != first
    assert choose("seed", range(65536), lambda port: True) is None
