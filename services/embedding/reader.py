"""The reader: an instruction-tuned encoder-decoder, such as Flan-T5, asked about one context. Every call blocks."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from videoevolve.core.ports.reading import Entailment, ShortAnswer
from videoevolve.core.rewards import LETTERS
from videoevolve.engines.hub import model_folder, pick_device, pick_dtype
from videoevolve.engines.pretrained import load_model, load_tokenizer
from videoevolve.engines.resident import Resident

if TYPE_CHECKING:
    import torch

MAX_TOKENS = 1024
ANSWER_TOKENS = 20
MOST_UNKNOWN = 0.03
"""The share of a prompt's tokens that may be missing from the vocabulary. Above it, the reader cannot read the text."""
REFUSAL = "unanswerable"


class Reader:
    def __init__(self, name: str) -> None:
        self._name = name
        self._loaded = Resident(self._load)

    def extract(self, question: str, context: str) -> ShortAnswer | None:
        """The reader is offered a refusal and then kept from it, so one pass gives its doubt and its best answer."""
        model, tokenizer = self._loaded.get()
        import torch

        request = f'Read this and answer the question. If the question is unanswerable, say "{REFUSAL}".'
        if (prompt := self._encode(f"{request}\n\n{context}\n\n{question}")) is None:
            return None
        refusal = tokenizer.encode(REFUSAL).ids[0]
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
        return ShortAnswer(tokenizer.decode(ids).strip(), math.log((1 - refused) / refused), logprob)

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
        model, tokenizer = self._loaded.get()
        import torch

        if (prompt := self._encode(text)) is None:
            return ()
        # The last token of a word, since a rare letter is spelled as a space and then itself.
        ids = [tokenizer.encode(word, add_special_tokens=False).ids[-1] for word in words]
        start = torch.tensor([[model.config.decoder_start_token_id]], device=model.device)
        with torch.inference_mode():
            logits = model(input_ids=prompt, decoder_input_ids=start, use_cache=False).logits[0, 0, ids]
        return tuple(logits.float().log_softmax(-1).tolist())

    def _encode(self, text: str) -> "torch.Tensor | None":
        model, tokenizer = self._loaded.get()
        import torch

        ids = tokenizer.encode(text).ids
        if ids.count(tokenizer.token_to_id("<unk>")) > MOST_UNKNOWN * len(ids):
            return None
        return torch.tensor([ids], device=model.device)

    def _load(self) -> tuple[Any, Any]:
        folder = model_folder(self._name)
        tokenizer = load_tokenizer(folder)
        tokenizer.enable_truncation(MAX_TOKENS, direction="left")  # the question comes last
        return load_model("AutoModelForSeq2SeqLM", folder, pick_dtype("auto", pick_device())), tokenizer
