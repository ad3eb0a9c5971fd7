import base64
import json
import sys

import mcp

from tests.scripted.writer import colour_of


async def test_the_official_client_calls_every_tool(gateway, film):
    command = mcp.StdioServerParameters(
        command=sys.executable, args=["-m", "videoevolve", "mcp"], env={"VIDEOEVOLVE_URL": gateway.url}
    )
    called = set()

    async def call(name, **arguments):
        called.add(name)
        result = await client.call_tool(name, arguments)
        text = "\n".join(block.text for block in result.content if block.type == "text")
        assert not result.is_error, text
        return text, [colour_of(base64.b64decode(block.data)) for block in result.content if block.type == "image"]

    async with mcp.Client(command) as client:
        video = gateway.http.ready(json.loads((await call("add_video", path=str(film)))[0])["id"])
        assert json.loads((await call("list_videos"))[0])["videos"][0]["name"] == "colours.mp4"
        assert json.loads((await call("ask", video=video, question="[blue]?"))[0])["citations"][0]["start"] == 60
        turn = {"question": "Where is red?", "answer": "Early.", "citations": [{"start": 0, "end": 5, "id": "ev_1"}]}
        assert json.loads((await call("ask", question="[blue]?", history=[turn]))[0])["video_id"] == video
        assert json.loads((await call("search", query="green"))[0])["videos"][0]["name"] == "colours.mp4"
        assert "A blue scene" in (await call("get_macro_events", video="colours"))[0]
        assert "m1::e0" in (await call("get_subgraph", video=video, macro_id="m1"))[0]
        assert "green" in (await call("search_nodes", video=video, query="green", top_k=1))[0]
        assert "red" in (await call("search_by_time", video=video, start_sec=0, end_sec=10))[0]
        assert "green" in (await call("read_document", video=video, doc_ids=["m1::e0"]))[0]
        assert (await call("get_keyframes", video=video, doc_ids=["m2"], max_images=1))[1] == ["blue"]
        assert (await call("view_video", video=video, start_sec=20, end_sec=40, frames=2))[1] == ["red", "green"]
        assert (await call("get_keyframes", video=video, start_sec=40, end_sec=50, max_images=1))[1] == ["green"]
        assert len((await call("get_contact_sheet", video=video))[1]) == 1
        assert (await call("list_shots", video=video))[0].count(" keyframe") == 3
        assert "nothing in this range" in (await call("read_transcript", video=video, start_sec=0, end_sec=9))[0]
        assert "occur nowhere" in (await call("find_text", video=video, query="purple"))[0]
        found = (await call("search_nodes", video=video, query="green zebra"))[0]
        assert "[words " in found and 'Nowhere in the memory\'s text: "zebra".' in found
        out = film.with_name("cut.mp4")
        written = json.loads((await call("clip", video=video, start_sec=29, end_sec=31, path=str(out)))[0])
        assert written == {"file": str(out), "bytes": out.stat().st_size}
        assert json.loads((await call("try_alert", video=video, text='"purple"', end_sec=9))[0])["events"] == []
        assert json.loads((await call("list_events"))[0]) == {"events": [], "last_id": 0}
        assert called == {tool.name for tool in (await client.list_tools()).tools}

        for arguments in ({"video": "absent", "macro_id": "m1"}, {"video": video}, {"video": video, "macro_id": "x"}):
            assert (await client.call_tool("get_subgraph", arguments)).is_error
