"""Connecting to the Redis that the settings name, or to the embedded one."""

from pathlib import Path
from typing import Any

import redis
import redis.asyncio

from model_store.errors import HazecastError
from streamer.settings import Settings

TIMEOUT_S = 15


def socket_path(settings: Settings) -> Path:
    return settings.data / "redis" / "socket"


def _address(settings: Settings) -> tuple[str, dict[str, Any]]:
    options: dict[str, Any] = {
        "socket_timeout": TIMEOUT_S,
        "socket_connect_timeout": TIMEOUT_S,
        "protocol": 2,
    }
    if settings.redis.url is None:
        if settings.kafka.brokers:
            raise HazecastError("workers on Kafka share their state through Redis: set redis.url")
        return "unix://", options | {"path": str(socket_path(settings).resolve())}
    url = settings.redis.url.get_secret_value()
    if not url.startswith(("redis://", "rediss://", "unix://")):
        raise HazecastError("redis.url must begin with redis://, rediss:// or unix://")
    if settings.redis.password:
        options["password"] = settings.redis.password.get_secret_value()
    if settings.redis.ca_file:
        if not url.startswith("rediss://"):
            raise HazecastError("redis.ca_file is set, so redis.url must begin with rediss://")
        options["ssl_ca_certs"] = str(settings.redis.ca_file)
    return url, options


def connect(settings: Settings) -> redis.Redis:
    url, options = _address(settings)
    client = redis.Redis.from_url(url, **options)
    try:
        client.ping()
    except redis.RedisError as error:
        if settings.redis.url is None:
            raise HazecastError(f"no daemon is running on {settings.data}; start `hazecast run`") from None
        raise HazecastError(f"cannot use Redis: {error}") from None
    return client


def connect_async(settings: Settings) -> redis.asyncio.Redis:
    url, options = _address(settings)
    pool = redis.asyncio.BlockingConnectionPool.from_url(
        url, max_connections=64, socket_read_size=2**22, timeout=TIMEOUT_S, **options
    )
    return redis.asyncio.Redis.from_pool(pool)
