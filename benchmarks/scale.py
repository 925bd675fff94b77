"""Measures how cost grows. The peer is Control Room itself, earlier or smaller."""

from benchmarks.hosts import BUSY, FLOOD, OURS, QUIET, report, running


def panes():
    memory, echo = {}, {}
    for count in (4, 16, 64):
        with running(OURS, [QUIET] * (count - 1)) as host:
            memory[count], echo[count] = host.megabytes(), host.echo_ms(60)
    for count in (16, 64):
        report(f"Memory, {count} panes", memory[count], "MB", ("4 panes", memory[4], count // 4))
        report(f"Key to screen, {count} panes", echo[count], "ms", ("4 panes", echo[4], 2))
    used = {}
    for layout in ("grid", "single"):
        with running(OURS, [BUSY] * 3, layout=layout) as host:
            used[layout] = host.cpu_during(lambda: host.screen.idle(4))
    report("CPU, 3 hidden panes repainting", used["single"], "%", ("shown", used["grid"], 0.5))


def endless():
    with running(OURS, [FLOOD] * 3) as host:
        host.screen.idle(5)
        early = host.megabytes()
        host.screen.idle(25)
        report("Memory after 30 s of flood", host.megabytes(), "MB", ("after 5 s", early, 1.05))


def attaches():
    with running(OURS, [QUIET] * 3) as host:
        screen, memory = host.screen, {}
        for count in range(1, 111):
            screen.command("d")
            screen.exit_status()
            screen.close()
            screen = host.site.open()
            screen.until("READY")
            if count in (10, 110):
                memory[count] = host.megabytes()
        report("Memory after 100 more attaches", memory[110], "MB", ("after 10", memory[10], 1.05))
