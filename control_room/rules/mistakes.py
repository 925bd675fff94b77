"""Finds mistakes that leave a rule well-formed, but unable to match what its writer meant.

Each check raises ValueError with the cause and the fix. Only rules that a person gives are checked,
and where an odd name may be meant, the message says how to write it.
"""

from __future__ import annotations

import re

from control_room.base.text import visible
from control_room.rules.commands import one_command
from control_room.rules.lexer import DEPTH_CHANGE
from control_room.rules.programs import names
from control_room.rules.words import Command, Word

_ONE_EACH = "Write one rule for each"
_DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\uff0d"
_CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"
_QUOTES = f"\"'`{_CURLY_QUOTES}"
_WIDE_SIGNS = "\uff0a\u2217\u204e\uff0f\uff5e\uff1a"

_SECOND_RULE = re.compile(
    r"\)[\s,;|&+\"'\u2010-\u2015*-]*(?:and |or )?(?:[A-Za-z_]\w*\s*\(|[A-Za-z_][\w*-]*\s*$)"
)
_NAME_THEN_RULE = re.compile(r"(?:[A-Z]\w+|mcp__\S+?)(?:\s*[,;]\s*|\s+(?:- *)?)(?:[A-Z]\w|mcp__)")

_PATH_MISTAKES = (
    (
        rf"^[{_QUOTES}]|[\"`\u201c\u201d\u201e]|/['\u2018][^/]*['\u2019](/|$)",
        "its quotes would be part of the file's name. Remove them: a path needs none, even with "
        "spaces. If the name has one, put a backslash before it",
    ),
    (
        r"^!",
        "a rule cannot make an exception to another. Remove it and narrow the other rule. "
        "For a name that starts with !, write \\!",
    ),
    (r":\*$", ":* belongs to Bash rules. For all that a folder holds, write folder/**"),
    (
        r"(?i)^(file_?path|path|file|dir|folder|glob|pattern) ?[:=]",
        "a path takes no label. Write just the path, as in Read(.env)",
    ),
    (r"^%\w+%", "variables are not expanded here. Use ~/ or a full path"),
    (r"^\^|\w\$$", "this is no regular expression. Use * and **, as in Read(**/*.pem)"),
    (
        r"[|;]",
        f"a pattern is one path. {_ONE_EACH}. If the name has a | or ;, put a backslash before it",
    ),
    (
        r" (\.\w|\.{0,2}/|~/|\*[.*])|((^|/)\.[^/ .]+|\*\.\w+|\*\*|\w/|\.\w+ (and|or)) "
        r"|\.[a-z]+ [^/ ]+\.[a-z]+$",
        f"a pattern is one path. {_ONE_EACH}. If a name has this space, write \\ before it",
    ),
)
_LIST_OF_PATHS = re.compile(
    r"^[^/ ]*$"  # Plain names.
    r"|^[^ ,]*,[\w-]+/[^ *]*$"  # Paths that name no folder's contents.
    r"|^([^/]+)/.*,\1/"  # Paths in one folder.
    r"|,([.*~/]|$)"  # What follows the comma starts a path.
    r"|(\.\w+|[*/]),"  # What precedes it ends one.
)
_TAKES_TEXT = names("echo printf tr cut awk sed grep sort paste column join")
_HAS_VERBS = names("git gh npm pnpm yarn pip docker kubectl cargo terraform")


def items(pattern: str) -> list[str]:
    """Return the parts of a pattern between its commas."""
    return [item.strip() for item in re.split(r"(?<!\\),", pattern)]


def check_text(text: str) -> None:
    """Refuse a text that holds several rules."""
    name, _, rest = text.partition("(")
    if _NAME_THEN_RULE.match(name) or _SECOND_RULE.match(rest, _first_rule_end(rest)):
        raise ValueError(
            "it holds more than one rule. Put each on a line of its own that starts with `- `, "
            "with all the dashes in one column; in a command, give each one separately"
        )


def _first_rule_end(pattern: str) -> int:
    """Return the offset of the bracket that closes the first rule, or else the text's length."""
    depth = 1
    for found in re.finditer(r"""\\.|(?<!\w)'[^']*'|"[^"]*"|[()]""", pattern):
        depth += DEPTH_CHANGE.get(found[0], 0)
        if depth == 0:
            return found.start()
    return len(pattern)


