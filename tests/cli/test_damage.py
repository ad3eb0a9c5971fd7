"""One damaged video, or damaged vectors, among sound ones."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.scripted.gateway import colour_film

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


def test_a_damaged_memory_is_named_and_can_be_removed(machine, damaged):
    video = machine.here("list", "--json")["videos"][0]
    with closing(sqlite3.connect(machine.home / "store/records.sqlite")) as database, database:
        database.execute("UPDATE records SET value = substr(value, 1, 99) WHERE tab = ?", (f"bases:{video['id']}",))
    assert faults(machine) == ["colours.mp4"]
    machine.here("remove", "colours")
    assert machine.here("doctor", "--json")["ok"]
