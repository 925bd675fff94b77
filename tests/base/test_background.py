"""Endless loops come back after a bug, and slow programs do not delay rules."""

import asyncio
import threading

from control_room.base import workers
from control_room.base.background import Tasks


def test_a_supervised_loop_warns_and_runs_again():
    async def scenario():
        warnings, runs, running = {}, [], asyncio.Event()

        async def loop():
            runs.append(True)
            if len(runs) == 1:
                raise KeyError("oops")
            running.set()
            await asyncio.Event().wait()

        tasks = Tasks()
        tasks.supervise("Delivery to Bob", loop, warnings.__setitem__)
        await running.wait()
        assert "Delivery to Bob hit a bug (KeyError('oops'))" in warnings["Delivery to Bob"]
        await tasks.close()
        assert warnings["Delivery to Bob"] is None

    asyncio.run(scenario())


def test_rules_are_judged_while_every_thread_for_programs_waits():
    async def scenario():
        done = threading.Event()
        waiting = [asyncio.create_task(workers.PROGRAMS.run(done.wait)) for _ in range(64)]
        waiting += [asyncio.create_task(asyncio.to_thread(done.wait)) for _ in range(64)]
        await asyncio.sleep(0)
        try:
            assert await asyncio.wait_for(workers.RULES.run(str.upper, "allow"), 30) == "ALLOW"
        finally:
            done.set()
            await asyncio.gather(*waiting)

    asyncio.run(scenario())
