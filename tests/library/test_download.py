"""`add URL`, against a file server of the test's own on loopback."""

import threading
from contextlib import nullcontext
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.cli.conftest import machine  # noqa: F401
from tests.scripted.gateway import colour_film
from videoevolve.core.errors import InputError, TooLarge
from videoevolve.library.disk import file_id
from videoevolve.library.download import download


class Site(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/moved/Talk%201.mp4":
            self.reply(302, {"Location": "/film.mp4"})
        elif self.path == "/named":
            self.reply(200, {"Content-Disposition": 'attachment; filename="../../up.mp4"'}, b"data")
        elif self.path == "/cut":
            self.reply(200, {"Content-Length": "99"}, b"data")
        elif self.path == "/unsized":
            self.reply(200, {}, bytes(2**20 + 1))
        else:
            super().do_GET()

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Yields its URL, and the film that it serves."""
    folder = tmp_path_factory.mktemp("site")
    film = colour_film(folder / "film.mp4", seconds=3)
    (folder / "big.mp4").write_bytes(bytes(2**20 + 1))
    for page, files in {"one": ["film"], "two": ["film", "big"], "big": ["big"], "none": []}.items():
        videos = "".join(f'<video src="/{name}.mp4"></video>' for name in files)
        (folder / f"{page}.html").write_text(f"<html><title>Either/or</title><body>{videos}</body></html>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Site, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", film
        server.shutdown()


def test_a_file_is_downloaded_with_progress(site, tmp_path):
    url, film = site
    reports, size = [], film.stat().st_size
    saved = download(f"{url}/moved/Talk%201.mp4", tmp_path, 1, lambda *report: reports.append(report))
    assert (saved.name, saved.path.read_bytes()) == ("Talk 1.mp4", film.read_bytes())
    assert (reports[0], reports[-1]) == ((0, size), (size, size))


def test_the_other_side_names_the_video_and_never_the_path(site, tmp_path):
    saved = download(f"{site[0]}/named", tmp_path, 1)
    assert (saved.name, saved.path.parent) == ("up.mp4", tmp_path)


@pytest.mark.parametrize("path", ["big.mp4", "unsized"])
def test_a_download_stops_at_the_limit(site, tmp_path, path):
    with pytest.raises(TooLarge, match="1 MB"):
        download(f"{site[0]}/{path}", tmp_path, 1)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 2**20


@pytest.mark.parametrize(("path", "cause"), [("absent.mp4?key=secret", "404"), ("cut", "complete message body")])
def test_a_failure_names_its_cause_and_no_secret(site, tmp_path, path, cause):
    with pytest.raises(InputError, match=cause) as failure:
        download(f"{site[0].replace('//', '//me:secret@')}/{path}", tmp_path, 1)
    assert "secret" not in str(failure.value)


def test_a_page_goes_through_yt_dlp(site, tmp_path):
    pytest.importorskip("yt_dlp")
    url, film = site
    saved = download(f"{url}/one.html", tmp_path, 1)
    assert saved.name.startswith("Either-or") and saved.path.read_bytes() == film.read_bytes()
    for page, cause in [("two", "several videos"), ("none", "could not be downloaded"), ("big", "larger than 1 MB")]:
        (folder := tmp_path / page).mkdir()
        with pytest.raises(InputError, match=cause):
            download(f"{url}/{page}.html", folder, 1)


@pytest.mark.parametrize("wiring", ["embedded", "served", "held"])
def test_add_keeps_the_download_as_an_upload(site, machine, wiring, request, tmp_path):  # noqa: F811
    url, film = site
    more = {"VIDEOEVOLVE_URL": request.getfixturevalue("gateway").url} if wiring == "served" else {}
    with machine.serving() if wiring == "held" else nullcontext():
        printed = machine.here("add", f"{url}/film.mp4", f"{url}/absent.mp4?key=secret", code=2, **more)
        assert "downloading (100%)" in printed and "404" in printed and "secret" not in printed
        (video,) = machine.here("list", "--json", **more)["videos"]
    assert (video["id"], video["name"], video["status"]) == (file_id(film), "film.mp4", "ready")
    assert video["file_problem"] is None
