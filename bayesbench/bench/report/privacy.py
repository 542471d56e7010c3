"""A report is made to be shared, so it holds no folder of this machine and no exception's text."""

import re
import zlib

_FOLDER = r"""(?:[^/\n:'"=]|'(?=\w))*?[^/\s~]/"""
_FOLDERS = re.compile(rf"""(?<![^\s=(\[{{'"`,])(?:file://|~)?/(?=\S)(?:{_FOLDER})+""")
_PLACE = r"(?>(?:/.*?|\S+)\.py(?:, line \d+)?: )?"
_TYPE = r"\w*(?:Error|Exception|Exit|Warning)"
_RAISED = re.compile(rf"{_PLACE}({_TYPE}|(?:[A-Z][a-z]+){{2,}})(?::|$)")
# What the harness itself says of a process that it lost.
_LOST = re.compile(
    rf"{_PLACE}((?:Ran out of memory|The process (?:crashed|was killed)|Its job left no record).*)"
)


def without_folders(text: str) -> str:
    """Paths keep their last part, and a mark that tells different folders apart."""
    return _FOLDERS.sub(lambda found: f"…{zlib.crc32(found[0].encode()) % 0xFFFF:04x}/", text)


def shareable(status: str, reason: str) -> str:
    """Of a failure only the error's type is left, since its text may hold data."""
    if status != "failed":
        return without_folders(re.sub(rf"(?s)\b({_TYPE}): .*", r"\1.", reason))
    if lost := _LOST.fullmatch(reason):
        return lost[1]
    kind = raised[1] if (raised := _RAISED.match(reason)) else "an error"
    return f"It raised {kind}. The message is in the results' own tables and logs."
