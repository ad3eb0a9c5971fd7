"""Headless browsers that can reach loopback alone, and steps that the tests of the page share."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect

from tests.scripted.stack import until

TIMEOUT_MILLISECONDS = 60_000
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# The colour of the picture on show, as the index of its strongest channel.
CHANNEL = """(() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.drawImage(video, 0, 0, 1, 1);
    const colour = [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    return Math.max(...colour) > 100 ? colour.indexOf(Math.max(...colour)) : -1;
})()"""
expect.set_options(timeout=TIMEOUT_MILLISECONDS)


def _program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip(f"not installed: {names[0]}")
    return path


def chromium(playwright):
    path = _program("chromium", "chromium-browser", "google-chrome")
    return playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@contextmanager
def firefox(profile):
    """The system's Firefox, which Playwright cannot drive. It looks up no names, and its proxy is a closed port."""
    path = _program("firefox-esr", "firefox")
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        preferences = {
            "marionette.port": 0,
            "media.autoplay.default": 0,
            "network.dns.disabled": True,
            "network.trr.mode": 5,
            "network.proxy.type": 1,
            "network.proxy.socks": "127.0.0.1",
            "network.proxy.socks_port": closed_port.getsockname()[1],
            "network.proxy.socks5_remote_dns": True,
            "network.proxy.failover_direct": False,
            "network.proxy.allow_bypass": False,
            "network.connectivity-service.enabled": False,
            "network.captive-portal-service.enabled": False,
        }
        profile.mkdir()
        lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items()]
        (profile / "user.js").write_text("".join(lines))
        environment = os.environ | {"HOME": str(profile), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
        command = [path, "--headless", "--marionette", "--no-remote", "--profile", profile]
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
            try:
                port_file = profile / "MarionetteActivePort"
                browser = Marionette("127.0.0.1", int(until(lambda: port_file.exists() and port_file.read_text())))
                browser.start_session()
                browser.timeout.implicit = TIMEOUT_MILLISECONDS / 1000
                yield browser
                browser.delete_session()
            finally:
                process.terminate()


@contextmanager
def new_page(browser, **options):
    """A page with storage of its own. A script error in it, or in a tab that it opens, fails the test."""
    with browser.new_context(**options) as context:
        errors = []
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
        assert errors == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def ask(page, question):
    """Returns the turn, once it has been answered."""
    expect(page.get_by_role("button", name="Ask", exact=True)).to_be_enabled()
    page.get_by_role("textbox", name="Question").fill(question)
    page.keyboard.press("Enter")
    turn = page.locator("article:visible").first
    expect(turn.locator("h3")).to_have_text(question)
    expect(turn.locator(".answer")).to_be_visible()
    return turn


def search(page, query):
    page.get_by_label("Search all videos").fill(query)
    page.keyboard.press("Enter")


def player_reaches(page, condition):
    """Waits for a JavaScript condition on `video`. The page's own policy forbids `wait_for_function` its `eval`."""
    page.locator("video").evaluate(
        f"""async (video) => {{
            for (const end = Date.now() + {TIMEOUT_MILLISECONDS}; !({condition}); ) {{
                if (Date.now() > end) throw new Error(`stuck at ${{video.currentTime}} in state ${{video.readyState}}`);
                await new Promise((resolve) => setTimeout(resolve, 50));
            }}
        }}"""
    )


def drop(page, *paths):
    """Drags files and folders in as the desktop does. Chromium only."""
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": data})
