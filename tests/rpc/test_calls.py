"""A call through gRPC behaves as the same call in process."""

import asyncio
import logging
from contextlib import aclosing
from types import SimpleNamespace as Service

import grpc
import numpy as np
import pytest

from tests.scripted.remote import reached, rpc_settings
from videoevolve.core import errors
from videoevolve.core.generation import Prompt
from videoevolve.core.media import Frame, Media, Sampling, Window
from videoevolve.core.ports.store import Neighbours, Partition
from videoevolve.core.tracing import request_id
from videoevolve.rpc.deadlines import deadline, time_left
from videoevolve.rpc.server import serving
from videoevolve.rpc.v1 import frames_pb2, store_pb2

MEDIA = Media("video", 1.0, 16, 16, False, "video/mp4", 6)
ERRORS = [kind for kind in vars(errors).values() if isinstance(kind, type) and "code" in vars(kind)]


def raising(error):
    async def method(*arguments):
        raise error

    return method


class Waiting:
    """A method that never returns, and notes that it was cancelled."""

    def __init__(self):
        self.started, self.cancelled = asyncio.Event(), asyncio.Event()

    async def __call__(self, *arguments):
        self.started.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.cancelled.set()


class Uploads:
    def __init__(self):
        self.kept, self.started, self.ended = [], asyncio.Event(), asyncio.Event()

    async def upload(self, chunks):
        self.started.set()
        try:
            self.kept.append(b"".join([chunk async for chunk in chunks]))
            return MEDIA
        finally:
            self.ended.set()


@pytest.mark.parametrize("kind", ERRORS)
async def test_an_error_keeps_its_class_and_its_message(kind):
    async with reached("store", Service(video_ids=raising(kind("no “видео” at 100%\n")))) as store:
        with pytest.raises(kind) as caught:
            await store.video_ids()
    assert (type(caught.value), str(caught.value)) == (kind, "no “видео” at 100%\n")


async def test_a_very_long_message_is_shortened_and_keeps_its_class():
    async with reached("store", Service(video_ids=raising(errors.NotFound("🎬" * 100_000)))) as store:
        with pytest.raises(errors.NotFound, match="🎬🎬"):
            await store.video_ids()


async def test_a_bug_is_logged_and_its_details_stay_on_the_server(caplog):
    async with reached("store", Service(video_ids=raising(KeyError("hunter2")))) as store:
        with pytest.raises(errors.VideoEvolveError, match="store service failed with KeyError") as caught:
            await store.video_ids()
    assert "hunter2" in caplog.text and "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("role", "prompt", "cause"),
    [("director", Prompt(()), "one of retrieval, controller"), ("retrieval", Prompt((), seed=2**70), "out of range")],
)
async def test_a_value_outside_its_type_is_the_callers_error(role, prompt, cause):
    async with reached("policy", Service()) as policy:
        with pytest.raises(errors.InputError, match=cause):
            await policy.sample(role, prompt)


async def test_text_that_is_not_unicode_is_the_callers_error():
    async with reached("frames", Service()) as frames:
        with pytest.raises(errors.InputError):
            await frames.holding("\ud800")


async def test_numpy_values_and_keywords_are_accepted():
    async def nearest(partitions, kinds, vector, limit):
        vector /= 2
        return Neighbours((partitions[0].layer,) * limit, (vector.sum(),) * limit)

    async with reached("store", Service(nearest=nearest)) as store:
        found = await store.nearest((Partition("e", "v", "l"),), (), limit=np.int64(2), vector=np.ones((3, 1)).T)
    assert found == Neighbours(("l", "l"), (1.5, 1.5))


async def test_a_message_may_be_far_larger_than_grpcs_default():
    frames = tuple(Frame(str(index), index, 1, 1, bytes([index]) * 2**20) for index in range(48))
    kept = []

    async def put_keyframes(video_id, frames):
        kept.extend(frames)

    async def keyframes(video_id, ids):
        return tuple(kept)

    async with reached("frames", Service(put_keyframes=put_keyframes, keyframes=keyframes)) as client:
        await client.put_keyframes("video", frames)
        assert await client.keyframes("video", ()) == frames


async def test_a_stream_gives_its_items_and_then_its_error():
    async def read(video_id, offset, length):
        yield b"one"
        yield b""
        raise errors.UnreadableMedia("cut short")

    got = []
    async with reached("frames", Service(read=read)) as frames:
        with pytest.raises(errors.UnreadableMedia):
            async for chunk in frames.read("video", 0, 9):
                got.append(chunk)
    assert got == [b"one", b""]


