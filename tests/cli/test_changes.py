"""Files and subtitles that change after a video was added."""

import pytest

from tests.scripted.gateway import colour_film, subtitle_file


def words(machine, video):
    documents = machine.here("show", video, "--json")["documents"]
    return [document["text"] for document in documents if document["type"] == "transcript"]


def names(machine):
    return [video["name"] for video in machine.here("list", "--json")["videos"]]


def test_given_subtitles_outlast_the_file_beside_the_video(machine, film, tmp_path):
    subtitle_file(film.with_suffix(".srt"), "500 milligrams")
    machine.here("add", film, "--subtitles", subtitle_file(tmp_path / "corrected.srt", "50 milligrams"))
    assert "colours.srt is not used" in machine.here("add", film)
    machine.here("add", film.parent)
    machine.here("rebuild", film)
    assert words(machine, film) == ["50 milligrams"]
    subtitle_file(film.with_suffix(".srt"), "5 milligrams")
    assert "--subtitles" in machine.here("list")
    machine.here("add", film, "--subtitles", film.with_suffix(".srt"))
    assert words(machine, film) == ["5 milligrams"]
    assert "changed" not in machine.here("list")


def test_given_subtitles_outlast_it_on_a_server_too(gateway, machine, film, tmp_path):
    subtitle_file(film.with_suffix(".srt"), "500 milligrams")
    for more in (("--subtitles", subtitle_file(tmp_path / "corrected.srt", "50 milligrams")), ()):
        (video,) = machine.here("--url", gateway.url, "add", film, *more, "--json")["videos"]
    assert "50 milligrams" in [document["text"] for document in gateway.http.memory(video["id"]).json()["documents"]]


@pytest.mark.parametrize("had_memory", [False, True])
def test_given_subtitles_outlast_a_failed_build(machine, film, tmp_path, had_memory):
    subtitle_file(film.with_suffix(".srt"), "500 milligrams")
    if had_memory:
        machine.here("add", film)
    given = subtitle_file(tmp_path / "corrected.srt", "50 milligrams")
    machine.here("add", film, "--subtitles", given, code=1, VIDEOEVOLVE_EMBEDDING__API_KEY="wrong")
    given.unlink()
    machine.here("add", film)
    assert words(machine, film) == ["50 milligrams"]


@pytest.mark.parametrize("was_there", [False, True])
def test_a_change_to_the_subtitles_beside_a_video_is_told_and_taken_by_add(machine, film, was_there):
    if was_there:
        subtitle_file(film.with_suffix(".srt"), "500 milligrams")
    machine.here("add", film)
    assert "changed" not in machine.here("list") + machine.here("ask", film, "How much?")
    subtitle_file(film.with_suffix(".srt"), "50 milligrams")
    for arguments in (("list",), ("ask", film, "How much?"), ("ask", "colours", "How much?")):
        assert "colours.srt has changed" in machine.here(*arguments)
    machine.here("add", film)
    assert words(machine, film) == ["50 milligrams"]
    assert "changed" not in machine.here("list")


def test_adding_again_keeps_the_subtitles_of_the_chosen_language(machine, film):
    subtitle_file(film.with_suffix(".srt"), "The ferry")
    subtitle_file(film.with_suffix(".de.srt"), "Die Fähre")
    machine.here("add", film, "--language", "de")
    machine.here("add", film)
    assert words(machine, film) == ["Die Fähre"]


def test_new_content_is_told_and_takes_over_the_name(machine, film):
    (old,) = machine.here("add", film, "--json")["videos"]
    colour_film(film, ("blue",), 4)
    assert "colours.mp4 has changed" in machine.here("ask", "colours", "What happens?")
    (new,) = machine.here("add", film, "--json")["videos"]
    assert names(machine) == ["colours (earlier).mp4", "colours.mp4"]
    assert machine.here("show", "colours", "--json")["video_id"] == new["id"]
    assert machine.here("remove", "colours (earlier)", "--json")["removed"] == old["id"]
    assert machine.here("show", film, "--json")["video_id"] == new["id"]


def test_a_changed_file_is_removed_by_its_path(machine, film):
    machine.here("add", film)
    colour_film(film, ("blue",), 4)
    machine.here("remove", film)
    assert names(machine) == [] and film.exists()


def test_a_renamed_file_goes_by_its_new_name_and_a_copy_does_not(machine, film):
    machine.here("add", film)
    copy = film.with_name("copy.mp4")
    copy.write_bytes(film.read_bytes())
    machine.here("add", copy)
    assert names(machine) == ["colours.mp4"]
    machine.here("add", film.rename(film.with_name("renamed.mp4")))
    assert machine.here("show", "renamed", "--json")["macros"]
