"""What the restless operator does. Each act takes the desk and an agent's name."""

import contextlib
import time

import psutil

from tests.conformance.rows import ROWS
from tests.soak.restless import frames
from tests.soak.restless.desk import MADE, WAITING, Stall
from tests.soak.restless.records import Draft

_WORKING_SIZES = ((200, 50), (160, 48), (140, 44))
_SMALL_SIZES = ((100, 30), (80, 24), (60, 16))


def come_to_rest(desk, name):
    """Decide requests until an agent is idle with an empty input, and has no mail to come."""

    def at_rest():
        agent = desk.site.agent(name)
        mail = [m for m in desk.site.messages(to=name) if m["status"] in WAITING]
        if any(message["status"] == "delivering" for message in mail):
            return False
        if agent["detail"] == "draft" and name in desk.stopped:
            _erase_stopped_prompt(desk, name)
            return False
        return agent["state"] == "idle" and all(message["hold"] == "pause" for message in mail)

    desk.wait(f"{name} to take its mail and rest", at_rest, decide=True)


def _erase_stopped_prompt(desk, name):
    """Erase what a CLI has put back in its input, unless it goes by itself."""
    desk.idle(1)
    stays = desk.site.agent(name)["detail"] == "draft"
    if stays and not desk.site.messages(to=name, status="delivering"):
        desk.note(f"erases what {name} put back in its input")
        desk.stopped.discard(name)
        desk.erase_input(name)


@contextlib.contextmanager
def undisturbed(desk, name):
    """Pause an agent's mail and let it finish, so that Enter in its pane cannot meet a dialog."""
    desk.site.call("pause", agent=name)
    try:
        come_to_rest(desk, name)
        yield
    finally:
        desk.site.call("resume", agent=name)


def start_slow_turn(desk, name):
    """Return once the agent's model is working on a slow job."""
    come_to_rest(desk, name)
    job = desk.send("slow", name)
    model = desk.models[name]
    desk.wait(
        f"{name} to start a job", lambda: model.was_prompted(f"job-{job.number} "), decide=True
    )


def enter(desk, name, text, taken):
    """Press Enter on a text that is in an agent's input, and wait until `taken` holds."""
    desk.idle(0.3)  # An Enter that comes straight after a paste is part of it.
    desk.outer.send("\r")
    desk.wait(f"{name} to take {text!r}", taken)


def press_escape(desk, name):
    start_slow_turn(desk, name)
    desk.focus(name)
    with desk.cutting("escape", name):
        desk.outer.send("\x1b")
        desk.idle(0.5)
    desk.stopped.add(name)


def interrupt(desk, name):
    start_slow_turn(desk, name)
    with desk.cutting("interrupt", *desk.names):
        desk.site.run("interrupt")
        desk.idle(desk.chance.uniform(0.2, 1))
    desk.stopped.update(desk.names)
    desk.site.run("resume")


def clear(desk, name):
    command = ROWS[name].clear
    with undisturbed(desk, name), desk.cutting("clear", name):
        desk.paste(name, command)
        enter(desk, name, command, lambda: desk.site.agent(name)["detail"] != "draft")


def compact(desk, name):
    command = ROWS[name].compact
    with undisturbed(desk, name):
        desk.paste(name, command)
        enter(desk, name, command, lambda: desk.site.agent(name)["detail"] != "draft")


def leave_draft(desk, name):
    """Leave half a thought in the input while mail comes, and then send it or erase it."""
    draft = Draft(name, f"draft-{len(desk.evidence.drafts)} half a thought")
    submit = desk.chance.random() < 0.6
    with undisturbed(desk, name):
        desk.stopped.discard(name)
        desk.paste(name, draft.text)
    desk.evidence.drafts.append(draft)
    desk.send("plain", name)
    desk.idle(desk.chance.uniform(0.5, 2))
    with undisturbed(desk, name):
        try:
            desk.wait("the draft", lambda: draft.text in desk.pane(name), decide=True)
        except Stall:
            draft.intact = False
            return
        if submit:
            draft.submitted = time.time()
            enter(desk, name, draft.text, lambda: desk.models[name].was_prompted(draft.text))
        else:
            desk.erase_input(name)


def answer_on_screen(desk, name):
    """Answer a request by key: in the CLI's own dialog if it shows one, or else in the inbox."""
    come_to_rest(desk, name)
    desk.send("run", name)
    allow = desk.chance.random() < 0.6

    def only_request():
        requests = desk.site.call("pending")
        for request in requests:
            if request["agent"] != name:
                desk.decide(request)
        return len(requests) == 1 and requests[0]["agent"] == name and requests[0]

    request = desk.wait(f"{name} to ask", only_request)
    file = MADE.search(str(request["input"]))[0]
    if allow:
        desk.evidence.approved.add(file)
    if ROWS[name].dialog:
        _answer_in_pane(desk, name, file, allow)
    else:
        _answer_in_panel(desk, request, file, allow)
    desk.wait("the request to close", lambda: request not in desk.site.call("pending"))


