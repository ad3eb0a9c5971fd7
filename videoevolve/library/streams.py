"""Files as the streams that ports take."""

import asyncio
from collections.abc import AsyncIterator
from typing import IO

CHUNK_BYTES = 2**20


async def chunks_of(file: IO[bytes]) -> AsyncIterator[bytes]:
    while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
        yield chunk
