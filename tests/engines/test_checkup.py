import pytest

from tests.scripted.server import ScriptedServer, parts
from videoevolve.core.errors import BadReply, ContextOverflow, ModelRejected
from videoevolve.engines.checkup import check_served_model


@pytest.fixture
def check(engine_for):
    async def run(server, needs_pictures=True, **settings):
        with server:
            engine = engine_for(url=server.url, **settings)
            return await check_served_model(await engine.describe(), engine.sample, needs_pictures=needs_pictures)

    return run


async def test_a_sound_server_is_described(check):
    server = ScriptedServer(lambda body: '{"colour": "red"}' if parts(body, "image_url") else '{"colour": "yellow"}')
    findings = await check(server, image_tokens=20)
    for finding in ("32,768 tokens of context", "its start was recalled", "red picture was seen", "`image_tokens`"):
        assert finding in findings


async def test_wrong_answers_are_reported_and_are_no_fault(check):
    findings = await check(ScriptedServer(lambda _: '{"colour": "blue"}'))
    assert "was not recalled" in findings and "called blue" in findings


@pytest.mark.parametrize(
    ("server", "kind", "cause"),
    [
        ({"reply": lambda _: "It is green."}, BadReply, "schema"),
        ({"context": 4096, "shortens": True}, ContextOverflow, "read only 4096 tokens"),
        ({"context": 2048}, ContextOverflow, "give it 4096"),
        ({"sees_images": False}, ModelRejected, "text-only"),
    ],
)
async def test_what_real_work_would_meet_is_a_fault(check, server, kind, cause):
    with pytest.raises(kind, match=cause):
        await check(ScriptedServer(**server))


async def test_a_picture_that_is_dropped_without_an_error_is_found_out(check):
    server = ScriptedServer()

    def chat(body):
        return server.chat(body | {"messages": [{"role": "user", "content": " ".join(parts(body, "text"))}]})

    server.routes["/v1/chat/completions"] = chat
    with pytest.raises(ModelRejected, match="ignored a picture"):
        await check(server)
