import gc
import os
import shutil
import signal
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from videoevolve.core.errors import ModelRejected
from videoevolve.engines.pretrained import LARGE_VOCABULARY, load_model, text_model
from videoevolve.engines.resident import Resident
from videoevolve.engines.tokenizer_process import TokenizerProcess

WORDS = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", "red", "door"]
UNKNOWN, PAD, CLS, SEP, MASK, RED, DOOR = range(len(WORDS))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    import transformers

    folder = tmp_path_factory.mktemp("bert")
    transformers.BertTokenizer({word: number for number, word in enumerate(WORDS)}).save_pretrained(folder)
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    transformers.BertModel(transformers.BertConfig(vocab_size=LARGE_VOCABULARY, **shape)).save_pretrained(folder)
    return folder


def started_tokenizer(folder):
    """A tokenizer, and the child process that it started."""
    before = set(psutil.Process().children())
    tokenizer = TokenizerProcess(folder)
    (child,) = set(psutil.Process().children()) - before
    return tokenizer, child


def wait_until(condition):
    while not condition():
        time.sleep(0.01)


def test_threads_share_one_model_and_get_their_own_tokens(bert):
    def use(count):
        model, tokenizer = text_model("AutoModel", str(bert))
        return model, tokenizer, tokenizer.token_ids(["red " * count])

    with ThreadPoolExecutor(8) as pool:
        models, tokenizers, rows = zip(*pool.map(use, range(32)), strict=True)
    assert len(set(models)) == len(set(tokenizers)) == 1
    assert list(rows) == [[[RED] * count] for count in range(32)]


def test_a_large_embedding_table_gives_the_same_states_unconverted(bert):
    import torch
    import transformers

    model, ids = load_model("AutoModel", bert, "bfloat16"), torch.tensor([[CLS, RED, SEP]])
    converted = transformers.AutoModel.from_pretrained(bert, dtype=torch.bfloat16)
    assert model.get_input_embeddings().weight.dtype == torch.float32
    assert torch.equal(model(ids).last_hidden_state, converted(ids).last_hidden_state)


def test_a_model_without_the_weights_of_its_class_is_refused(bert):
    with pytest.raises(ModelRejected, match="it has no classifier"):
        load_model("AutoModelForSequenceClassification", bert, "float32")


def test_texts_and_pairs_are_truncated_and_padded(bert):
    tokenizer = TokenizerProcess(bert)

    def encode(*arguments, **options):
        return {name: rows.tolist() for name, rows in tokenizer.encode(*arguments, **options).items()}

    assert encode(["red door door", "door"], 4) == {
        "input_ids": [[CLS, RED, DOOR, SEP], [CLS, DOOR, SEP, PAD]],
        "attention_mask": [[1, 1, 1, 1], [1, 1, 1, 0]],
    }
    assert encode(["red door"], 3, truncation_side="left")["input_ids"] == [[CLS, DOOR, SEP]]
    assert encode([""], 4, pad_to_max=True)["input_ids"] == [[CLS, SEP, PAD, PAD]]
    assert encode([("red", "door")], 9)["token_type_ids"] == [[0, 0, 0, 1, 1]]
    assert tokenizer.offsets(["red  door"], 9) == [[(0, 0), (0, 3), (5, 9), (0, 0)]]
    assert tokenizer.decode([[CLS, RED, DOOR, SEP]]) == ["red door"]
    assert tokenizer.token_id("[SEP]") == SEP and SEP not in tokenizer.token_ids(["[SEP]"])[0]


def test_a_damaged_tokenizer_is_named(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "model")
    (folder / "tokenizer.json").write_text("{")
    with pytest.raises(ModelRejected, match=r"tokenizer\.json.*could not be read"):
        TokenizerProcess(folder).token_ids(["red"])


def test_a_tokenizer_whose_process_was_ended_starts_another(bert):
    tokenizer, child = started_tokenizer(bert)
    child.send_signal(signal.SIGKILL)
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    assert tokenizer.token_ids(["door"]) == [[DOOR]]


def test_a_dropped_tokenizer_ends_its_process(bert):
    tokenizer, child = started_tokenizer(bert)
    del tokenizer
    gc.collect()
    assert not child.is_running()


def test_an_idle_model_is_released_and_loads_again(bert):
    resident = Resident(lambda: load_model("AutoModel", bert, "float32"), idle_seconds=0.05)
    first = weakref.ref(resident.get())
    wait_until(lambda: first() is None)
    assert resident.get().config.vocab_size == LARGE_VOCABULARY
