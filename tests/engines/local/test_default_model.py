"""The default model itself, in whatever precision this machine picks."""

import io

from PIL import Image

from videoevolve.core.generation import Message, Part, Prompt
from videoevolve.settings import LOCAL_MODEL


async def test_it_sees_a_picture_and_weighs_options(engine_for):
    engine, file = engine_for(LOCAL_MODEL, dtype="auto"), io.BytesIO()
    Image.new("RGB", (896, 504), "green").save(file, "JPEG")
    shown = Part(jpeg=file.getvalue())
    reply = await engine.sample(Prompt((Message("user", (shown, Part("What colour is this?"))),), max_tokens=12))
    assert "green" in reply.text.lower()
    assert reply.input_tokens < (await engine.describe()).image_tokens + 20
    question = Part("What colour is this?\nA. red\nB. green\nC. white\nAnswer with the letter.")
    scores = await engine.score((Message("user", (shown, question)),), "Answer:", ("A", "B", "C"))
    assert max(scores) == scores[1]
