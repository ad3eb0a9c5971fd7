"""The bytes of a user's text file, as text."""


def decode_text(data: bytes) -> str:
    import chardet  # slow to import, and most commands read no text file

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, prefer_superset=True, max_bytes=len(data) + 1)
    return data.decode(found["encoding"] or "utf-8", "replace")
