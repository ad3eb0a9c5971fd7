"""gRPC clients and servers for the ports."""

import os

# Nothing here uses gRPC in a forked child, and its fork handlers would run in each process that Ray starts.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
