import hashlib
import io
import json
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.scripted.gateway import colour_film, running_gateway


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    with running_gateway(folder / "home", augment={"strategy": "uniform"}) as gateway:
        video_id = gateway.http.add(colour_film(folder / "colours.mp4", seconds=12))
        return gateway.http.get(f"/v1/videos/{video_id}/export").content, gateway.http.memory(video_id).json()


def send(gateway, data, **form):
    return gateway.http.post("/v1/imports", files={"file": ("memory", data)}, data=form)


def repacked(data, change):
    """Zipped again with every member compressed, as desktop tools do."""
    with zipfile.ZipFile(io.BytesIO(data)) as old:
        members = {name: old.read(name) for name in old.namelist()}
    change(members)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in members.items():
            new.writestr(name, content)
    return packed.getvalue()


def with_new_checksums(change):
    def edit(members):
        change(members)
        members["SHA256SUMS"] = "".join(
            f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in members.items()
        )

    return edit


def edited(change):
    def edit(members):
        change(manifest := json.loads(members["memory.json"]))
        members["memory.json"] = json.dumps(manifest).encode()

    return with_new_checksums(edit)


def moved(folder, *extras, separator="/"):
    def move(members):
        inside = {(folder + name).replace("/", separator): members.pop(name) for name in list(members)}
        members.update(dict.fromkeys(extras, b"") | inside)

    return move


def test_a_memory_answers_elsewhere_without_its_video_until_that_is_added(gateway, exported, tmp_path):
    data, memory = exported
    video = send(gateway, data).raise_for_status().json()
    assert (video["status"], video["name"]) == ("ready", "colours.mp4")
    assert video["file_problem"]
    assert gateway.http.memory(video["id"]).json() == memory
    assert gateway.http.ask(video["id"], {"question": "When is it [blue]?"}).json()["citations"][0]["start"] >= 24
    assert "view_video" not in gateway.engine.prompts[-1].constraint.schema
    assert gateway.http.upload(colour_film(tmp_path / "colours.mp4", seconds=12)).json()["file_problem"] is None
    assert (gateway.writer.calls, gateway.http.faults()) == ([], [])


@pytest.mark.parametrize(
    "change",
    [
        moved("", "keyframes/"),
        moved("My talk/", "My talk/", "My talk/keyframes/", "My talk/Thumbs.db"),
        moved("talk/", "__MACOSX/talk/._memory.json", "__MACOSX/talk/keyframes/._0.jpg", "talk/.DS_Store"),
        moved("talk/", separator="\\"),
    ],
)
def test_an_export_that_a_desktop_tool_zipped_again_imports(gateway, exported, change):
    video = send(gateway, repacked(exported[0], change)).raise_for_status().json()
    assert gateway.http.memory(video["id"]).json() == exported[1]


def test_a_memory_is_replaced_only_on_request(gateway, exported):
    send(gateway, exported[0]).raise_for_status()
    assert "--replace" in send(gateway, exported[0]).json()["error"]["message"]
    assert send(gateway, exported[0], replace=True).status_code == 201


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (edited(lambda manifest: manifest.update(format=99)), "newer release"),
        (edited(lambda manifest: manifest["media"].update(id="../../escape")), "id is not valid"),
        (edited(lambda manifest: manifest["media"].update(duration=1e12)), "duration"),
        (edited(lambda manifest: manifest["memory"]["base"]["macros"].pop()), "do not cover"),
        (edited(lambda manifest: manifest["memory"]["base"]["segments"].pop()), "segments"),
        (lambda members: members.update({"memory.json": members["memory.json"].replace(b"red", b"tan")}), "changed"),
        (lambda members: members.update({"keyframes/3.jpg": members["keyframes/17.jpg"]}), "3.jpg was changed"),
        (lambda members: members.pop("keyframes/3.jpg"), "keyframes/3.jpg"),
        (lambda members: members.pop("SHA256SUMS"), "SHA256SUMS is missing"),
        (lambda members: members.pop("memory.json"), "memory.json"),
        (with_new_checksums(lambda members: members.update({"keyframes/3.jpg": b"<html>"})), "not a whole"),
        (lambda members: members.update({"keyframes/3.jpg": bytes(2**24)}), "unpack to more"),
    ],
)
def test_a_faulty_file_is_refused_and_leaves_nothing(gateway, exported, change, cause):
    refused = send(gateway, repacked(exported[0], change))
    assert (refused.status_code, cause in refused.json()["error"]["message"]) == (400, True)
    assert (gateway.http.get("/v1/videos").json()["videos"], gateway.http.faults()) == ([], [])


@settings(max_examples=150, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_a_damaged_file_is_taken_or_refused_but_never_a_crash(gateway, exported, data):
    def change_one_value(node):
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if isinstance(node[key], dict | list) and node[key]:
            return change_one_value(node[key])
        node[key] = data.draw(st.none() | st.integers() | st.floats() | st.text(max_size=5))

    damaged = bytearray(exported[0])
    if data.draw(st.booleans()):
        damaged = repacked(exported[0], edited(change_one_value))
    else:
        damaged[-data.draw(st.integers(1, len(damaged)))] ^= data.draw(st.integers(1, 255))
    assert send(gateway, bytes(damaged), replace=True).status_code in (201, 400, 413)
