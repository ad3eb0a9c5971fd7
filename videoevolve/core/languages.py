"""Language labels as files carry them: `de`, `ger`, `deu`, `de-AT` and `German` are one language."""

import re
from functools import lru_cache


@lru_cache(maxsize=256)
def language_code(label: str) -> str:
    """The two-letter code, or the empty string where the label names no language that has one."""
    primary = re.split(r"[-_]", label.strip())[0]
    if primary.lower() in ("", "und"):
        return ""
    import pycountry

    for field in ("alpha_2", "alpha_3", "bibliographic", "name"):
        if found := pycountry.languages.get(**{field: primary}):
            return str(getattr(found, "alpha_2", ""))
    return ""


def preference(label: str, wanted: str) -> int:
    """How well a track's language label fits the one wanted.

    It is 3 for the same label, 2 for the same language, 1 if either is not stated, and 0 for another language.
    """
    if not wanted:
        return 1
    if label.casefold() == wanted.casefold():
        return 3
    if not (code := language_code(label)):
        return 1
    return 2 if code == language_code(wanted) else 0
