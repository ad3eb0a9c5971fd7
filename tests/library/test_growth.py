"""One `add` does as much with the records in a large library as in a small one."""

import asyncio

from tests.scripted.gateway import colour_film
from tests.scripted.memories import video_of
from tests.scripted.wiring import scripted_wiring
from videoevolve.library.library import Library


class Counting:
    """Records that count the rows read from them."""

    def __init__(self, records):
        self._records, self.rows_read = records, 0

    def __getattr__(self, name):
        def call(*arguments):
            result = getattr(self._records, name)(*arguments)
            self.rows_read += len(result) if name == "rows" else 1
            return result

        return call


async def rows_read_by_an_add(home, film, others):
    async with scripted_wiring(home) as wiring:
        for number in range(others):
            await wiring.store.add_video(video_of(f"other {number}"))
        wiring.store._records = records = Counting(wiring.store.records)
        library = Library(wiring.services, wiring.settings, wiring, queued=False)
        await library.collector.at_opening()
        video = await library.add(film, None, "", None)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
        assert (await library.video(video.id)).status == "ready"
        return records.rows_read


async def test_an_add_does_not_visit_the_other_videos(tmp_path):
    film = colour_film(tmp_path / "a.mp4", ("red",), 4)
    few, many = [await rows_read_by_an_add(tmp_path / str(count), film, count) for count in (2, 202)]
    assert many < few + 100
