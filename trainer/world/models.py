"""The world's tokenizers, its untrained language models and its text embedder."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, Qwen3Config, Qwen3Model

from videoevolve.engines.hub import import_transformers
from videoevolve.trainer.world.scenes import COLOURS, MARKS, TOPICS

SPECIAL = ["<|end|>", "<|system|>", "<|user|>", "<|assistant|>"]
CHAT_TEMPLATE = (
    "{% for message in messages %}<|{{ message.role }}|>{{ message.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
VARYING = r"[ \n]?(?:\b[A-Z]+\b|(?:ev_|m)\d+|\b\d+\b|full|head|middle|tail|boundary)"
"""Each sign's word, id, number and region is a token of its own. The fixed text between them is free to merge."""
HEAD_WIDTH = 16
PREVIOUS_TOKEN = (5.0, 6.0, 9.0)
"""Biases on the three fastest rotations, with which one head of the first layer starts on the previous token."""
WINDOWS = (20.0, 10.0, 6.0)
"""Biases on the third rotation, with which three more start on about the last 3, 6 and 10 tokens."""


def train_tokenizer(texts: Iterable[str]) -> Any:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(VARYING), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=2048, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token=SPECIAL[0], chat_template=CHAT_TEMPLATE)


def write_untrained(folder: Path, tokenizer: Any, width: int, layers: int) -> None:
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=width,
        intermediate_size=2 * width,
        num_hidden_layers=layers,
        num_attention_heads=width // HEAD_WIDTH,
        attention_bias=True,
        max_position_embeddings=4096,
        rope_parameters={"rope_type": "default", "rope_theta": 1e6},
        initializer_range=0.04,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    torch.manual_seed(0)
    model = LlamaForCausalLM(config)
    _initialise(model)
    _save(folder, model, tokenizer)


@torch.no_grad()
def _initialise(model: Any) -> None:
    """Starts the first layer's heads on nearby tokens and the later layers' on equal ones, whatever the words are.

    From the usual random start, a model this small needs many thousands of steps to tie a word to its neighbour.
    """
    model.model.embed_tokens.weight.normal_(std=1.0)
    model.lm_head.weight.normal_(std=0.1)
    first, *later = attentions = [layer.self_attn for layer in model.model.layers]
    for attention in attentions:
        torch.nn.init.orthogonal_(attention.v_proj.weight)
        torch.nn.init.orthogonal_(attention.o_proj.weight)
    for attention in later:
        _by_rotation(attention.q_proj.weight.normal_(std=0.15))[:, :, :2] = 0  # the fastest rotations spoil a match
        attention.k_proj.weight.copy_(attention.q_proj.weight)

    # Rotary positions turn equal query and key biases into a score that falls with distance.
    queries, keys = _by_rotation(first.q_proj.bias), _by_rotation(first.k_proj.bias)
    amplitudes, angles = torch.tensor(PREVIOUS_TOKEN), model.model.rotary_emb.inv_freq[:3]
    queries[0, 0, :3] = amplitudes
    keys[0, :, :3] = amplitudes * torch.stack((angles.cos(), angles.sin()))
    queries[1:4, 0, 2] = keys[1:4, 0, 2] = torch.tensor(WINDOWS)
    for projection in (first.q_proj, first.k_proj):
        _by_rotation(projection.weight)[0] *= 0.1
        _by_rotation(projection.weight)[1:4, :, :3] = 0
    first.o_proj.weight[:, HEAD_WIDTH:] = 2 * first.v_proj.weight.T[:, HEAD_WIDTH:]  # these heads copy what they see


def _by_rotation(rows: torch.Tensor) -> torch.Tensor:
    """A view of a projection's rows by head, by side of a rotated pair, and by rotation from the fastest."""
    return torch.unflatten(rows, 0, (-1, 2, HEAD_WIDTH // 2))


def write_embedder(folder: Path) -> None:
    """A model with no layers and one dimension for each word of the signs, so a text's vector counts its words.

    A pretrained embedder would take most of a run's time, and the signs have no synonyms for it to find.
    """
    witnesses = [witness for topic in TOPICS.values() for witness in topic.witnesses]
    words = ["[UNK]", "NEWS", "NEAR", *TOPICS, *COLOURS, *MARKS, *witnesses]
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, words[0]))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    config = Qwen3Config(vocab_size=len(words), hidden_size=len(words), num_hidden_layers=0, use_cache=False)
    model = Qwen3Model(config)
    torch.nn.init.eye_(model.embed_tokens.weight)
    _save(folder, model, PreTrainedTokenizerFast(tokenizer_object=tokenizer))


def _save(folder: Path, model: Any, tokenizer: Any) -> None:
    """The folder appears only when it is complete."""
    import_transformers()  # which turns its progress bars off
    draft = folder.with_suffix(".partial")
    model.save_pretrained(draft)
    tokenizer.save_pretrained(draft)
    draft.replace(folder)
