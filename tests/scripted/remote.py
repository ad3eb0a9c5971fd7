"""Reaches a service in either wiring, so that one suite holds both to the same contract."""

from contextlib import asynccontextmanager
from pathlib import Path

from videoevolve.rpc.client import connect
from videoevolve.rpc.server import serving
from videoevolve.settings import Settings

WIRINGS = ("embedded", "grpc")


def rpc_settings(**settings):
    """For a server on any free port. Neither a server nor a client uses the data folder."""
    return Settings(**{"home": Path("unused"), "server": {"port": 0}} | settings)


@asynccontextmanager
async def reached(name, service, wiring="grpc"):
    """The service itself, or a client of a server on loopback that hosts it."""
    if wiring == "embedded":
        yield service
        return
    async with serving(name, service, rpc_settings()) as address, connected(name, address) as client:
        yield client


@asynccontextmanager
async def connected(name, address, **settings):
    client = connect(name, address, rpc_settings(**settings))
    try:
        yield client
    finally:
        await client.close()
