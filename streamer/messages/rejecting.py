"""What becomes of a message that cannot be used."""

import msgspec

from model_store.errors import HazecastError
from streamer.log.interface import Message, Topic, parse_partition
from streamer.messages.types import MAX_BYTES, Rejected

# msgspec raises RecursionError on deep nesting, and ValueError covers its own errors and bad UTF-8.
UNUSABLE = (ValueError, msgspec.MsgspecError, RecursionError, OverflowError, HazecastError)


class RefusalError(HazecastError):
    """`kind` is one of a few words, for metrics."""

    def __init__(self, kind: str, cause: str) -> None:
        super().__init__(cause)
        self.kind = kind


def rejection(partition: str, offset: int, content: bytes, cause: object) -> Message:
    topic, number = parse_partition(partition)
    rejected = Rejected(
        id=f"{partition}:{offset}",
        topic=topic,
        partition=number,
        offset=offset,
        cause=str(cause)[:500].encode(errors="replace").decode(),
        size=len(content),
        bytes=content[:MAX_BYTES],
    )
    return Message(Topic.REJECTED, rejected.id.encode(), msgspec.json.encode(rejected))
