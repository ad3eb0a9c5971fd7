import pytest

from videoevolve.core.errors import Forbidden, InputError
from videoevolve.library.addresses import ANY_HOST, AllowedHosts, shown_address
from videoevolve.settings import load_settings

ALLOWED = AllowedHosts.of("Door.example, *.cams.example, 192.0.2.0/24, hooks.example:8443, [2001:db8::1]:554")


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://admin:p@ss@door.example:8554/main",
        "https://a.b.cams.example/live.m3u8",
        "rtsp://192.0.2.7/1",
        "https://hooks.example:8443/x",
        "https://hooks.example:8443/@me?to=me@example.org",
        "rtsp://[2001:db8::1]/1",
    ],
)
def test_listed_hosts_are_allowed_and_by_default_none_is(address, tmp_path):
    assert ALLOWED.check(address) == ANY_HOST.check(address)
    with pytest.raises(Forbidden, match=r"watch\.allowed_hosts"):
        AllowedHosts.of(load_settings(home=tmp_path).watch.allowed_hosts).check(address)


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://door.example@other.example/",
        "rtsp://door.example.other.example/",
        "https://notcams.example/",
        "https://hooks.example/x",
        "rtsp://192.0.2.7.other.example/",
        "rtsp://[2001:db8::1]:555/1",
    ],
)
def test_other_hosts_and_ports_are_refused(address):
    with pytest.raises(Forbidden):
        ALLOWED.check(address)


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://admin:secret/1@door.example/",
        "rtsp://admin:12#secret@door.example/",
        "http://admin:2024#secret@door.example/live.m3u8",
        "https://admin:p@secret/1@door.example/live.m3u8",
        "file:///secret",
        "http://a/ secret",
    ],
)
def test_an_unclear_address_is_refused_without_being_quoted(address):
    with pytest.raises(InputError) as caught:
        ANY_HOST.check(address)
    assert "secret" not in str(caught.value)


def test_only_the_host_of_an_address_is_shown():
    assert shown_address("rtsp://admin:secret@door.example:8554/secret?token=secret") == "rtsp://door.example:8554"


def test_a_malformed_list_is_refused_with_the_settings(tmp_path):
    with pytest.raises(InputError, match=r"watch\.allowed_hosts"):
        load_settings(home=tmp_path, watch={"allowed_hosts": "rtsp://door.example"})
