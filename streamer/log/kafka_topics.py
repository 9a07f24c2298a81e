"""Making and trimming the Kafka topics, with kafka-python."""

from contextlib import closing

from kafka import TopicPartition
from kafka.admin import ConfigResource, KafkaAdminClient
from kafka.errors import TopicAlreadyExistsError

from model_store.errors import HazecastError
from streamer.log.interface import OUTPUTS, Offsets, Topic, parse_partition
from streamer.messages.types import MAX_BYTES
from streamer.settings import Settings

SHARDS = "shards"
SHARD_PARTITIONS = 16  # the most workers that can share a cycle
MAX_RECORD_BYTES = 2 * MAX_BYTES  # a rejected message grows by a third

# Cycles cut the inputs by the broker's clock, and only the leader knows when an input may go.
_NEEDED_ON_INPUTS = {"message.timestamp.type": "LogAppendTime", "retention.ms": "-1", "retention.bytes": "-1"}


def topic_name(settings: Settings, topic: str) -> str:
    return f"{settings.prefix}.{topic}"


def _wanted(settings: Settings) -> dict[str, tuple[int, dict[str, str]]]:
    cap = int(settings.worker.output_megabytes * 1e6)
    capped = {"retention.bytes": str(cap), "segment.bytes": str(max(cap // 4, 2 * MAX_RECORD_BYTES))}
    size = {"max.message.bytes": str(MAX_RECORD_BYTES)}
    wanted = {
        topic.value: (
            1 if topic in (Topic.CYCLES, Topic.ALERTS) else settings.kafka.partitions,
            size | (capped if topic in OUTPUTS else _NEEDED_ON_INPUTS | {"cleanup.policy": "delete"}),
        )
        for topic in Topic
    }
    wanted[SHARDS] = SHARD_PARTITIONS, {"retention.ms": "3600000", "segment.ms": "3600000"}
    return {topic_name(settings, topic): each for topic, each in wanted.items()}


def ensure_topics(settings: Settings) -> None:
    """Makes the missing topics, and gives those that a producer made first the settings that we rely on."""
    wanted = _wanted(settings)
    with closing(KafkaAdminClient(**settings.kafka.client_options())) as admin:
        existing = sorted(wanted.keys() & admin.list_topics())
        if absent := wanted.keys() - existing:
            new = {name: {"num_partitions": wanted[name][0], "configs": wanted[name][1]} for name in absent}
            try:
                admin.create_topics(new, wait_for_metadata=True)
            except TopicAlreadyExistsError:  # another worker was quicker
                return ensure_topics(settings)
        if existing:
            found = admin.describe_configs([ConfigResource("topic", name) for name in existing])["topic"]
            for name in existing:
                if any(
                    found[name].get(key, {}).get("value") != value for key, value in wanted[name][1].items()
                ):
                    admin.alter_configs([ConfigResource("topic", name, wanted[name][1])])
        cycles = topic_name(settings, Topic.CYCLES)
        if len(admin.describe_topics([cycles])[0]["partitions"]) != 1:
            raise HazecastError(
                f"{cycles} must have one partition: stop the workers, delete it, and start them"
            )
    return None


def delete_records(settings: Settings, before: Offsets) -> None:
    with closing(KafkaAdminClient(**settings.kafka.client_options())) as admin:
        parsed = {parse_partition(name): offset for name, offset in before.items()}
        admin.delete_records(
            {TopicPartition(topic_name(settings, t), n): at for (t, n), at in parsed.items()}
        )
