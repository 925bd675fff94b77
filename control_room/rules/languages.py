"""Tells whether a script for sed, awk or jq only prints. Each check errs towards saying no."""

from __future__ import annotations

import re
from collections.abc import Callable

from control_room.base.patterns import lazy_pattern

JQ_READS_MORE = r"(?<![.\w])(env\b|(import|include)\s*[\"#])|\$\s*ENV|\$__"
"""Finds where a jq filter reads the environment or another file."""

_MAX_SED_LENGTH = 2_000


def _sed_pattern(delimiter: str) -> str:
    """Return an expression for a pattern. Seds disagree on a delimiter in brackets, so none is."""
    brackets = rf"\[\^?+\]?+(?:\[:\w+:\]|[^\]\[\n{delimiter}])*+\]"
    return rf"(?:\\.|{brackets}|[^\\\[\n{delimiter}])*+"


_ADDRESS = rf"(?:[+~]?\d+(?:~\d+)?|\$|/{_sed_pattern('/')}/I?)"
_SUBSTITUTE = "|".join(
    rf"s{mark}{_sed_pattern(mark)}{mark}(?:\\.|[^\\\n{mark}])*+{mark}[gpiI\d]*+"
    for mark in map(re.escape, "/|#,@:!")
)
_SED = lazy_pattern(
    rf"(?:[\s;}}]*+(?:{_ADDRESS}(?:, *{_ADDRESS})?)? *+!? *+"
    rf"(?:\{{|(?:[pPdDqQnNgGhHxl=]|{_SUBSTITUTE}) *+(?=[;}}\n]|\Z)))*+[\s;}}]*+"
)
_AWK_DOES_MORE = lazy_pattern(r"system|getline|ENVIRON|ARG[VC]|SYMTAB|PROCINFO|extension|@|\\\n")


def _sed_only_prints(script: str) -> bool:
    return len(script) <= _MAX_SED_LENGTH and _SED.fullmatch(script) is not None


def _awk_only_prints(script: str) -> bool:
    redirects = re.search(r"[>|]", script.partition("print")[2])
    return not redirects and not _AWK_DOES_MORE.search(script)


def _jq_only_prints(script: str) -> bool:
    return re.search(JQ_READS_MORE, script) is None


CHECKS: dict[str, Callable[[str], bool]] = {
    "sed": _sed_only_prints,
    "awk": _awk_only_prints,
    "jq": _jq_only_prints,
}
