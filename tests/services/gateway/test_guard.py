import httpx2
import pytest

from tests.scripted.gateway import running_gateway


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "Videos.example:443"}, 200),
    ],
)
def test_only_our_own_names_and_page_are_served(tmp_path, headers, status):
    with running_gateway(tmp_path, {"allowed_hosts": "videos.example"}) as gateway:
        assert gateway.http.get("/v1/videos", headers=headers).status_code == status


def test_the_token_guards_all_but_the_page_and_the_cookie_opens_only_media(tmp_path, film):
    with running_gateway(tmp_path / "home", api_key="sesame") as gateway, httpx2.Client(base_url=gateway.url) as guest:
        video = f"/v1/videos/{gateway.http.add(film)}"
        assert {guest.get(path).status_code for path in ("/", "/healthz", "/openapi.json")} == {200}
        assert {guest.get(path).status_code for path in ("/v1/videos", "/metrics", f"{video}/file")} == {401}
        assert guest.post("/v1/session", headers={"Authorization": "Bearer sesam"}).status_code == 401
        session = guest.post("/v1/session", headers={"Authorization": "Bearer sesame"})
        assert "sesame" not in session.headers["set-cookie"]
        media = session.json()["media_prefix"] + video
        assert guest.get(f"{media}/file").status_code == 200
        assert httpx2.get(f"{gateway.url}{media}/file", trust_env=False).status_code == 401
        assert (guest.get(f"{media}/memory").status_code, guest.delete(media).status_code) == (401, 401)
        cookie = {"Cookie": session.headers["set-cookie"].partition(";")[0]}
        for path in (f"{video}/file", f"/media/other{video}/file"):
            assert guest.get(path, headers=cookie).status_code == 401


def test_an_upload_is_cut_off_at_the_limit_whether_or_not_it_states_its_length(tmp_path):
    head = b'--x\r\nContent-Disposition: form-data; name="file"; filename="big.mp4"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    with running_gateway(tmp_path, {"max_upload_megabytes": 1}) as gateway:
        for content in (head + bytes(2**20), iter([head, bytes(2**20)])):
            refused = gateway.http.post("/v1/videos", content=content, headers=headers)
            assert (refused.status_code, refused.json()["error"]["code"]) == (413, "too_large")


def test_unknown_routes_have_the_error_shape_and_requests_are_counted(gateway):
    missing = gateway.http.get("/v1/nothing", headers={"X-Request-Id": "mine-1"})
    assert missing.json() == {"error": {"code": "not_found", "message": "Not Found", "request_id": "mine-1"}}
    gateway.http.get("/v1/videos/abc")
    assert 'route="/v1/videos/{video_id}",status="404"' in gateway.http.get("/metrics").text
