from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText

from videoevolve.engines.narrowing import from_pretrained


@pytest.mark.parametrize(("name", "kind"), [("qwen3", AutoModelForCausalLM), ("smolvlm", AutoModelForImageTextToText)])
def test_the_model_is_the_one_that_transformers_loads(tiny, name, kind):
    ours, report = from_pretrained(kind, Path(tiny(name)), torch.bfloat16)
    theirs = kind.from_pretrained(tiny(name), dtype=torch.bfloat16)
    assert not report["missing_keys"]
    assert (ours.name_or_path, ours.config.to_dict()) == (theirs.name_or_path, theirs.config.to_dict())
    assert ours.generation_config.eos_token_id == theirs.generation_config.eos_token_id
    for tensors in ("named_parameters", "named_buffers"):
        torch.testing.assert_close(dict(getattr(ours, tensors)()), dict(getattr(theirs, tensors)()), rtol=0, atol=0)
