"""Real architectures with random weights, small enough to make in a test."""

import io

import numpy as np
from PIL import Image

from videoevolve.engines.hub import import_transformers

KINDS = ("qwen3", "qwen3_vl", "qwen3_5", "smolvlm")
TEXT_KINDS = ("qwen3", "qwen2", "llama", "gemma2", "gpt2")
TEXT = (
    'What is said at the start of the video? The red door opens. {"tool":"search","query":"door","answer":"yes"} '
    "user assistant system Answer: A B C D STOP 0 1 2 3"
)
QWEN_TOKENS = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
SMOL_TOKENS = ["<image>", "<fake_token_around_image>", "<global-img>"]
# Like Qwen3.5's, this writes a think block in the prompt and none in earlier turns, so history is not a prefix.
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.content is string %}{{ m.content }}{% else %}"
    "{% for c in m.content %}{% if c.type == 'image' %}PICTURE{% else %}{{ c.text }}{% endif %}{% endfor %}"
    "{% endif %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\nTHINK{% endif %}"
)
THINK = "<think>{% if enable_thinking is false %}</think>{% endif %}"


def picture(seed=0, size=(96, 64)):
    """A JPEG of noise."""
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size[::-1], 3), np.uint8)).save(file, "JPEG")
    return file.getvalue()


def tiny_model(folder, kind="qwen3", seed=0, **text_config):
    """Save a model with its tokenizer and processor, and return its path. `kind` is listed above, or is "llava"."""
    import_transformers()
    import torch
    import transformers as hf

    tokenizer = _tokenizer(kind)
    text = {
        "vocab_size": len(tokenizer) + 3,  # real models pad their output layer too
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 16,
        "max_position_embeddings": 4096,
        "initializer_range": 0.1,
        "bos_token_id": None,
        "eos_token_id": tokenizer.eos_token_id,
        "pad_token_id": tokenizer.pad_token_id,
    } | text_config
    if kind in TEXT_KINDS:
        config, processor = hf.AutoConfig.for_model(kind, **text), tokenizer
    elif kind == "llava":
        config, processor = _llava(text, tokenizer)
    else:
        config, processor = _smolvlm(text, tokenizer) if kind == "smolvlm" else _qwen(kind, text, tokenizer)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        model = (hf.AutoModelForCausalLM if kind in TEXT_KINDS else hf.AutoModelForImageTextToText).from_config(config)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def _tokenizer(kind):
    from tokenizers import ByteLevelBPETokenizer
    from transformers import PreTrainedTokenizerFast

    marked = kind in ("smolvlm", "llava")
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *(SMOL_TOKENS if marked else QWEN_TOKENS)]
    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator([TEXT], 400, min_frequency=1, show_progress=False, special_tokens=special)
    bpe.add_tokens(["<think>", "</think>"])
    shown = "<image>" if marked else "<|vision_start|><|image_pad|><|vision_end|>"
    return PreTrainedTokenizerFast(
        tokenizer_object=bpe._tokenizer,
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        chat_template=TEMPLATE.replace("PICTURE", shown).replace("THINK", THINK if kind == "qwen3_5" else ""),
    )


def _qwen(kind, text, tokenizer):
    import transformers as hf

    vision = {"depth": 2, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "num_position_embeddings": 16}
    vision |= {"out_hidden_size": text["hidden_size"], "initializer_range": 0.1}
    text.setdefault("rope_parameters", {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 2, 2]})
    if kind == "qwen3_vl":
        vision["deepstack_visual_indexes"] = [0, 1]
    else:
        text["rope_parameters"]["partial_rotary_factor"] = 1.0
        text |= {"layer_types": ["linear_attention", "full_attention"]}
        text = {"linear_key_head_dim": 8, "linear_value_head_dim": 8} | text
        text |= {"linear_num_key_heads": 2, "linear_num_value_heads": 4}
    names = ("vision_start_token_id", "vision_end_token_id", "image_token_id", "video_token_id")
    ids = dict(zip(names, tokenizer.convert_tokens_to_ids(QWEN_TOKENS), strict=True))
    config = (hf.Qwen3VLConfig if kind == "qwen3_vl" else hf.Qwen3_5Config)(
        text_config=text, vision_config=vision, **ids
    )
    images = hf.Qwen2VLImageProcessor(patch_size=16, size={"shortest_edge": 32 * 32, "longest_edge": 128 * 128})
    return config, hf.Qwen3VLProcessor(images, tokenizer, hf.Qwen3VLVideoProcessor(), tokenizer.chat_template)


def _llava(text, tokenizer):
    import transformers as hf

    vision = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = hf.LlavaConfig(
        text_config=text | {"model_type": "llama"},
        vision_config=vision | {"model_type": "clip_vision_model", "image_size": 32, "patch_size": 8},
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
    )
    images = hf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    return config, hf.LlavaProcessor(images, tokenizer, 8, "default", tokenizer.chat_template, "<image>", 1)


def _smolvlm(text, tokenizer):
    import transformers as hf

    vision = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = hf.SmolVLMConfig(
        text_config=text | {"model_type": "llama"},
        vision_config=vision | {"image_size": 64, "patch_size": 4},
        scale_factor=4,
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=tokenizer.pad_token_id,
    )
    images = hf.SmolVLMImageProcessor(size={"longest_edge": 128}, max_image_size={"longest_edge": 64})
    return config, hf.SmolVLMProcessor(images, tokenizer, hf.SmolVLMVideoProcessor(), 16, tokenizer.chat_template)
