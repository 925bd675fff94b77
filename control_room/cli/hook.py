"""What an agent CLI's hooks run. It starts on every tool call, so it imports next to nothing.

`hook.py` sends its standard input to the room and prints the answer. If anything goes wrong it
prints nothing, which leaves the decision to the CLI's own dialog.
`hook.py listen` prints a line for each message that the room hands to Claude Code's plugin.
"""

import _socket
import posix
import sys


def main() -> None:
    if sys.argv[1:] == ["listen"]:
        request = b'{"op":"listen"}\n'
    else:
        event = sys.stdin.buffer.read().replace(b"\n", b" ")
        request = b'{"op":"hook","event":' + event + b"}\n"
    room = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        room.connect(posix.environ[b"CONTROL_ROOM_SOCKET"])
        room.sendall(request)
        while answer := room.recv(1 << 16):
            sys.stdout.buffer.write(answer)
            sys.stdout.buffer.flush()
    except (OSError, KeyError):
        pass


if __name__ == "__main__":
    main()
