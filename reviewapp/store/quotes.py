"""Finding a record's id and values where they are quoted: in comments, notes and files."""

import re
from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

BLANK = "[erased]"
# A shorter text names nobody, and turns up by chance. A longer one fits in no comment.
QUOTE_LENGTHS = range(4, 2001)
_PATTERN_SIZE = 20_000  # In characters. RE2 refuses a pattern that is many times longer.
_NO_WORD = "[^0-9A-Za-z]"  # Other scripts may have no spaces between their words.


class Quotes:
    """Some texts, in any letter case."""

    def __init__(self, texts: Collection[str]) -> None:
        groups: list[list[str]] = []
        room = 0
        for text in sorted(texts, key=len, reverse=True):
            if len(text) > room:
                groups.append([])
                room = _PATTERN_SIZE
            groups[-1].append(re.escape(text))
            room -= len(text)
        self._anywhere = [f"(?i:{'|'.join(group)})" for group in groups]
        self._as_words = [f"(^|{_NO_WORD}){each}($|{_NO_WORD})" for each in self._anywhere]

    def blanked(self, texts: Sequence[str]) -> list[str]:
        column = pa.array(texts, pa.large_string())
        for pattern in self._as_words * 2:  # Twice, since two quotes can share the space between them.
            column = pc.replace_substring_regex(column, pattern, rf"\1{BLANK}\2")
        blanked: list[str] = column.to_pylist()
        return blanked

    def are_in(self, parts: Iterator[bytes], *, as_words: bool) -> bool:
        """Whether a file, in UTF-8 or a Western code page, holds any of them."""
        before = b""
        for part in parts:
            data, before = before + part, part[-_PATTERN_SIZE:]
            texts = pa.array([data.decode(encoding, "replace") for encoding in ("utf-8", "cp1252")])
            for pattern in self._as_words if as_words else self._anywhere:
                if pc.match_substring_regex(texts, pattern).true_count:
                    return True
        return False
