"""gRPC clients and servers for the ports."""
