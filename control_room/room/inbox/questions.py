"""Decides whether an agent's text ends by asking its reader something. No I/O.

Only the end counts: a question that the text goes on to answer is not one. The end is the last
paragraph, or the paragraph before a closing list of choices or block of code.
"""

from __future__ import annotations

import re

from control_room.base.patterns import lazy_pattern

_SEARCHED = 4000
"""How many characters at the end of a text are looked at."""
_FENCED = lazy_pattern(r"^ *```.*?^ *```[ \t]*$", re.MULTILINE | re.DOTALL)
_NOT_PROSE = lazy_pattern(
    r"`[^`\n]*`|\w+://\S*[^\s?]|\"[^\"\n]*\"|“[^”\n]*”|^ *(?:>|->relay:).*$", re.MULTILINE
)
"""Code, links, quotations, and commands to the relay."""
_LIST_ENTRY = lazy_pattern(r"\s*(?:[-*•]|\(?\w\w?[.)])\s|\s{2}")
_QUESTION_MARK = lazy_pattern(r"[^\s?][*_)]* ?\?[?!*_)]*(?:\s|$)|[？؟]")
_REQUEST = lazy_pattern(
    r"(?i)\b(?:let me know|tell me) (?:which|whether|what|how|where)\b"
    r"|\bplease (?:confirm|choose|pick|clarify|advise|decide|specify)\b"
    r"|\b(?:need|waiting for|awaiting) your (?:answer|decision|confirmation|go-ahead|input)\b"
)
_COURTESY = lazy_pattern(
    r"(?i)(?:\banything else|\bhow (?:can|may) i (?:help|assist)|\bwhat can i (?:help|do for)"
    r"|\blet me know (?:what you think|how it goes))[^.?!\n]{0,60}[?.!]"
)


def ends_by_asking(text: str) -> bool:
    """Return whether a text ends with a question, or with a plain request for a decision."""
    prose = _NOT_PROSE.sub("…", _FENCED.sub("", text[-_SEARCHED:]))
    paragraphs = [part.strip("\n") for part in re.split(r"\n\s*\n", prose) if part.strip()]
    for paragraph in reversed(paragraphs):
        words = _COURTESY.sub("", paragraph)
        if _QUESTION_MARK.search(words) or _REQUEST.search(words):
            return True
        if not all(_LIST_ENTRY.match(line) for line in paragraph.split("\n")):
            break
    return False


def closing_words(text: str, most: int = 2000) -> str:
    """Return the end of a text, from the start of a paragraph if there is one near enough."""
    text = text.strip()
    if len(text) <= most:
        return text
    tail = text[-most:]
    return "… " + (tail.partition("\n\n")[2] or tail)


def last_question(text: str) -> str:
    """Return the last sentence that ends in a question mark, or else the whole text."""
    tail = text[-_SEARCHED:]
    end = max(tail.rfind("?"), tail.rfind("？"))
    if end < 0:
        return text
    return re.split(r"(?<=[.!?])\s+|\n", tail[: end + 1])[-1]
