"""The bytes of a user's text file, as text."""


def decode_text(data: bytes) -> str:
    import chardet  # slow to import, and most commands read no text file

    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, max_bytes=2**22)
    return data.decode(found["encoding"] or "utf-8", "replace")
