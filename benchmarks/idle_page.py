"""What a page that is left open on 2,000 videos costs the server, as a share of one core.

The page is in Chromium and the models are scripted. A figure is the CPU time of the whole server process over a wait.
The library is the large one of `add_growth`, which takes some minutes to fill the first time.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from playwright.sync_api import expect, sync_playwright

from benchmarks.add_growth import SIZES, GrownLibrary
from benchmarks.harness import Row
from tests.scripted.browsers import chromium, new_page
from tests.scripted.stack import scripted_models

SECONDS = 60
SETTLING_SECONDS = 20
"""The time that the page gets to load its pictures."""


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
        alone = _percent_of_a_core(server, lambda: time.sleep(SECONDS / 2))
        with new_page(browser) as page:
            page.goto(f"{caller.base_url}/#token=benchmark")
            expect(page.locator("#tally")).to_have_text(f"{size:,} videos", timeout=600_000)
            requests = []

            def wait_for_requests(seconds: float) -> None:
                """Ends at a reply, so that a measurement holds whole rounds of the page's polling."""
                requests.clear()
                end = time.monotonic() + seconds
                while not requests or time.monotonic() < end:
                    requests.append(page.wait_for_event("response"))

            wait_for_requests(SETTLING_SECONDS)
            share = _percent_of_a_core(server, lambda: wait_for_requests(SECONDS))
    note = f"{len(requests)} requests in just over {SECONDS} s; with no page open, {alone:.2f}%"
    return [Row(f"The server under an idle page, {size:,} videos", [share], "% of a core", note)]


def _percent_of_a_core(server: psutil.Process, wait: Callable[[], None]) -> float:
    before, start = sum(server.cpu_times()[:2]), time.monotonic()
    wait()
    return 100 * (sum(server.cpu_times()[:2]) - before) / (time.monotonic() - start)
