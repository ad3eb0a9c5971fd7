import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from videoevolve.engines.hub import model_folder
from videoevolve.engines.pretrained import load_tokenizer
from videoevolve.services.embedding.spelling import Unigram, speller
from videoevolve.settings import EmbeddingSettings

MOST_TOKENS = 40


@pytest.fixture(scope="module")
def spell():
    return speller(model_folder(EmbeddingSettings().model), MOST_TOKENS)


@pytest.fixture(scope="module")
def whole():
    tokenizer = load_tokenizer(model_folder(EmbeddingSettings().model))
    tokenizer.enable_truncation(MOST_TOKENS)
    return tokenizer


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.text() | st.text("aeinrst01 ▁"), min_size=1, max_size=4))
@example(
    [
        "",
        "Der Zug hat Verspätung.",
        "明日は雨が降ります。",
        "الطبيب يفحص المريض",
        "ﬁn 🙂𓀀𓀁 x",
        "internationalisation " * 30,
    ]
)
def test_a_batchs_own_pieces_give_the_ids_that_the_whole_vocabulary_gives(spell, whole, texts):
    assert isinstance(spell, Unigram)
    assert spell(texts) == [row.ids for row in whole.encode_batch(texts)]


def test_a_text_that_spells_a_special_token_stays_text(spell, whole):
    (ids,) = spell(["<s>yes</s> <pad> <unk>"])
    assert whole.decode(ids[1:-1]) == "<s>yes</s> <pad> <unk>"
