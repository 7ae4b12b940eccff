"""Text in any encoding, as UTF-8."""

from reviewapp.errors import InputError
from reviewapp.tables.options import File

_WESTERN = "Windows-1252"
_CLEAR_LEAD = 1.4  # On short lists of Western names, chardet favours a wrong code page by up to 1.3 times.


def as_utf8(file: File, data: bytes) -> tuple[bytes, tuple[str, ...]]:
    """Also gives a note of any other encoding that the text was in."""
    encoding = file.told.get("encoding")
    if not encoding and data.isascii() and b"\0" not in data[:2]:
        return data, ()
    forgives = (encoding or "").lower() in ("utf-8", "utf8") and _is_mostly_utf8(data)
    encoding = encoding or _detect(file, data)
    try:
        text = data.decode(encoding, "replace" if forgives else "strict")
        data = text.removeprefix("\ufeff").encode()
    except UnicodeError, LookupError:
        remedy = file.remedy("To name its encoding", encoding="NAME")
        raise InputError(f"{file.name} is not text in {encoding}.", remedy) from None
    return data, () if encoding.lower().startswith("utf") else (f"{file.name}: read as {encoding} text.",)


def _is_mostly_utf8(data: bytes) -> bool:
    text = data.decode(errors="replace")
    return text.count("\ufffd") * 2 <= len(text) - len(text.encode("ascii", "ignore"))


def _detect(file: File, data: bytes) -> str:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    guesses = chardet.detect_all(data, True, encoding_era=era, max_bytes=len(data), prefer_superset=True)
    best = guesses[0]["encoding"] or "UTF-8"
    if best.lower().startswith("utf"):
        return best
    if _is_mostly_utf8(data):
        line = data.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        raise InputError(
            f"{file.name}, line {line}: this UTF-8 text holds a byte of another encoding. Correct it.",
            file.remedy("To show each such byte as \ufffd", encoding="utf-8"),
        )
    western = max((guess["confidence"] for guess in guesses if guess["encoding"] == _WESTERN), default=0)
    if guesses[0]["confidence"] < western * _CLEAR_LEAD:
        readings = (data.decode(name, "replace").splitlines() for name in (_WESTERN, best))
        if lines := next((both for both in zip(*readings, strict=False) if both[0] != both[1]), None):
            raise InputError(
                f"{file.name} does not show its encoding.",
                file.remedy(f"If {lines[0][:80]!r} is right", encoding=_WESTERN),
                file.remedy(f"If {lines[1][:80]!r} is right", encoding=best),
            )
        return _WESTERN
    return best
