"""The one way in which state changes. The order is what makes it safe:

1. Writes, input offsets and pending output go to Redis in one atomic step, unless the fence has moved.
2. The output is published.
3. The output is deleted from Redis. Whatever a crash leaves there, the leader publishes again.
"""

import uuid
from collections.abc import Mapping
from typing import Any

import msgspec
from redis.asyncio import Redis
from redis.exceptions import WatchError

from streamer.log.interface import Log, Message, Topic
from streamer.storage.layout import EXPIRY_S, Keys


class FencedError(Exception):
    """Someone else has done, or taken over, this work."""


class _Kept(msgspec.Struct):
    """Stands in the outbox for messages that a hash holds anyway."""

    topic: Topic
    key: str


class Transaction:
    def __init__(self, redis: Redis, keys: Keys, log: Log, *, silent: bool = False) -> None:
        """A `silent` one rebuilds lost state, whose output has been published already."""
        self._redis: Any = redis
        self._keys, self._log, self.silent = keys, log, silent
        self.token = uuid.uuid4().hex
        self.writes: Any = redis.pipeline()  # only gathers commands
        self.output: list[Message] = []
        self._outbox: list[Message | _Kept] = []

    def send(self, *messages: Message) -> None:
        if not self.silent:
            self.output += messages
            self._outbox += messages

    def keep_and_send(self, topic: Topic, key: str, values: Mapping[bytes, bytes]) -> None:
        """Also replaces a hash with the messages, by their keys. It must stay until the outbox is drained."""
        uncopied = {name: memoryview(value) for name, value in values.items()}
        self.writes.delete(key).hset(key, mapping=uncopied).expire(key, EXPIRY_S)
        if not self.silent:
            self.output += _messages(topic, values)
            self._outbox.append(_Kept(topic, key))

    async def commit(self, fence: str, expected: bytes | None) -> None:
        """Step 1, if the key `fence` still holds `expected`."""
        if self._outbox:
            self.writes.hset(self._keys.outbox, self.token, msgspec.msgpack.encode(self._outbox))
        async with self._redis.pipeline() as atomic:
            await atomic.watch(fence)
            if await atomic.get(fence) != expected:
                raise FencedError
            atomic.multi()
            for arguments, options in self.writes.command_stack:
                atomic.execute_command(*arguments, **options)
            try:
                await atomic.execute()
            except WatchError:
                raise FencedError from None

    async def publish(self) -> None:
        """Steps 2 and 3."""
        if self._outbox:
            await self._log.publish(self.output)
            await self._redis.hdel(self._keys.outbox, self.token)


async def drain_outbox(redis: Any, keys: Keys, log: Log) -> None:
    for token in await redis.hkeys(keys.outbox):
        if content := await redis.hget(keys.outbox, token):
            output: list[Message] = []
            for each in msgspec.msgpack.decode(content, type=list[Message | _Kept]):
                if isinstance(each, _Kept):
                    output += _messages(each.topic, await redis.hgetall(each.key))
                else:
                    output.append(each)
            await log.publish(output)
            await redis.hdel(keys.outbox, token)


def _messages(topic: Topic, values: Mapping[bytes, bytes]) -> list[Message]:
    return [Message(topic, key, value) for key, value in values.items()]
