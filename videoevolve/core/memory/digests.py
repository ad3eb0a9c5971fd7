"""Digests: short summaries of a Delta's records, which are shown with their Macros and Supers (A.1.2)."""

from collections.abc import Iterable
from dataclasses import replace

from videoevolve.core.memory.delta import DeltaRecord
from videoevolve.core.memory.records import Super
from videoevolve.core.memory.versions import Memory

MACRO_DIGEST_CHARS = 400
SUPER_DIGEST_CHARS = 300
HEADING = "Also seen:"


def document_id(record: DeltaRecord) -> str:
    return f"{record.macro_id}::{record.id}"


def digest(records: Iterable[DeltaRecord], limit: int) -> str:
    """The records in order of time, in at most `limit` characters.

    A record that does not fit whole is shown by its id and times only. If even that does not fit, it is counted.
    """
    ordered = sorted(records, key=lambda record: (record.claim.start, record.claim.end, record.id))
    if not ordered:
        return ""
    room = limit - len(HEADING) - len(f" +{len(ordered)} more")
    shown: list[str] = []
    for record in ordered:
        pointer = f" [{document_id(record)} {record.claim.start:.0f}-{record.claim.end:.0f} s]"
        whole = f"{pointer} {' '.join(record.claim.description.split())}"
        entry = whole if len(whole) <= room else pointer
        if len(entry) <= room:
            shown.append(entry)
            room -= len(entry)
    left_out = len(ordered) - len(shown)
    return HEADING + "".join(shown) + (f" +{left_out} more" if left_out else "")


def macro_digests(memory: Memory, limit: int = MACRO_DIGEST_CHARS) -> dict[str, str]:
    """The digest of each Macro that has Delta records, by the Macro's id."""
    return {macro_id: digest(records, limit) for macro_id, records in _by_macro(memory).items()}


def digested_supers(memory: Memory) -> tuple[Super, ...]:
    """Every Super, with the digest of its Macros' Delta records after its description."""
    by_macro = _by_macro(memory)

    def digested(group: Super) -> Super:
        added = digest((record for name in group.macro_ids for record in by_macro.get(name, ())), SUPER_DIGEST_CHARS)
        return replace(group, description=f"{group.description} {added}".strip()) if added else group

    return tuple(map(digested, memory.base.supers))


def _by_macro(memory: Memory) -> dict[str, list[DeltaRecord]]:
    grouped: dict[str, list[DeltaRecord]] = {}
    for record in memory.delta.records if memory.delta else ():
        grouped.setdefault(record.macro_id, []).append(record)
    return grouped
