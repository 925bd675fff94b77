"""Passes a CLI's hook event to the room. It runs on every tool call, so it imports little.

`hook.py` sends its standard input to the room and prints the answer. If anything goes wrong it
prints nothing, which leaves the decision to the CLI's own dialog.
`hook.py guard` is for the hook that runs before a tool, where silence would let the call through:
without an answer it exits 2, which every CLI takes for a denial.
`hook.py listen` prints a line for each message that the room hands to Claude Code's plugin.
"""

import _socket
import posix
import sys

# A CLI runs the tool when its hook times out, after a week. So the guard gives up first.
_PATIENCE = 6 * 24 * 3600
_REFUSAL = "Control Room could not check this call against its rules, so it was not run: {}\n"


def connect(request: bytes) -> _socket.socket:
    room = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    room.connect(posix.environ[b"CONTROL_ROOM_SOCKET"])
    room.sendall(request)
    return room


def listen() -> None:
    room = connect(b'{"op":"listen"}\n')
    while lines := room.recv(1 << 16):
        sys.stdout.buffer.write(lines)
        sys.stdout.buffer.flush()


def forward() -> None:
    event = sys.stdin.buffer.read().replace(b"\n", b" ")
    room = connect(b'{"op":"hook","event":' + event + b"}\n")
    room.settimeout(_PATIENCE)
    answer = bytearray()
    while not answer.endswith(b"\n"):
        if not (piece := room.recv(1 << 16)):
            raise ConnectionError("the room went away")
        answer += piece
    if answer.startswith(b'{"error"'):
        raise ConnectionError(answer.decode(errors="replace").strip())
    sys.stdout.buffer.write(answer)
    sys.stdout.buffer.flush()
    posix._exit(0)  # The CLI is waiting, and the interpreter's own exit takes milliseconds.


def main() -> None:
    try:
        listen() if sys.argv[1:] == ["listen"] else forward()
    except (OSError, KeyError) as error:
        if sys.argv[1:] == ["guard"]:
            sys.stderr.write(_REFUSAL.format(error))
            sys.exit(2)


if __name__ == "__main__":
    main()
