"""gRPC clients and servers for the ports.

No service has a hand-written client or servicer. `methods.py` pairs each method of a port with the call of the same
name in its .proto file, and `convert.py` converts the arguments and results by their field names.
"""

import os

# Nothing here uses gRPC in a forked child, and its fork handlers would run in each process that Ray starts.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
