"""A Redis server on loopback that keeps its data across restarts."""

import redis

from tests.servers.process import Server
from tests.support import free_port, program


class Redis(Server):
    def __init__(self, folder, *options):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}"
        basics = ["--bind", "127.0.0.1", "--port", port, "--appendonly", "yes", "--save", ""]
        super().__init__([program("redis-server"), *basics, *options], folder, port)

    def client(self):
        return redis.Redis.from_url(self.url)
