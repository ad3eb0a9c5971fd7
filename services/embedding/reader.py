"""The reader: an instruction-tuned encoder-decoder, such as Flan-T5, asked about one context. Every call blocks."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from videoevolve.core.ports.reading import Entailment, ShortAnswer
from videoevolve.core.rewards import LETTERS
from videoevolve.engines.pretrained import text_model
from videoevolve.engines.tokenizer_process import TokenizerProcess

if TYPE_CHECKING:
    import torch

MAX_TOKENS = 1024
ANSWER_TOKENS = 20
MOST_UNKNOWN = 0.03
"""The share of a prompt's tokens that may be missing from the vocabulary. Above it, the reader cannot read the text."""
REFUSAL = "unanswerable"


class PassageReader:
    def __init__(self, name: str) -> None:
        self._name = name

    def extract(self, question: str, context: str) -> ShortAnswer | None:
        """The reader is offered a refusal and then kept from it, so one pass gives its doubt and its best answer."""
        model, tokenizer = self._loaded()
        import torch

        request = f'Read this and answer the question. If the question is unanswerable, say "{REFUSAL}".'
        if (prompt := self._encode(f"{request}\n\n{context}\n\n{question}")) is None:
            return None
        refusal = tokenizer.token_ids([REFUSAL])[0][0]
        with torch.inference_mode():
            output = model.generate(
                prompt,
                max_new_tokens=ANSWER_TOKENS,
                do_sample=False,
                begin_suppress_tokens=[refusal],
                output_logits=True,
                return_dict_in_generate=True,
            )
        ids = output.sequences[0, 1:].tolist()
        logprobs = torch.cat(output.logits).float().log_softmax(-1)
        refused = min(max(float(logprobs[0, refusal].exp()), 1e-4), 1 - 1e-4)
        logprob = float(logprobs[range(len(ids)), ids].sum()) - math.log(1 - refused)
        return ShortAnswer(tokenizer.decode([ids])[0].strip(), math.log((1 - refused) / refused), logprob)

    def choose(self, question: str, context: str, options: Sequence[str]) -> tuple[float, ...]:
        letters = LETTERS[: len(options)]
        listed = " ".join(f"{letter}: {option}" for letter, option in zip(letters, options, strict=True))
        request = "Read the article and select the best answer."
        return self._first_word(
            f"{request}\nArticle: {context}\nQuestion: {question}\nOptions: {listed}\nAnswer:", letters
        )

    def judge(self, question: str, context: str) -> Entailment | None:
        options = "OPTIONS:\n- yes\n- it is not possible to tell\n- no"
        prompt = f"{context}\n\nBased on the paragraph above, {question}\n{options}"
        logprobs = self._first_word(prompt, ("yes", "no", "it"))
        return Entailment(math.exp(logprobs[0]), math.exp(logprobs[1])) if logprobs else None

    def _first_word(self, text: str, words: Sequence[str]) -> tuple[float, ...]:
        """The log-probability, among these words, that the reply begins with each."""
        model, tokenizer = self._loaded()
        import torch

        if (prompt := self._encode(text)) is None:
            return ()
        # The last token of a word, since a rare letter is spelled as a space and then itself.
        ids = [word_ids[-1] for word_ids in tokenizer.token_ids(words)]
        start = torch.tensor([[model.config.decoder_start_token_id]], device=model.device)
        with torch.inference_mode():
            logits = model(input_ids=prompt, decoder_input_ids=start, use_cache=False).logits[0, 0, ids]
        return tuple(logits.float().log_softmax(-1).tolist())

    def _encode(self, text: str) -> "torch.Tensor | None":
        _, tokenizer = self._loaded()
        ids = tokenizer.encode([text], MAX_TOKENS, truncation_side="left")["input_ids"]  # the question comes last
        if ids[0].tolist().count(tokenizer.token_id("<unk>")) > MOST_UNKNOWN * ids.numel():
            return None
        return ids

    def _loaded(self) -> tuple[Any, TokenizerProcess]:
        return text_model("AutoModelForSeq2SeqLM", self._name)
