"""One damaged video, or damaged vectors, among sound ones."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.scripted.gateway import colour_film, subtitle_file

DAMAGE = [
    ("keyframes.db", 0.5),
    ("keyframes.db", 0.0),
    ("links.json", 0.0),
    ("probe.json", 0.5),
    ("packets.npy", 0.5),
]


@pytest.fixture
def damaged(machine, film, tmp_path):
    """Returns a function that cuts one of a video's files down to a share of its length."""
    video, _ = machine.here("add", film, colour_film(tmp_path / "sound.mp4", ("red",), 4), "--json")["videos"]

    def cut(name, share):
        path = machine.home / "media" / video["id"] / name
        os.truncate(path, int(share * path.stat().st_size))
        return path

    return cut


def faults(machine):
    return [check["subject"] for check in machine.here("doctor", "--json", code=1)["checks"] if not check["ok"]]


@pytest.mark.parametrize(("name", "share"), DAMAGE)
@pytest.mark.parametrize("remedy", ["rebuild", "add"])
def test_it_is_named_stops_no_other_and_is_mended_without_the_writer(machine, film, damaged, name, share, remedy):
    damaged(name, share)
    assert [video["name"] for video in machine.here("list", "--json")["videos"]] == ["colours.mp4", "sound.mp4"]
    assert machine.here("search", "lantern", "--json")["hits"]
    assert faults(machine) == ["colours.mp4"]
    machine.server.requests.clear()
    machine.here(remedy, film if remedy == "add" else "colours")
    assert machine.macros_written() == 0
    assert machine.here("doctor", "--json")["ok"]
    assert machine.here("list", "--json")["videos"][0]["file_problem"] is None


@pytest.mark.parametrize(("name", "share"), DAMAGE)
def test_it_can_be_removed(machine, film, damaged, name, share):
    path = damaged(name, share)
    machine.here("remove", "sound")
    machine.here("remove", "colours")
    assert film.exists() and not path.parent.exists()
    assert [path for path in (machine.home / "media").rglob("*") if path.is_file()] == []


def test_list_says_which_video_is_damaged(machine, damaged):
    damaged("keyframes.db", 0.5)
    assert ["damaged" in line for line in machine.here("list").splitlines()[1:]] == [True, False]


def test_doctor_finds_a_cut_vector_file_and_reindex_mends_it(machine, damaged):
    hits = machine.here("search", "lantern", "--json")["hits"]
    for path in machine.home.rglob("chunk_0.mmap"):
        os.truncate(path, 1024)
    assert "store" in faults(machine)
    machine.here("reindex")
    assert machine.here("doctor", "--json")["ok"]
    assert machine.here("search", "lantern", "--json")["hits"] == hits


@pytest.fixture
def subtitled(machine, film, tmp_path):
    """The id of a video whose subtitles were given from a file that is gone. A sound video is beside it."""
    words = subtitle_file(tmp_path / "words.srt", "The harbour opens at nine.")
    (video,) = machine.here("add", film, "--subtitles", words, "--json")["videos"]
    machine.here("add", colour_film(tmp_path / "sound.mp4", ("red",), 4))
    words.unlink()
    machine.server.requests.clear()
    return video["id"]


def records(machine, query, *values):
    with closing(sqlite3.connect(machine.home / "store/records.sqlite")) as database, database:
        return database.execute(query, values).fetchall()


def garble(machine, video_id, tables):
    """Overwrite a video's rows in the tables that match a pattern."""
    query = "UPDATE records SET value = ? WHERE tab LIKE ? AND instr(tab || key || CAST(value AS TEXT), ?) RETURNING 1"
    assert records(machine, query, b'{"id": "\xff', tables, video_id)


@pytest.mark.parametrize(
    ("tables", "remedy"),
    [("bases:%", "rebuild"), ("bases:%", "add"), ("versions", "rebuild"), ("entries:%", "add")],
)
def test_a_damaged_record_is_named_and_mended_with_its_subtitles(machine, film, subtitled, tables, remedy):
    garble(machine, subtitled, tables)
    assert len(machine.here("list", "--json")["videos"]) == 2
    assert faults(machine) == [subtitled if tables == "entries:%" else "colours.mp4"]
    found = machine.here("search", "lantern", "--json")
    assert found["hits"] and subtitled not in {hit["video_id"] for hit in found["hits"]}
    (unseen,) = found["incomplete"]
    assert unseen["video_id"] == subtitled and "damaged" in unseen["gaps"][0]["reason"]
    machine.here(remedy, film)
    assert machine.macros_written() == 0
    assert machine.here("doctor", "--json")["ok"]
    assert "The harbour opens at nine." in machine.here("transcript", "colours")


def test_a_damaged_memory_is_mended_by_importing_its_export(machine, subtitled, tmp_path):
    machine.here("export", "colours", tmp_path / "memory.zip")
    garble(machine, subtitled, "bases:%")
    machine.here("import", tmp_path / "memory.zip", "--replace")
    assert machine.here("doctor", "--json")["ok"]


def test_subtitles_that_are_lost_with_their_memory_are_asked_for(machine, film, subtitled, tmp_path):
    for tables in ("bases:%", "parts:%", "cache%", "layers:%", "leases:%"):
        garble(machine, subtitled, tables)
    assert "--subtitles" in machine.here("rebuild", "colours", code=1)
    machine.here("add", film, "--subtitles", subtitle_file(tmp_path / "again.srt", "The harbour opens at ten."))
    assert machine.here("doctor", "--json")["ok"]


def test_a_video_with_every_record_damaged_stops_no_other_and_can_be_removed(machine, film, subtitled):
    garble(machine, subtitled, "%")
    assert ["damaged" in line for line in machine.here("list").splitlines()[1:]] == [True, False]
    assert machine.here("search", "lantern", "--json")["hits"]
    machine.here("remove", subtitled[:12])
    assert machine.here("doctor", "--json")["ok"]
    assert records(machine, "SELECT tab FROM records WHERE instr(tab || key, ?)", subtitled) == []
