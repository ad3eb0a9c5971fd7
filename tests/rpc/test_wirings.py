"""The Writer and the embedder on both wirings. The other services' own suites take `WIRINGS`."""

import cv2
import numpy as np
import pytest

from tests.scripted.engine import ScriptedEngine
from tests.scripted.memories import base_of, video_of
from tests.scripted.remote import WIRINGS, reached
from tests.scripted.server import ScriptedServer
from videoevolve.core.errors import BadReply, BrokenIndex, InputError
from videoevolve.core.limits import MAX_DURATION
from videoevolve.core.media import Cue, Frame, Sound, Window
from videoevolve.core.memory.versions import Embedders, Memory, version_of
from videoevolve.core.metering import metered
from videoevolve.core.ports.writer import MacroBrief, Observation, Observed
from videoevolve.engines import open_engine
from videoevolve.services.embedding.service import EmbeddingService
from videoevolve.services.store.service import StoreService
from videoevolve.services.writer.service import WriterService
from videoevolve.settings import EmbeddingSettings, ModelSettings, StoreSettings, WriterSettings

FRAME = Frame("k0", 1.0, 16, 16, b"\xff\xd8 a picture")


@pytest.fixture
async def store(tmp_path):
    store = StoreService(StoreSettings(), tmp_path / "store")
    yield store
    await store.close()


@pytest.mark.parametrize("wiring", WIRINGS)
async def test_the_writers_contract(store, wiring):
    engine = ScriptedEngine()
    service = WriterService(WriterSettings(style="records", ocr=False, speech_model=""), engine, store)
    async with reached("writer", service, wiring) as writer:
        assert await writer.describe() == await service.describe()
        notes = await writer.write_macro("video", Window(0, 30, (FRAME,)), (Cue(1, 2, "Grüß Gott"),), 30.0)
        shown = engine.prompts[0].messages[-1].parts
        assert notes.summary == "scripted" and "Grüß Gott" in shown[-1].text
        assert [part.jpeg for part in shown if part.jpeg] == [FRAME.jpeg]
        grouping = await writer.group("video", (MacroBrief("m0", 0, 30, "label", "summary", ()),))
        assert [group.macro_ids for group in grouping.groups] == [("m0",)]
        look = Observation(0, 30, (FRAME,), (), ("general",), (), 256, may_repair=False)
        assert await writer.observe("video", look) == Observed((), 1)
        assert await writer.read_text(()) == await writer.count_tokens(()) == ()
        with pytest.raises(InputError, match="off"):
            await writer.transcribe("video", Sound(0, 1, bytes(32_000)), "")
        engine.reply = lambda prompt: "not JSON"
        with pytest.raises(BadReply):
            await writer.write_macro("video", Window(30, 60, (FRAME,)), (), 60.0)


@pytest.mark.parametrize("wiring", WIRINGS)
async def test_the_embedders_contract(wiring, tmp_path):
    with ScriptedServer() as server:
        service = EmbeddingService(EmbeddingSettings(model="scripted", url=server.url, image_model=""))
        async with reached("embedding", service, wiring) as embedding:
            assert await embedding.describe() == Embedders("scripted")
            documents = await embedding.embed_documents("scripted", ("a red kite", "a slow train"))
            query = await embedding.embed_queries("scripted", ("train",))
            assert documents.dtype == np.float32 and np.allclose(np.linalg.norm(documents, axis=1), 1)
            assert (documents @ query.T).argmax() == 1
            assert len(await embedding.embed_documents("scripted", ())) == 0
            with pytest.raises(BrokenIndex):
                await embedding.embed_images("", (FRAME.jpeg,))
            with pytest.raises(BrokenIndex):
                await embedding.embed_captions(str(tmp_path), ("a path is not a model's name",))
        await service.close()


@pytest.mark.parametrize("wiring", WIRINGS)
async def test_the_reading_models_contract(wiring):
    """With the default models."""
    service = EmbeddingService(EmbeddingSettings())
    text, foreign = (
        "The crossing takes 20 minutes. Dogs are not allowed.",
        "Переправа занимает двадцать минут, с собаками нельзя.",
    )
    async with reached("embedding", service, wiring) as reading:
        assert (await reading.interpret("Are dogs allowed?")).form.yes_no > 0.5
        other, answering = await reading.rerank("How long is the crossing?", ("Tea is served.", text))
        assert answering > other
        assert (await reading.extract("How long is the crossing?", text)).text == "20 minutes"
        assert await reading.extract("Сколько?", foreign) is await reading.judge("Можно?", foreign) is None
        hour, minutes = await reading.choose("How long is the crossing?", text, ("an hour", "20 minutes"))
        assert minutes > hour and (await reading.judge("Are dogs allowed?", text)).contradicted > 0.5
        (denied,) = await reading.entail((foreign,), ("Dogs are welcome.",))
        assert denied.contradicted > denied.entailed
        labels = await reading.known_objects()
        assert len(labels) == 80 and "person" in labels
        blank = cv2.imencode(".jpg", np.zeros((96, 160, 3), np.uint8))[1].tobytes()
        assert not [box for found in await reading.detect((blank,)) for box in found.boxes if box.score > 0.9]


async def test_a_48_hour_base_crosses_whole(store):
    video = video_of(duration=MAX_DURATION)
    moments = [(start, start + 5, f"something happens at {start} s " * 40) for start in range(0, int(MAX_DURATION), 60)]
    base = base_of(video, events=moments)
    async with reached("store", store) as remote:
        await remote.add_video(video)
        await remote.put_version(version_of(Memory(base), Embedders("text")), base, None, 60.0)
        assert await remote.get_base(video.id, base.id) == base


@pytest.mark.parametrize("wiring", WIRINGS)
async def test_tokens_are_counted_for_the_caller_even_when_the_call_fails(store, wiring):
    with ScriptedServer() as server:
        engine = open_engine(ModelSettings(name="scripted", url=server.url))
        service = WriterService(WriterSettings(style="records", ocr=False, speech_model=""), engine, store)
        async with reached("writer", service, wiring) as writer:
            with metered() as written:
                await writer.write_macro("video", Window(0, 30, (FRAME,)), (), 60.0)
            server.reply = lambda _: "no"
            with metered() as failed, pytest.raises(BadReply):
                await writer.write_macro("video", Window(30, 60, (FRAME,)), (), 60.0)
        await engine.close()
    assert written.output_tokens > 0
    assert failed.input_tokens > 2 * written.input_tokens > 0  # the prompt, and its repair
    assert failed.output_tokens == 2
