"""Works out which tokens a constraint allows at each step of a reply, with xgrammar, as vLLM does.

Sampling and training both use this, so they agree on the legal tokens.
"""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import xgrammar
from numpy.typing import NDArray

from videoevolve.core.errors import InputError
from videoevolve.core.generation import Constraint
from videoevolve.engines.hub import first_line
from videoevolve.engines.template import Template

Mask = NDArray[np.bool_]


@lru_cache(maxsize=1024)
def ebnf(constraint: Constraint) -> str:
    """The constraint as a grammar: compact JSON for a schema, one rule for choices, and empty for no constraint."""
    if constraint.choices:
        return "root ::= " + " | ".join(json.dumps(choice, ensure_ascii=False) for choice in constraint.choices)
    if not constraint.schema:
        return ""
    try:
        grammar = xgrammar.Grammar.from_json_schema(constraint.schema, any_whitespace=False, separators=(",", ":"))
    except RuntimeError as error:
        raise InputError(f"The reply's schema cannot be enforced: {first_line(error)}") from None
    # xgrammar lets raw control characters into a string of bounded length, and JSON does not.
    return str(grammar).replace(r"[^\"\\\r\n]", r"[^\0-\x1f\"\\]")


class Matcher:
    """Follows one reply through a grammar. Without a grammar, every token is legal except a picture's placeholder."""

    def __init__(self, template: Template, matcher: Any = None) -> None:
        self._template = template
        self._matcher = matcher
        self._bits = np.empty((1, (template.vocab_size + 31) // 32), np.int32)

    def legal(self) -> Mask:
        """A mask over the vocabulary of the tokens that may come next."""
        if self._matcher is None:
            mask = np.ones(self._template.vocab_size, np.bool_)
            mask[self._template.placeholders] = False
            return mask
        self._matcher.fill_next_token_bitmask(self._bits)
        bits = np.unpackbits(self._bits.view(np.uint8), count=self._template.vocab_size, bitorder="little")
        return bits.view(np.bool_)

    def accept(self, token: int) -> None:
        if self._matcher is not None and not self._matcher.accept_token(token):
            raise InputError(f"The grammar does not allow token {token} where the reply has it")

    def fixed_text(self) -> str:
        """The text that must come next, though it may be spelled with different tokens."""
        try:
            return "" if self._matcher is None else str(self._matcher.find_jump_forward_string())
        except UnicodeDecodeError:  # it starts or ends inside a character
            return ""


class Grammars:
    """Compiles grammars for one model's vocabulary, and caches them."""

    def __init__(self, template: Template) -> None:
        self._template = template
        self._compiled = lru_cache(maxsize=1024)(self._compile)
        self._compiler: Any = None

    def matcher(self, grammar: str) -> Matcher:
        if not grammar:
            return Matcher(self._template)
        matcher = xgrammar.GrammarMatcher(self._compiled(grammar), override_stop_tokens=self._template.stop_ids)
        return Matcher(self._template, matcher)

    def replay(self, grammar: str, output_ids: Sequence[int]) -> Mask:
        """The mask of legal tokens at each step of a reply that was sampled earlier, its stop token included."""
        matcher = self.matcher(grammar)
        masks = np.empty((len(output_ids), self._template.vocab_size), np.bool_)
        for row, token in enumerate(output_ids):
            masks[row] = matcher.legal()
            matcher.accept(token)
        return masks

    def _compile(self, grammar: str) -> Any:
        self._compiler = self._compiler or xgrammar.GrammarCompiler(
            vocabulary(self._template), max_threads=1, cache_limit_bytes=2**27
        )
        return self._compiler.compile_grammar(grammar)


def vocabulary(template: Template) -> Any:
    """The tokenizer's vocabulary for xgrammar. Special tokens are blanked, so that no JSON string can hold one."""
    tokenizer = template.tokenizer
    info = xgrammar.TokenizerInfo.from_huggingface(
        tokenizer, vocab_size=template.vocab_size, stop_token_ids=template.stop_ids
    )
    words = [""] * template.vocab_size
    for word, index in tokenizer.get_vocab().items():
        if index < template.vocab_size and index not in template.special_ids:
            words[index] = word
    return xgrammar.TokenizerInfo.from_vocab_and_metadata(words, info.dump_metadata())
