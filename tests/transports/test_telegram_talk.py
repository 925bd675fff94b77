"""Edits, albums, links, topics and upgraded groups, in a real room."""

from tests.support.mock_telegram import GROUP
from tests.support.site import bot
from tests.transports.support import Api, says, wait_for
from tests.transports.test_telegram import PNG, heard, start

SMALL_GROUP = -4001


def team():
    return {name: bot("--osc", channels=["phone"]) for name in ("Bot", "Cy")}


def bodies(site, name):
    return [message["body"] for message in site.messages(from_="ann@phone", to=name)]


def link(offset, length, url):
    return {"type": "text_link", "offset": offset, "length": length, "url": url}


def test_only_an_edit_that_changes_something_is_passed_on(site, telegram):
    start(site, telegram)
    order, command = telegram.say("deploy"), telegram.say("/help")
    place = telegram.say("", location={"latitude": 1, "longitude": 1, "live_period": 900})
    telegram.wait("/screen NAME")
    telegram.wait("Send text or a file")
    telegram.settle()
    site.run("down")
    site.run("up", "-d")
    for step in (2, 3):
        telegram.edit(order)
        telegram.edit(command)
        telegram.edit(place, location={"latitude": step, "longitude": 1, "live_period": 900})
    for text in ("test", "test", "deploy"):
        telegram.edit(order, text)
    telegram.edit(order, entities=[link(0, 6, "https://a.test/")])
    for _ in range(2):
        telegram.edit(order, "from long ago", message_id=9999, date=1)
    telegram.say("/status")
    telegram.wait("Room shop")
    lines = [body.split("\n")[-1] for body in bodies(site, "Bot")]
    assert lines == ["deploy", "test", "deploy", "deploy (https://a.test/)"]
    assert len(telegram.shown("Send text or a file")) == len(telegram.shown("too old")) == 1


def test_an_album_is_one_message_for_the_agent_that_it_names(site, telegram):
    start(site, telegram, team())

    def photo(album, **more):
        sizes = [telegram.upload(PNG, width=1, height=1)]
        return telegram.say("", photo=sizes, media_group_id=album, **more)

    links = [link(8, 4, "https://a.test/1"), link(17, 4, "https://a.test/2")]
    telegram.outage(True)  # So that the three arrive together, however slow this test is.
    photo("1")
    photo("1")
    photo("1", caption="@Bot 😀 this and that", caption_entities=links)
    telegram.outage(False)
    prompt = heard(site, "Bot", "😀 this (https://a.test/1) and that (https://a.test/2)")
    assert prompt.count("Attached: ") == 3
    telegram.settle()
    photo("1")
    photo("2", caption="for all")
    heard(site, "Cy", "for all")
    assert bodies(site, "Cy") == ["for all"]
    assert bodies(site, "Bot")[1:] == ["(photo)", "for all"]


def test_replies_follow_topics_and_upgraded_groups(site, telegram):
    start(site, telegram, team(), http={})
    topic = telegram.open_topic(GROUP)

    def answered(text, chat):
        reply = telegram.wait(f"Cy: {text}", chat)
        site.wait_message(to="#phone", body=text, status="delivered")
        return reply

    telegram.say("@Cy " + says("#phone", "in the topic"), chat=GROUP, topic=topic)
    reply = answered("in the topic", GROUP)
    assert reply.topic == topic and "In reply to" not in bodies(site, "Cy")[0]
    telegram.say("@Di hello", chat=GROUP, topic=topic)
    assert telegram.wait("Not passed on", GROUP).topic == topic
    telegram.react(reply, "👍")
    heard(site, "Cy", "reacted with")
    (site.project / "a.png").write_bytes(PNG)
    Api(site).ok("POST", "/api/reply", {"channel": "phone", "files": ["a.png"]})
    assert telegram.shown("a.png", GROUP)[0].topic == topic
    telegram.topics.clear()
    site.call("send", to="Cy", text=says("#phone", "the topic is gone"))
    general = answered("the topic is gone", GROUP)
    assert general.topic is None
    telegram.say("a reply outside any topic", chat=GROUP, reply_to=general)
    inbound = site.until(lambda: site.messages(from_="ann@phone")[2:])[0]["meta"]["inbound"]
    assert "message_thread_id" not in inbound["meta"]

    telegram.migrate(SMALL_GROUP, supergroup := -100600)
    telegram.say("@Cy " + says("#phone", "upgraded"), chat=SMALL_GROUP)
    telegram.say("thanks", chat=supergroup, reply_to=answered("upgraded", supergroup))
    heard(site, "Cy", "thanks")
    assert bodies(site, "Bot") == []
    wait_for(site, "phone", "up")