def check_pattern(tool: str, pattern: str, *, restricts: bool) -> None:
    """Refuse a well-formed pattern that is very likely not what was meant."""
    if not pattern.replace("\t", " ").isprintable():
        raise ValueError(f"{visible(pattern)} holds an invisible character. Type the rule again")
    bare = re.sub(r"\\.", "_", pattern)
    if wide := re.search(f"[{_WIDE_SIGNS}]", _outside_words(bare)):
        raise ValueError(f"{wide[0]} only looks like a sign of the keyboard. Type the plain one")
    if tool == "Bash":
        _check_command(pattern, one_command(pattern), restricts=restricts)
    elif tool in ("Read", "Edit"):
        _check_path(pattern, bare)
    elif tool == "WebFetch":
        if re.search(r"[,;|]https?://", pattern):
            raise ValueError(f"a pattern is one address. {_ONE_EACH}")
    elif tool in ("Agent", "Skill"):  # A plugin's are named `plugin:name`.
        if re.search(f"[{_QUOTES}{_DASHES}|;]", pattern):
            raise ValueError(f"its pattern is one name, without quotes, as in {tool}(review)")
    elif re.search(f"[{_QUOTES}{_DASHES}|;:]", pattern):
        raise ValueError(f"its pattern is one agent's name, without quotes, as in {tool}(Worker*)")


def _outside_words(text: str) -> str:
    """Return the text without the wide signs in words of other scripts, where they are usual."""
    return re.sub(r"(?<=[^\x00-\x7f])[\uff0f\uff5e\uff1a]", "_", text)


def _check_path(pattern: str, bare: str) -> None:
    if re.search(r"\.\*\\\.", pattern):
        raise ValueError("this is no regular expression. Use * and **, as in Read(**/*.pem)")
    if re.search(r"\\[^\W_]|[\w.~]\\(\.\w|\*\*)", pattern.replace("\\\\", "_")):
        raise ValueError("a backslash does not separate folders here. Write / in its place")
    if "," in bare and _LIST_OF_PATHS.search(",".join(items(bare))):
        raise ValueError(
            f"a pattern is one path. {_ONE_EACH}. If the name has a comma, write it as \\,"
        )
    for mistake, advice in _PATH_MISTAKES:
        if re.search(mistake, bare):
            raise ValueError(advice)


def _check_command(pattern: str, command: Command, *, restricts: bool) -> None:
    if not command.words:
        return
    _check_program(command.words[0])
    for word in command.words:
        _check_characters(word, command.program)
    masks = " ".join(word.mask for word in command.words)
    if _lists_commands(masks, command.program, restricts=restricts):
        raise ValueError(
            f"a pattern is one command. {_ONE_EACH}. If the comma is an argument's, quote it"
        )
    alternatives = re.match(r"(\S+ )?\{[^{} ]*,[^{}]*\}", pattern)
    if alternatives and (not alternatives[1] or command.program in _HAS_VERBS):
        raise ValueError(f"{{a,b}} does not mean either of them here. {_ONE_EACH}")
    if re.fullmatch(r"[\w-]+( [\w-]+)?: \*", masks):
        raise ValueError("its colon would be part of the command. Remove it, or the space after it")


def _lists_commands(masks: str, program: str, *, restricts: bool) -> bool:
    """Return whether the bare commas of a pattern separate commands, and need correcting."""
    if re.search(r"\* ?,", masks):
        return True
    if program in _TAKES_TEXT or not re.search(r"^\S*,|, | ,$", masks):
        return False
    if "*" in masks:
        return True
    # It may be one command after all. A deny or ask rule is read both ways.
    first_words = [item.partition(" ")[0] for item in items(masks)]
    return not restricts and ("," in program or first_words[:1] == first_words[1:2])


def _check_program(word: Word) -> None:
    quoted = word.source[0] in "\"'"
    path_with_spaces = "/" in word.text.partition(" ")[0] and " -" not in word.text
    holds_command = " " in word.text and not path_with_spaces
    quoted_star = word.text.count("*") > word.mask.count("*")
    if word.source[0] == "`" or (quoted and (holds_command or quoted_star)):
        raise ValueError(
            "its quotes make one word of the whole command. Remove them, as in Bash(git push *)"
        )
    if word.source in ("$", "%") or word.mask.startswith(("^", "!")):
        raise ValueError(f"no command starts with {word.text[0]}. Start with the program's name")
    if ":" in word.mask and "/" not in word.text:
        raise ValueError(
            "its colon would be part of the program's name. Write just the command, "
            "as in Bash(git push *); :* can only end a pattern"
        )


def _check_characters(word: Word, program: str) -> None:
    """Refuse what a word processor makes of quotes, dashes and dots, unless it is quoted."""
    if re.search(f"^[{_CURLY_QUOTES}]|[{_CURLY_QUOTES}]$|[\u201c\u201d]", word.mask):
        raise ValueError("a shell knows no curly quotes. Remove them, or type plain ones")
    if program in ("echo", "printf"):
        return
    dash = re.search(f"[{_DASHES}]", word.mask)
    in_file_name = re.match(r"[\w./~].*[./]", word.mask)
    if dash and not in_file_name:
        raise ValueError(
            f"{dash[0]} is a typographic dash, which no command takes for a hyphen. Type - or --"
        )
    if word.mask.endswith("\u2026") or (word.mask == "..." and program != "go"):
        raise ValueError("dots do not stand for more arguments. Write * in their place")
