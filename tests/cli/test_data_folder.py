"""What may be a data folder, what is ever deleted from it, and who can read it."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tarfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.scripted.gateway import colour_film
from tests.scripted.stack import Caller, until
from tests.scripted.videos import make_video
from videoevolve.library.folder import DataFolder
from videoevolve.settings import load_settings

FORMAT_1 = Path(__file__).parent.parent / "library/format_1/folder.tar.xz"


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("the user's")
    return [folder / name for name in names]


def everything(folder):
    return {path: path.is_file() and path.stat().st_mtime_ns for path in folder.rglob("*")}


@contextmanager
def mounted(folder, *arguments):
    folder.mkdir(exist_ok=True)
    if subprocess.run(["mount", *arguments, folder], capture_output=True).returncode:
        pytest.skip("this user may not mount a tmpfs")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder, leaving=0):
    with (folder / "filler").open("ab", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(2**20))
        file.truncate(file.tell() - leaving)


@pytest.mark.parametrize("name", ["media/holiday/beach.mp4", "notes.txt", "store/prices.csv", "server.json"])
def test_a_folder_of_other_files_is_refused_and_left_alone(machine, name):
    plant(machine.home, name)
    before = everything(machine.home)
    for arguments in (("remove", "holiday"), ("list",)):
        assert "cannot be the data folder" in machine.here(*arguments, code=2)
    assert everything(machine.home) == before


def test_a_folder_with_only_its_settings_is_taken(machine):
    machine.home.mkdir()
    (machine.home / "config.toml").write_text("")
    assert machine.here("list", "--json")["videos"] == []


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can act as another user")
def test_a_volume_that_belongs_to_another_user_is_taken_again():
    with TemporaryDirectory() as volume:
        os.chmod(volume, 0o777)
        folder = DataFolder(load_settings(home=volume))
        os.seteuid(65534)
        try:
            folder.prepare()
            token = folder.token()
            folder.prepare()
            assert folder.token() == token
        finally:
            os.seteuid(0)


def test_a_users_files_in_a_library_outlive_remove(machine, film):
    (video,) = machine.here("add", film, "--json")["videos"]
    planted = plant(machine.home, "media/holiday/video", f"media/{'b' * 32}/video", f"media/{video['id']}/notes.txt")
    machine.here("remove", "holiday", code=2)
    machine.here("remove", "b" * 32, code=2)
    assert machine.here("doctor", "--json")["ok"]
    machine.here("remove", film)
    assert all(path.exists() for path in planted)


def test_a_library_of_format_1_is_recognised_among_other_files_and_closed_to_others(machine, tmp_path):
    with tarfile.open(FORMAT_1) as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    next((tmp_path / "unpacked").rglob("records.sqlite")).parent.parent.rename(machine.home)
    videos = list(machine.home.glob("media/[0-9a-f]*"))
    (theirs,) = plant(machine.home, "media/holiday/beach.mp4")
    assert len(machine.here("list", "--json")["videos"]) == len(videos) > 0
    assert {folder.stat().st_mode & 0o077 for folder in [*videos, machine.home / "store"]} == {0}
    assert all(path.stat().st_mode & 0o004 for path in (theirs, theirs.parent, theirs.parent.parent))


def test_nothing_that_is_stored_in_an_open_folder_is_open_to_others(machine, film):
    machine.home.mkdir(mode=0o755)
    machine.here("add", film)
    machine.home.chmod(0o755)
    assert [path.name for path in machine.home.iterdir() if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("loss", [os.unlink, lambda path: os.truncate(path, 0)], ids=["missing", "empty"])
def test_videos_without_their_database_are_an_error_until_it_is_back(machine, tmp_path, loss):
    machine.here("add", make_video(tmp_path / "talk.flac", 4, size=None, sound=True, sound_codec="flac"))
    database = machine.home / "store/records.sqlite"
    backup = database.read_bytes()
    loss(database)
    before = everything(machine.home / "media")
    for arguments in (("list",), ("search", "x"), ("doctor",), ("list",)):
        assert "records.sqlite is missing" in machine.here(*arguments, code=1)
    assert "records.sqlite is missing" in machine.run("serve", "--port", 0, code=1)["error"]["message"]
    assert everything(machine.home / "media") == before
    database.write_bytes(backup)
    assert machine.here("list", "--json")["videos"][0]["file_problem"] is None


def test_a_database_that_was_made_anew_is_an_error_too(machine, film, tmp_path):
    (video,) = machine.here("add", film, "--json")["videos"]
    with closing(sqlite3.connect(machine.home / "store/records.sqlite")) as database, database:
        database.execute("DELETE FROM records WHERE tab != 'meta'")
    for arguments in (("list",), ("add", colour_film(tmp_path / "other.mp4", ("red",), 4)), ("add", film)):
        assert "no records" in machine.here(*arguments, code=1)
    assert video["id"] in machine.here("doctor", code=1)
    machine.here("remove", video["id"])
    assert machine.here("list", "--json")["videos"] == []


def test_a_killed_import_leaves_nothing_after_the_next_command(machine, film, tmp_path):
    machine.here("add", film)
    machine.here("export", film, tmp_path / "memory.zip")
    machine.here("remove", film)
    # The import stores its keyframes, and then waits for an embedder that never answers.
    with socket_that_never_answers() as url:
        settings = {"VIDEOEVOLVE_API_KEY": "sesame", "VIDEOEVOLVE_EMBEDDING__URL": url}
        with machine.serving(**settings) as (server, printed), Caller(printed["url"], "sesame") as caller:
            with suppress(Exception):
                caller.post("/v1/imports", files={"file": (tmp_path / "memory.zip").read_bytes()}, timeout=1)
            until(lambda: list(machine.home.glob("media/*/keyframes.db")))
            server.kill()
            server.wait()
    assert list(machine.home.glob("spool/*/upload"))
    assert machine.here("list", "--json")["videos"] == []
    assert [path for name in ("spool", "media") for path in (machine.home / name).rglob("*") if path.is_file()] == []


@contextmanager
def socket_that_never_answers():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


def test_a_read_only_library_can_be_read(machine, film, tmp_path):
    machine.here("add", film)
    with mounted(tmp_path / "backup", "-t", "tmpfs", "tmpfs") as backup:
        shutil.copytree(machine.home, backup, dirs_exist_ok=True)
        subprocess.run(["mount", "-o", "remount,ro", backup], check=True)
        assert machine.here("--home", backup, "list", "--json")["videos"][0]["status"] == "ready"
        assert machine.here("--home", backup, "search", "lantern", "--json")["hits"]
        assert machine.here("--home", backup, "ask", film, "What happens?", "--json")["answer"] == "Early on."
        machine.here("--home", backup, "export", film, tmp_path / "memory.zip")
        for arguments in (("remove", film), ("add", film), ("rebuild", film), ("import", tmp_path / "memory.zip")):
            assert "is read-only" in machine.here("--home", backup, *arguments, code=2)
    machine.here("import", tmp_path / "memory.zip", "--replace")


def test_remove_makes_room_on_a_full_disk(machine, film, tmp_path):
    with mounted(machine.home, "-t", "tmpfs", "-o", "size=160m", "tmpfs"):
        machine.run("add", film, colour_film(tmp_path / "kept.mp4", ("red",), 4))
        fill(machine.home)
        assert len(machine.run("list")["videos"]) == 2
        fill(machine.home)
        machine.run("remove", "colours")
        assert [video["name"] for video in machine.run("list")["videos"]] == ["kept.mp4"]
        (machine.home / "filler").unlink()
        assert machine.run("doctor")["ok"]


def test_a_nearly_full_disk_never_kills_a_search(machine, film):
    with mounted(machine.home, "-t", "tmpfs", "-o", "size=160m", "tmpfs"):
        machine.run("add", film)
        fill(machine.home, leaving=6 * 2**20)
        assert machine.run("search", "lantern", code=1)["error"]["code"] == "disk_full"
        fill(machine.home, leaving=17 * 2**20)
        assert machine.run("search", "lantern")["hits"]
