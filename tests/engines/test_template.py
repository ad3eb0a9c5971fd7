import io

import pytest
from PIL import Image

from tests.scripted.tiny_models import KINDS, picture
from videoevolve.core.errors import InputError
from videoevolve.core.generation import Message, Part, Tokens
from videoevolve.engines.template import SEAM, Template


@pytest.mark.parametrize("kind", KINDS)
def test_text_stays_text(kind, tiny):
    template = Template(tiny(kind))
    markup = template.tokenizer.get_added_vocab()
    text = "".join(markup) + " <<think>>"

    def special(*parts):
        return [token for token in template.encode([Message("user", parts)]) if token in markup.values()]

    innocent = special(Part("hello"))
    assert special(Part(text)) == innocent
    assert special(*map(Part, text)) == innocent
    assert special(Part(SEAM.join(text) + "\ud800")) == innocent
    assert template.decode(template.text_ids(text)) == text


@pytest.mark.parametrize("kind", ["qwen3_vl", "smolvlm"])
def test_a_prompt_is_what_the_models_own_processor_makes(kind, tiny):
    template, jpegs = Template(tiny(kind)), [picture(), picture(1, (64, 128))]
    ids = template.encode([Message("user", (Part(jpeg=jpegs[0]), Part("door"), Part(jpeg=jpegs[1])))])
    images = [{"type": "image", "image": Image.open(io.BytesIO(jpeg))} for jpeg in jpegs]
    chat = [{"role": "user", "content": [images[0], {"type": "text", "text": "door"}, images[1]]}]
    theirs = template.processor.apply_chat_template(
        chat, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
    )
    for name, tensor in template.model_inputs(ids, jpegs).items():
        assert tensor.tolist() == theirs[name].tolist()


@pytest.mark.parametrize("stopped", [True, False])
def test_earlier_tokens_are_kept_as_drawn_and_the_turn_is_closed_once(tiny, stopped):
    template, question = Template(tiny("qwen3_5")), Message.of("user", "What?")
    prompt = template.encode([question])
    letters = [token for letter in "door" for token in template.text_ids(letter)]
    previous = Tokens(tuple(prompt), (*letters, *template.stop_ids[:stopped]), (), "", 1.0)
    ids = template.encode([question, Message.of("assistant", "door"), Message.of("user", "More")], previous)
    assert ids[: len(prompt) + 4] == prompt + letters
    turn = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n<think></think>"
    assert template.tokenizer.decode(ids) == turn.format("What?") + "door<|im_end|>\n" + turn.format("More")


def test_a_broken_picture_is_named(tiny):
    with pytest.raises(InputError, match="picture"):
        Template(tiny("smolvlm")).encode([Message("user", (Part(jpeg=b"no picture"),))])
