"""What a page that is left open on 2,000 videos costs the server, as a share of one core.

The page is in Chromium and the models are scripted. A figure is the CPU time of the whole server process over a wait.
The library is the large one of `add_growth`, which takes some minutes to fill the first time.
"""

import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import expect, sync_playwright

from benchmarks.add_growth import SIZES, GrownLibrary
from benchmarks.harness import Row
from tests.scripted.browsers import chromium, new_page
from tests.scripted.stack import scripted_models

SECONDS = 60


def measure() -> list[Row]:
    size = SIZES[-1]
    with (
        tempfile.TemporaryDirectory() as folder,
        scripted_models() as (_, models_url),
        GrownLibrary(Path(folder), size, models_url).serving() as (process, caller),
        sync_playwright() as playwright,
        chromium(playwright) as browser,
    ):
        server = psutil.Process(process.pid)
        alone = _percent_of_a_core(server)
        with new_page(browser) as page:
            page.goto(f"{caller.base_url}/#token=benchmark")
            expect(page.locator("#tally")).to_have_text(f"{size:,} videos")
            requests = []
            page.on("request", lambda request: request.resource_type == "fetch" and requests.append(request.url))
            share = _percent_of_a_core(server)
            page.title()  # lets Playwright report the requests
    note = f"{len(requests)} requests in {SECONDS} s; with no page open, {alone:.2f}%"
    return [Row(f"The server under an idle page, {size:,} videos", [share], "% of a core", note)]


def _percent_of_a_core(server: psutil.Process) -> float:
    before = sum(server.cpu_times()[:2])
    time.sleep(SECONDS)
    return 100 * (sum(server.cpu_times()[:2]) - before) / SECONDS
