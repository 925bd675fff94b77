"""A program that prints what it is told to, and records every byte that it is sent.

It appends its input to NAME.in, and copies whatever is written to the pipe NAME.out to its screen.
"""

import os
import select
import tty

name = os.environ["AGENT_RELAY_NAME"]
tty.setraw(0)
record = os.open(f"{name}.in", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
if not os.access(f"{name}.out", os.F_OK):
    os.mkfifo(f"{name}.out")
orders = os.open(f"{name}.out", os.O_RDWR)
while True:
    for source in select.select([0, orders], [], [])[0]:
        data = os.read(source, 1 << 16)
        while data:
            data = data[os.write(1 if source else record, data) :]
