"""Turns what an allowed person writes into a message for the channel. No I/O."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import telegram
from msgspec.structs import replace

from control_room.base.text import excerpt
from control_room.transports.records import InboundAttachment, InboundMessage, Meta
from control_room.transports.telegram.api import Place
from control_room.transports.telegram.session import name_of
from control_room.transports.telegram.texts import digest

_MEDIA = ("photo", "document", "voice", "audio", "video", "video_note")
_ADDRESSED = re.compile(r"@([\w.-]*\w(?:@[\w-]+)?)[,:]?(?:\s+|$)")
_EVERYONE = ("all", "everyone", "here", "channel")


def words(message: telegram.Message, bot: str) -> str:
    """Return a message's text, without the mention by which a bot is addressed in a group."""
    return re.sub(rf"(?i)^@{re.escape(bot)}\b[,:]?\s*", "", _with_links(message).strip())


def place_of(message: telegram.Message) -> Place:
    """Return where an answer to a message goes.

    A reply outside a forum topic has a thread id too, but nothing can be sent to that.
    """
    topic = message.message_thread_id if message.is_topic_message else None
    return Place(message.chat_id, message.message_id, topic)


def quoted_by(message: telegram.Message) -> telegram.Message | None:
    """Return what a message replies to. In a topic, any other message quotes the topic's start."""
    quoted = message.reply_to_message
    return None if quoted and quoted.forum_topic_created else quoted


def fingerprint(message: telegram.Message) -> str:
    """Return a digest of the parts of a message that agents are given."""
    _, media = _media(message)
    return digest(_with_links(message), media.file_unique_id if media else "")


def talk(
    message: telegram.Message, user: telegram.User, text: str, author: str | None
) -> InboundMessage | None:
    """Return a Telegram message as a message for the channel, or None.

    `author` is who wrote the message that it replies to, if that was someone in the room.
    """
    to, meta = None, _meta(user, message, place_of(message).topic)
    if (found := _ADDRESSED.match(text)) and found[1].lower() not in _EVERYONE:
        to, text = found[1], text[found.end() :]
    files = []
    kind, media = _media(message)
    if media:
        mime = getattr(media, "mime_type", None) or ("image/jpeg" if kind == "photo" else "")
        name = getattr(media, "file_name", None) or ("photo.jpg" if kind == "photo" else kind)
        size = media.file_size
        files.append(
            InboundAttachment(path=media.file_id, mime_type=mime, filename=name, size=size)
        )
        meta |= {"attachment_kind": kind, "attachment_file_id": media.file_id}
        meta |= {"attachment_mime": mime, "attachment_size": str(size or "")}
        text = text or f"({kind})"
    if not text:
        return None
    if message.forward_origin:
        text = f"(Forwarded, so not my own words:)\n{text}"
    if message.edit_date:
        text = f"(I edited my message {message.message_id}. It now reads:)\n{text}"
    quoted = quoted_by(message)
    if quoted and (author or quoted.from_user == user):
        text += f'\n(In reply to: "{excerpt(_with_links(quoted) or "a file", 200)}")'
    return InboundMessage(
        content=text, sender=name_of(user), meta=meta, attachments=tuple(files), to=to
    )


def joined(parts: Sequence[InboundMessage]) -> InboundMessage:
    """Return the parts of an album as one message with all their files."""
    texts = dict.fromkeys(part.content for part in parts)
    files = tuple(file for part in parts for file in part.attachments)
    return replace(parts[0], content="\n".join(texts), attachments=files)


def reaction(
    change: telegram.MessageReactionUpdated, user: telegram.User, topic: int | None
) -> InboundMessage | None:
    added = [r for r in change.new_reaction if r not in change.old_reaction]
    if emoji := "".join(r.emoji for r in added if isinstance(r, telegram.ReactionTypeEmoji)):
        text = f"(I reacted with {emoji} to your message {change.message_id}.)"
        return InboundMessage(content=text, sender=name_of(user), meta=_meta(user, change, topic))
    return None


def _with_links(message: telegram.Message) -> str:
    """Return a message's text or caption, with the URL of any linked words after them."""
    text = message.text or message.caption or ""
    entities = message.entities or message.caption_entities
    links = [(entity.offset + entity.length, entity.url) for entity in entities if entity.url]
    encoded = bytearray(text.encode("utf-16-le", "replace"))  # Offsets count UTF-16 units.
    for end, url in sorted(links, reverse=True):
        encoded[end * 2 : end * 2] = f" ({url})".encode("utf-16-le", "replace")
    return encoded.decode("utf-16-le", "replace")


def _media(message: telegram.Message) -> tuple[str, Any]:
    """Return the kind and description of a message's file, or `("", None)` if it has none."""
    for kind in _MEDIA:
        if media := getattr(message, kind):
            return kind, media[-1] if kind == "photo" else media
    return "", None


def _meta(
    user: telegram.User,
    about: telegram.Message | telegram.MessageReactionUpdated,
    topic: int | None,
) -> Meta:
    meta = {
        "chat_id": str(about.chat.id),
        "message_id": str(about.message_id),
        "user": name_of(user),
        "user_id": str(user.id),
        "ts": about.date.isoformat(),
    }
    if topic:
        meta["message_thread_id"] = str(topic)
    return meta
