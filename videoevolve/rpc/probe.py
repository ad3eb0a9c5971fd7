"""A service's health check. Usage: python -m videoevolve.rpc.probe HOST:PORT"""

import asyncio
import sys

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from videoevolve.rpc.transport import open_channel
from videoevolve.settings import TLS, load_settings


async def is_serving(address: str, tls: TLS) -> bool:
    async with open_channel(address, tls) as channel:
        try:
            reply = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=5)
        except grpc.aio.AioRpcError:
            return False
    return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)


if __name__ == "__main__" and not asyncio.run(is_serving(sys.argv[1], load_settings().tls)):
    sys.exit(f"{sys.argv[1]} is not serving")
