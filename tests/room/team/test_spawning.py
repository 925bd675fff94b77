"""Agents that add and close agents."""

from tests.relay.support import quick


def spawn(room, name, cli, task="Work."):
    room.write("Lead", f"KIND: spawn\nNAME: {name}\nCLI: {cli}\n\n{task}")


def test_a_spawn_is_a_request_that_holds_up_no_mail(room, site, cli):
    room.up({"Lead": quick()})
    spawn(room, "Kid", cli, "!do echo $AGENT_RELAY_SPAWNER > parent")
    room.write("Lead", "TO: Kid\n\nand then this")
    request = room.request()
    assert (request["agent"], request["tool"]) == ("Lead", "Spawn")
    assert request["input"].keys() == {"name", "cli", "task"}
    room.message(to="Kid", reason="Kid is waiting to be spawned")
    assert room.agent("Kid") is None
    room.call("approve", id=request["id"])
    room.hears("Lead", "Spawned Kid")
    room.hears("Lead", "Kid finished its task without reporting")
    assert room.hears("Kid", "and then this").index("!do") < room.heard("Kid").index("and then")
    assert (site.project / "parent").read_text() == "Lead\n"
    room.send("Kid", "!do kill $PPID")
    room.hears("Lead", "Kid has exited")
    room.write("Lead", "KIND: release\nNAME: kid")
    room.hears("Lead", "Released Kid.")
    assert room.agent("Kid") is None


def test_each_refusal_reaches_the_spawner(room, site, cli):
    room.up({"Lead": quick()}, relay={"max_agents": 2})
    spawn(room, "Kid", cli)
    room.write("Lead", "TO: Kid\n\nhello")
    room.message(to="Kid")
    room.call("deny", id=room.request()["id"], reason="do it yourself")
    room.hears("Lead", "Could not spawn Kid. The operator denied this: do it yourself")
    room.hears("Lead", "Kid was not spawned")
    spawn(room, "Kid", "no-such-program")
    room.call("approve", id=room.request()["id"])
    room.hears("Lead", "did not start: not installed")
    spawn(room, "Kid", "no-such-program")
    room.call("approve", id=room.request()["id"], input={"name": "Kid", "cli": str(cli)})
    room.hears("Lead", "Spawned Kid")
    for name, why in (("../x", "cannot be an agent's name"), ("kid", "taken"), ("B", "max_agents")):
        spawn(room, name, cli)
        room.hears("Lead", why)
    assert room.call("pending") == []


def test_a_child_may_report_and_leave_but_must_ask_to_close_another(room, site, cli):
    room.up({"Lead": quick(), "Peer": quick()})
    spawn(room, "Kid", cli, "!do control-room send Lead finished")
    room.call("approve", id=room.request()["id"])
    room.hears("Lead", "finished")
    room.send("Kid", "!do control-room release Peer")
    request = room.request()
    assert (request["agent"], request["tool"]) == ("Kid", "Release")
    assert request["input"] == {"name": "Peer"} and room.agent("Peer")
    room.call("approve", id=request["id"])
    site.until(lambda: room.agent("Peer") is None)
    room.write("Kid", "KIND: release\nNAME: Kid")
    room.hears("Lead", "Kid released itself.")
    assert "without reporting" not in room.heard("Lead")


def test_a_request_that_a_crash_cut_off_is_reported(room, site, cli):
    room.up({"Lead": quick()})
    spawn(room, "Kid", cli)
    room.request()
    site.kill_room()
    site.run("up", "-d")
    room.hears("Lead", "The room stopped during your request to spawn Kid")
    assert room.call("pending") == [] and room.agent("Kid") is None
