"""Loads Ghostty's C interface from pyghostty, without the cost of importing pyghostty.

That import parses 80 kB of C declarations, which takes a third of a second and keeps a C parser
in memory. cffi can write the parsed form as Python, so we do that once and cache it as bytecode.
"""

from __future__ import annotations

import contextlib
import importlib.util
import io
import marshal
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any

import _cffi_backend


class GhosttyError(RuntimeError):
    """The emulator refused a call."""


def _cache_files(declarations: bytes) -> Iterator[Path]:
    key = f"{zlib.crc32(declarations):08x}-{_cffi_backend.__version__}"
    name = f"ghostty-{key}.{sys.implementation.cache_tag}.bin"
    yield Path(__file__).parent / "__pycache__" / name
    import platformdirs  # Only an installation that is not writable gets this far.

    yield platformdirs.user_cache_path("control-room") / name


def _compile() -> CodeType:
    import pyghostty
    from cffi import recompiler

    source = io.StringIO()
    recompiler.make_py_source(pyghostty.ffi, "ghostty", source)
    return compile(source.getvalue(), "<ghostty declarations>", "exec")


def _declarations(package: Path) -> CodeType:
    text = (package / "_cdef.py").read_bytes()
    for path in _cache_files(text):
        with contextlib.suppress(OSError, EOFError, ValueError, TypeError):
            if isinstance(cached := marshal.loads(path.read_bytes()), CodeType):
                return cached
    code = _compile()
    for path in _cache_files(text):
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(marshal.dumps(code))
            draft.replace(path)
            break
    return code


def _load() -> tuple[Any, Any]:
    spec = importlib.util.find_spec("pyghostty")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'pyghostty'", name="pyghostty")
    package = Path(spec.origin).parent
    module: dict[str, Any] = {}
    exec(_declarations(package), module)
    library = next((package / "_lib").glob("libghostty-vt.*"))
    return module["ffi"], module["ffi"].dlopen(str(library))


ffi, lib = _load()


def check(result: int) -> None:
    if result:
        raise GhosttyError(f"libghostty-vt returned {result}")


def sized(ctype: str) -> Any:
    """Return a new struct of the kind that begins with its own size."""
    struct = ffi.new(ctype + "*")
    struct.size = ffi.sizeof(ctype)
    return struct


def handle(kind: str, *arguments: Any) -> Any:
    """Return a new handle, such as a `key_encoder`, that is freed with its last reference."""
    out = ffi.new(f"Ghostty{kind.title().replace('_', '')}*")
    check(getattr(lib, f"ghostty_{kind}_new")(ffi.NULL, out, *arguments))
    return ffi.gc(out[0], getattr(lib, f"ghostty_{kind}_free"))


def read_string(string: Any) -> bytes:
    return bytes(ffi.buffer(string.ptr, string.len)) if string.len else b""


def read_buffer(fill: Callable[[Any, int, Any], int], guess: int = 256) -> bytes:
    """Return what `fill` writes to a buffer, calling it again if it needs a larger one."""
    length = ffi.new("size_t*")
    buffer = ffi.new("char[]", guess)
    result = fill(buffer, guess, length)
    if result == lib.GHOSTTY_OUT_OF_SPACE:
        buffer = ffi.new("char[]", length[0])
        result = fill(buffer, len(buffer), length)
    return b"" if result else bytes(ffi.buffer(buffer, length[0]))


# cffi cannot pass a union by value. GhosttyPointS is pyghostty's struct with the same layout as
# both of the tagged unions that these functions take.
grid_ref = ffi.cast(
    "GhosttyResult(*)(GhosttyTerminal, GhosttyPointS, GhosttyGridRef*)",
    lib.ghostty_terminal_grid_ref,
)
grid_ref_track = ffi.cast(
    "GhosttyResult(*)(GhosttyTerminal, GhosttyPointS, GhosttyTrackedGridRef*)",
    lib.ghostty_terminal_grid_ref_track,
)
_scroll_viewport = ffi.cast(
    "void(*)(GhosttyTerminal, GhosttyPointS)", lib.ghostty_terminal_scroll_viewport
)


def point(tag: int, x: int, y: int) -> Any:
    return ffi.new("GhosttyPointS*", {"tag": tag, "value": {"x": x, "y": y}})[0]


def scroll_viewport(terminal: Any, tag: int, amount: int = 0) -> None:
    request = ffi.new("GhosttyTerminalScrollViewport*", {"tag": tag, "value": {"delta": amount}})
    _scroll_viewport(terminal, ffi.cast("GhosttyPointS*", request)[0])
