"""What an allowed person writes, as a message for the channel. No I/O."""

from __future__ import annotations

import re

import telegram

from control_room.text import excerpt
from control_room.transports.records import InboundAttachment, InboundMessage, Meta
from control_room.transports.telegram.line import name_of

_MEDIA = ("photo", "document", "voice", "audio", "video", "video_note")
_ADDRESSED = re.compile(r"@([\w.-]*\w)[,:]?(?:\s+|$)")
_EVERYONE = ("all", "everyone", "here", "channel")


def words(message: telegram.Message, bot: str) -> str:
    """Without the mention by which a bot is addressed in a group."""
    text = (message.text or message.caption or "").strip()
    return re.sub(rf"(?i)^@{re.escape(bot)}\b[,:]?\s*", "", text)


def talk(
    message: telegram.Message, user: telegram.User, text: str, author: str | None
) -> InboundMessage | None:
    """`author` is who wrote the message that this replies to, if that was someone in the room."""
    to, meta = None, _meta(user, message)
    if (found := _ADDRESSED.match(text)) and found[1].lower() not in _EVERYONE:
        to, text = found[1], text[found.end() :]
    files = []
    if kind := next((kind for kind in _MEDIA if getattr(message, kind)), None):
        media = message.photo[-1] if kind == "photo" else getattr(message, kind)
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
    if (quoted := message.reply_to_message) and (author or quoted.from_user == user):
        text += f'\n(In reply to: "{excerpt(quoted.text or quoted.caption or "a file", 200)}")'
    return InboundMessage(
        content=text, sender=name_of(user), meta=meta, attachments=tuple(files), to=to
    )


def reaction(change: telegram.MessageReactionUpdated, user: telegram.User) -> InboundMessage | None:
    added = [r for r in change.new_reaction if r not in change.old_reaction]
    if emoji := "".join(r.emoji for r in added if isinstance(r, telegram.ReactionTypeEmoji)):
        text = f"(I reacted with {emoji} to your message {change.message_id}.)"
        return InboundMessage(content=text, sender=name_of(user), meta=_meta(user, change))
    return None


def _meta(user: telegram.User, about: telegram.Message | telegram.MessageReactionUpdated) -> Meta:
    return {
        "chat_id": str(about.chat.id),
        "message_id": str(about.message_id),
        "user": name_of(user),
        "user_id": str(user.id),
        "ts": about.date.isoformat(),
    }
