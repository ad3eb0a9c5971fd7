"""Turns messages into token ids and pictures into tensors, by the model's own chat template and processor.

Sampling and training both use this, so they see the same tokens.
"""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from videoevolve.core.errors import InputError, ModelRejected
from videoevolve.core.generation import Message, Tokens
from videoevolve.engines.checkpoints import base_of, read_config
from videoevolve.engines.hub import CONFIGS, first_line, import_transformers, model_folder

# Unicode keeps these two code points for a program's own use.
SEAM = "\ufdd0"
"""A marker that is put inside any special token, such as `<|im_end|>`, that a user's text spells out.

The text on its two sides is tokenized separately, so the special token never forms.
"""
SLOT = "\ufdd1"
"""A marker that stands for an assistant's words. Rendering it shows what the template writes around a reply."""


@dataclass(frozen=True, slots=True)
class Layout:
    """The token ids that replace one picture's placeholder, and its patch grid if the model has one."""

    ids: list[int]
    grid: torch.Tensor | None


def pictures(messages: Sequence[Message]) -> list[bytes]:
    return [part.jpeg for message in messages for part in message.parts if part.jpeg]


class Template:
    """One model's tokenizer, processor and chat template."""

    def __init__(self, name: str) -> None:
        import_transformers()
        from transformers import AutoConfig, AutoProcessor, AutoTokenizer

        self.name = name
        config, folder = read_config(name), model_folder(base_of(name), CONFIGS)
        try:
            self.processor = AutoProcessor.from_pretrained(folder) if "vision_config" in config else None
            self.tokenizer = self.processor.tokenizer if self.processor else AutoTokenizer.from_pretrained(folder)
            self.vocab_size: int = AutoConfig.from_pretrained(folder).get_text_config().vocab_size
        except (OSError, ValueError) as error:
            raise ModelRejected(f"Could not load the tokenizer of {name}: {first_line(error)}") from None
        self._chat_template = (self.processor or self.tokenizer).chat_template or self.tokenizer.chat_template
        if not self._chat_template:
            raise ModelRejected(f"{name} has no chat template: use an instruction-tuned model")
        if self.processor and hasattr(self.processor.image_processor, "do_image_splitting"):
            self.processor.image_processor.do_image_splitting = False

        self.stop_ids = _stop_ids(self.tokenizer, folder)
        self.special_ids = {index for index, token in self.tokenizer.added_tokens_decoder.items() if token.special}
        self.image_id: int = self.processor.image_token_id if self.processor else -1
        self.placeholders = sorted({self.image_id, getattr(self.processor, "video_token_id", None) or -1} - {-1})
        markup = [
            token.content
            for token in self.tokenizer.added_tokens_decoder.values()
            if token.special or re.fullmatch("<.+>", token.content)
        ]
        # A saved tokenizer may carry a length limit, and would then shorten prompts without a word.
        self.tokenizer.backend_tokenizer.no_truncation()
        self.tokenizer.backend_tokenizer.no_padding()
        self._markup = re.compile(f"(?={'|'.join(map(re.escape, markup))}).")
        self._layouts: dict[tuple[int, int], Layout] = {}

    def encode(self, messages: Sequence[Message], previous: Tokens | None = None) -> list[int]:
        """The ids of the prompt, up to where the assistant's reply begins.

        In a conversation, `previous` has the exact tokens up to the end of the last reply. They are reused, because
        tokenizing that text again might give other ids than those that were sampled.
        """
        if previous is None:
            return self._expand(self._tokenize(self._render(messages)), pictures(messages))
        turns = [index for index, message in enumerate(messages) if message.role == "assistant"]
        if not turns:
            raise InputError("A prompt that continues earlier tokens needs an assistant turn")
        newer = messages[turns[-1] + 1 :]
        bridge = self._tokenize(self._around_reply(newer)[1])
        if previous.output_ids[-1:] == tuple(bridge[:1]):
            del bridge[0]
        return [*previous.input_ids, *previous.output_ids, *self._expand(bridge, pictures(newer))]

    def text_ids(self, text: str) -> list[int]:
        """The ids of plain text, in which nothing counts as a special token."""
        return self._tokenize(self._plain(text))

    def reply_ids(self, text: str) -> list[int]:
        """The ids of a whole reply: the text, then the token that ends the turn."""
        return [*self.text_ids(text), self._end_of_turn]

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.backend_tokenizer.decode(ids, skip_special_tokens=True)).strip()

    @cached_property
    def lead(self) -> str:
        """The space that some templates put between the end of a prompt and an assistant's words."""
        before, prompt = self._around_reply(())[0], self._render([Message.of("user", "?")])
        return before.removeprefix(prompt) if before.startswith(prompt) else ""

    def layout(self, jpeg: bytes) -> Layout:
        """The tokens of a picture. They depend only on its size, so they are cached by that."""
        self._require_vision()
        size = _open(jpeg).size
        if size not in self._layouts:
            inputs = self._process([jpeg])
            self._layouts[size] = Layout(inputs["input_ids"][0].tolist(), inputs.get("image_grid_thw"))
        return self._layouts[size]

    def spans(self, ids: list[int], jpegs: Sequence[bytes]) -> Iterator[tuple[int, int]]:
        """Where each picture's layout starts and ends in `ids`."""
        layouts = [self.layout(jpeg).ids for jpeg in jpegs]
        if sum(layout.count(self.image_id) for layout in layouts) != ids.count(self.image_id):
            raise InputError("The earlier tokens and the messages do not hold the same pictures")
        end = 0
        for layout in layouts:
            start = ids.index(self.image_id, end) - layout.index(self.image_id)
            end = start + len(layout)
            yield start, end

    def picture_inputs(self, jpegs: Sequence[bytes]) -> dict[str, torch.Tensor]:
        """The pixel arguments of a forward pass over one sequence."""
        inputs = self._process(jpegs) if jpegs else {}
        return {key: inputs[key] for key in inputs if key not in ("input_ids", "attention_mask", "mm_token_type_ids")}

    def model_inputs(self, ids: Sequence[int], jpegs: Sequence[bytes]) -> dict[str, torch.Tensor]:
        """Every argument of a forward pass over one sequence."""
        inputs = {"input_ids": torch.tensor([ids]), **self.picture_inputs(jpegs)}
        if "image_grid_thw" in inputs:
            inputs["mm_token_type_ids"] = (inputs["input_ids"] == self.image_id).int()
        return inputs

    def processor_inputs(self, messages: Sequence[Message]) -> Any:
        """The arguments of `generate`, as the model's own processor makes them from the rendered prompt."""
        text, jpegs = self._render(messages), pictures(messages)
        if not jpegs:
            return self.tokenizer([text], add_special_tokens=False, return_token_type_ids=False, return_tensors="pt")
        self._require_vision()
        return self._process(jpegs, text)

    def save(self, folder: Path | str) -> None:
        """Writes the tokenizer and processor. With these beside its weights, a checkpoint loads by its path."""
        (self.processor or self.tokenizer).save_pretrained(folder)

    @cached_property
    def _end_of_turn(self) -> int:
        closing = self._tokenize(self._around_reply(())[1])
        return next((token for token in closing if token in self.stop_ids), self.stop_ids[0])

    def _around_reply(self, newer: Sequence[Message]) -> list[str]:
        """The template's text before a reply, and its text after the reply with the `newer` messages."""
        return self._render([Message.of("user", "?"), Message.of("assistant", SLOT), *newer]).split(SLOT, 1)

    def _render(self, messages: Sequence[Message]) -> str:
        chat = [{"role": message.role, "content": self._content(message)} for message in messages]
        return str(
            self.tokenizer.apply_chat_template(
                chat,
                chat_template=self._chat_template,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
            )
        )

    def _content(self, message: Message) -> str | list[dict[str, str]]:
        content: list[dict[str, str]] = []
        for shown, parts in groupby(message.parts, lambda part: bool(part.jpeg)):
            if shown:
                content += [{"type": "image"} for _ in parts]
            else:
                content.append({"type": "text", "text": self._plain("".join(part.text for part in parts))})
        return content if self.processor and content else "".join(item.get("text", "") for item in content)

    def _plain(self, text: str) -> str:
        """The text with a `SEAM` inside each special token that it spells, and without invalid characters."""
        whole = text.encode(errors="replace").decode().replace(SEAM, "")
        return self._markup.sub(rf"\g<0>{SEAM}", whole)

    def _tokenize(self, text: str) -> list[int]:
        encode = self.tokenizer.backend_tokenizer.encode
        return [token for piece in text.split(SEAM) for token in encode(piece, add_special_tokens=False).ids]

    def _expand(self, ids: list[int], jpegs: Sequence[bytes]) -> list[int]:
        """The ids with each picture's placeholder replaced by its tokens."""
        layouts = iter([self.layout(jpeg).ids for jpeg in jpegs])
        return [new for token in ids for new in (next(layouts) if token == self.image_id else (token,))]

    def _require_vision(self) -> None:
        if not self.processor:
            raise ModelRejected(f"{self.name} is a text-only model, and this work needs one that sees pictures")

    def _process(self, jpegs: Sequence[bytes], text: str = "") -> Any:
        """Runs the model's processor. Without `text`, the prompt is only the pictures' placeholders."""
        assert self.processor
        return self.processor(
            text=[text or self.processor.image_token * len(jpegs)],
            images=[[_open(jpeg).convert("RGB") for jpeg in jpegs]],
            add_special_tokens=False,
            return_tensors="pt",
        )


def _open(jpeg: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(jpeg))
    except OSError:
        raise InputError("A picture in the prompt cannot be read") from None


def _stop_ids(tokenizer: Any, folder: Path) -> list[int]:
    """The tokens that end a reply. Like vLLM, this takes both the tokenizer's and the generation config's."""
    from transformers import GenerationConfig

    listed = None
    if (folder / "generation_config.json").is_file():
        listed = GenerationConfig.from_pretrained(folder).eos_token_id
    ids = [tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])]
    return list(dict.fromkeys(token for token in ids if token is not None))
