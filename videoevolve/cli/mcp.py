"""`videoevolve mcp`"""

from videoevolve.cli.output import Json


def command(json: Json = False) -> None:
    """Serve the library to an agent: the Model Context Protocol, on standard input and output."""
    import asyncio

    from videoevolve.cli.mcp_server import serve_stdio
    from videoevolve.client import Client

    with Client() as client:
        asyncio.run(serve_stdio(client))
