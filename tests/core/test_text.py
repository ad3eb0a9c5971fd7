import pytest

from videoevolve.core.text import decode_text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_end_of_a_large_file_counts_too(encoding):
    text = "plain words\n" * 450_000 + "Die Straße ist für Fußgänger gesperrt."
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("character", ["", *"éß£€…Жش日😀"])
def test_one_character_is_enough_for_utf8(character):
    assert decode_text(f"caf{character}".encode()) == f"caf{character}"
    assert decode_text(character.encode()) == character