def _answer_in_pane(desk, name, file, allow):
    question, yes, no = ROWS[name].dialog
    desk.focus(name)
    desk.wait(f"{name}'s dialog", lambda: question in desk.pane(name) and file in desk.pane(name))
    desk.idle(0.5)  # A CLI ignores a key that comes as its dialog opens.
    if allow:
        desk.outer.send(yes)
    else:
        with desk.cutting("refusal", name):
            desk.outer.send(no)
            desk.idle(0.5)


def _answer_in_panel(desk, request, file, allow):
    desk.outer.command("a")
    desk.wait(
        "the card",
        lambda: "Esc back" in desk.outer.text() and f"$ touch {file}" in desk.outer.text(),
    )
    desk.idle(1)  # The room ignores a key that comes too soon.
    desk.outer.send("y" if allow else "n")
    desk.wait("the card to go", lambda: request not in desk.site.call("pending"))
    desk.focus(request["agent"])
    desk.idle(0.8)


def resize(desk, name):
    desk.send("slow", name)
    for sizes in (_SMALL_SIZES, _WORKING_SIZES):
        desk.resize(desk.chance.choice(sizes))
        desk.idle(0.5)
        check_screen(desk)


def check_screen(desk, compare=()):
    """Wait for a whole frame, in which the named panes show what the room says they hold."""
    problem = None

    def whole():
        nonlocal problem
        try:
            frames.boxes(desk.outer.text(), *desk.size)
        except frames.Garbled as error:
            problem = str(error)
            return False
        for name in compare:
            if desk.pane(name).split() != desk.site.call("screen", agent=name).split():
                problem = f"{name}'s pane differs from its program's screen"
                return False
        return True

    try:
        desk.wait("a whole screen", whole)
    except Stall:
        desk.evidence.garbled.append(f"at {desk.size}, {problem}:\n{desk.outer.text()}")
        desk.close_window()
        desk.attach()


def detach(desk, name):
    """Leave by the key or by closing the window, send mail meanwhile, and come back."""
    if desk.chance.random() < 0.5:
        desk.outer.command("d")
        desk.wait("the client to end", lambda: not desk.outer.child.isalive())
    desk.close_window()
    desk.send("plain", name)
    desk.idle(desk.chance.uniform(0, 1))
    desk.attach()
    check_screen(desk)


def restart(desk, name):
    if desk.chance.random() < 0.7:
        start_slow_turn(desk, name)
    with desk.cutting("restart", name):
        desk.site.run("restart", name)


def kill_room(desk, name):
    """Kill the room just as it reports a delivery, and start it again."""
    come_to_rest(desk, name)
    room = psutil.Process(desk.site.call("status")["pid"])
    processes = [room, *room.children(recursive=True)]
    job = desk.send(desk.chance.choice(["plain", "slow", "run"]), name)
    deadline = time.monotonic() + 3
    while desk.statuses(newest=5).get(job.number) in WAITING and time.monotonic() < deadline:
        desk.idle(0.001)
    with desk.cutting("kill", *desk.names):
        room.kill()
        desk.wait("the room to die", lambda: not survivors([room]))
        _start_again(desk)
    note_survivors(desk, processes, "a killed room")


def stop_room(desk, name):
    start_slow_turn(desk, name)
    with desk.cutting("down", *desk.names):
        desk.site.run("down")
        desk.close_window()
        note_survivors(desk, desk.site.processes(), "`down`")
        _start_again(desk)


def _start_again(desk):
    desk.close_window()
    desk.site.run("up", "-d")
    desk.site.run("continue")
    desk.attach()


def survivors(processes):
    """Return the command lines of those processes that are alive."""
    found = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(" ".join(process.cmdline())[:200])
    return found


def note_survivors(desk, processes, event):
    with contextlib.suppress(Stall):
        desk.wait("processes to end", lambda: not survivors(processes))
    desk.evidence.processes += [f"{line} outlived {event}" for line in survivors(processes)]


ACTS = {
    "escape": press_escape,
    "interrupt": interrupt,
    "clear": clear,
    "compact": compact,
    "draft": leave_draft,
    "answer": answer_on_screen,
    "resize": resize,
    "detach": detach,
    "restart": restart,
    "kill": kill_room,
    "down": stop_room,
}
