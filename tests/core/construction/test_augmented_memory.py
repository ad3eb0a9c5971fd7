"""Each strategy on each Writer, from a real file to a search hit. Only the models are scripted."""

import json
from dataclasses import replace

import numpy as np
import pytest

from tests.scripted.construction import construction_services, made_up_base
from tests.scripted.engine import ScriptedEngine, minimal_reply, text_of
from tests.scripted.tiny_models import tiny_model
from tests.scripted.videos import make_video
from tests.scripted.wiring import scripted_services
from tests.scripted.writer import COLOURS, colour_of
from videoevolve.core.construction.augment import augment
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.construction.options import AugmentOptions
from videoevolve.core.generation import Decoding
from videoevolve.core.media import Transcript
from videoevolve.core.memory.versions import Memory, load_memory
from videoevolve.engines import open_engine
from videoevolve.evaluation.memories import build_memory
from videoevolve.services.policy.service import PolicyService
from videoevolve.services.writer.service import WriterService
from videoevolve.settings import ModelSettings, WriterSettings, load_settings


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return str(tiny_model(tmp_path_factory.mktemp("model")))


def draw(time):
    """Blue, but red between the Base's samples at 2 and 4 s."""
    picture = np.full((96, 160, 3), COLOURS["red" if 2.1 < time < 3.9 else "blue"], np.uint8)
    picture[30:60, 50:100] = 255  # a picture of one colour is not worth a caption
    return picture


def write(prompt):
    colours = [colour_of(part.jpeg) for message in prompt.messages for part in message.parts if part.jpeg]
    if not prompt.constraint.schema:
        return "A crimson kite fills the picture." if colours == ["red"] else "A clear sky over a lake."
    if "frame_ids" not in prompt.constraint.schema or "red" not in colours:
        return minimal_reply(prompt)
    claim = {"description": "A crimson kite", "frame_ids": [f"f{colours.index('red') + 1}"], "subtitle_ids": []}
    return json.dumps({"records": [claim | {"start": 2, "end": 4, "screen_text": False, "relation": "additional"}]})


def control(prompt):
    wanted = ('{"macro_id":"m0"}', '{"region":"head","frames":8,"modules":["general"]}')
    if "Looks so far" in text_of(prompt.messages):
        return '{"stop":true}'
    return next(choice for choice in wanted if choice in prompt.constraint.choices)


@pytest.mark.parametrize("style", ["captions", "records"])
async def test_a_delta_finds_what_the_base_missed_and_leaves_the_base_alone(tmp_path, model, style):
    async with scripted_services(tmp_path, engine=ScriptedEngine(control)) as scripted:
        settings = WriterSettings(style=style, ocr=False, tokenizer=model)
        services = replace(scripted, writer=WriterService(settings, ScriptedEngine(write), scripted.store))
        media = await services.frames.link(make_video(tmp_path / "a.mp4", 30, draw=draw, gop=10))
        published = await build_memory(services, load_settings(home=tmp_path), media, "a", Transcript(), "test")
        base = (await load_memory(services.store, await services.store.get_version(published.version_id))).base

        async def kites(version_id):
            hits = await services.tools.search((version_id,), "crimson kite", 10)
            return [hit for hit in hits if "kite" in hit.text and hit.layer == "delta"]

        for strategy in ("uniform", "random", "learned"):
            # `random` may stop at once, or take too few frames to see it.
            tries = [await augment(services, base, AugmentOptions(strategy), Decoding(seed=n)) for n in range(8)]
            delta = next(built.delta for built in tries if built.delta.records)
            version = await index_memory(services, Memory(base, delta), ttl=60)
            (hit,) = await kites(version.id)
            assert 2 <= hit.start <= hit.end <= 4 and version.base_id == base.id
        assert not await kites(published.version_id)


@pytest.mark.parametrize("terse", [False, True])
async def test_a_model_with_random_weights_takes_only_legal_actions(model, terse):
    engine, services = open_engine(ModelSettings(name=model)), construction_services()
    services.policy = PolicyService({"controller": engine})
    options = AugmentOptions("learned", frame_budget=8, terse=terse)
    try:
        builds = [
            await augment(services, made_up_base(90), options, Decoding(1.0, seed, True), corrections=False)
            for seed in range(16)
        ]
    finally:
        await engine.close()
    assert all(built.valid for built in builds) and any(built.frames for built in builds)
    assert all(decision.reply.tokens.grammar for built in builds for decision in built.decisions)