async def test_a_stream_waits_for_its_reader_and_stops_when_the_reader_leaves():
    closed, made = asyncio.Event(), []

    async def read(video_id, offset, length):
        try:
            for index in range(1000):
                made.append(index)
                yield bytes(2**20)
        finally:
            closed.set()

    async with reached("frames", Service(read=read)) as frames:
        async with aclosing(frames.read("video", 0, 9)) as chunks:
            await anext(chunks)
            await asyncio.sleep(0.3)
        await closed.wait()
    assert len(made) < 100


async def test_an_upload_arrives_whole():
    async def chunks():
        for chunk in (b"one", b"", b"two"):
            yield chunk

    service = Uploads()
    async with reached("frames", service) as frames:
        assert await frames.upload(chunks()) == MEDIA
    assert service.kept == [b"onetwo"]


async def test_an_upload_whose_source_fails_raises_that_error_and_is_not_kept():
    service = Uploads()

    async def chunks():
        yield b"one"
        await service.started.wait()
        raise errors.TooLarge("past the limit")

    async with reached("frames", service) as frames:
        with pytest.raises(errors.TooLarge, match="past the limit"):
            await frames.upload(chunks())
        await service.ended.wait()
    assert service.kept == []


async def test_an_upload_that_is_refused_midway_stops_with_the_cause():
    async def endless():
        while True:
            yield bytes(2**16)

    async def upload(chunks):
        await anext(chunks)
        raise errors.DiskFull("no room")

    async with reached("frames", Service(upload=upload)) as frames:
        for _ in range(50):
            with pytest.raises(errors.DiskFull, match="no room"):
                await frames.upload(endless())


async def test_cancelling_a_call_cancels_the_work_two_services_away():
    waiting = Waiting()
    async with (
        reached("store", Service(video_ids=waiting)) as store,
        reached("frames", Service(held=store.video_ids)) as frames,
    ):
        call = asyncio.create_task(frames.held())
        await waiting.started.wait()
        call.cancel()
        await waiting.cancelled.wait()
    assert call.cancelled()


async def test_a_deadline_and_a_request_id_are_passed_down(caplog):
    async def video_ids():
        return str(time_left()), request_id.get()

    caplog.set_level(logging.INFO, "videoevolve.rpc")
    request_id.set("abc-123")
    async with (
        reached("store", Service(video_ids=video_ids)) as store,
        reached("frames", Service(held=store.video_ids)) as frames,
    ):
        with deadline(500), deadline(900):
            left, seen = await frames.held()
    assert 0 < float(left) < 510 and seen == "abc-123"
    assert "store.video_ids ok" in caplog.text and "frames.held ok" in caplog.text


@pytest.mark.parametrize("seconds", [0.05, -1])
async def test_a_missed_deadline_is_unavailable(seconds):
    async with reached("store", Service(video_ids=Waiting())) as store:
        with deadline(seconds), pytest.raises(errors.Unavailable, match="did not answer in time"):
            await store.video_ids()


async def test_a_task_that_outlives_a_call_is_free_of_its_deadline():
    async def later():
        return time_left()

    with deadline(5):
        task = asyncio.create_task(later())
    assert await task is None


async def test_a_caller_with_only_the_protos_gets_defaults_and_standard_statuses():
    seen, uploads = [], Uploads()

    async def sample(video_id, sampling, spans):
        seen.append(sampling)
        yield Window(0, 30, ())

    service = Service(sample=sample, upload=uploads.upload)
    async with serving("frames", service, rpc_settings()) as address, grpc.aio.insecure_channel(address) as channel:
        call = channel.unary_stream("/videoevolve.v1.FramesService/Sample")
        request = frames_pb2.SampleFramesRequest(video_id="video", sampling={"long_edge": 64})
        (reply,) = [data async for data in call(request.SerializeToString())]
        cut_off = channel.stream_unary("/videoevolve.v1.FramesService/Upload")(
            iter([frames_pb2.UploadRequest(chunk=b"half").SerializeToString()])
        )
        assert await cut_off.code() == await call(b"\xff\xff").code() == grpc.StatusCode.INVALID_ARGUMENT
    assert frames_pb2.SampleFramesResponse.FromString(reply).window.end == 30
    assert seen == [Sampling(long_edge=64)] and uploads.kept == []


async def test_vectors_of_the_wrong_size_are_refused():
    request = store_pb2.NearestRequest(vector={"rows": 1, "columns": 4, "values": b"abc"})
    async with serving("store", Service(), rpc_settings()) as address, grpc.aio.insecure_channel(address) as channel:
        call = channel.unary_unary("/videoevolve.v1.StoreService/Nearest")(request.SerializeToString())
        assert await call.details() == "3 bytes are not 1 vectors of 4 float32 values"
