import pytest

from model_store.errors import HazecastError
from streamer.log.interface import OUTPUTS, Message, Topic
from streamer.storage.layout import FORMAT, decode_head
from streamer.storage.transaction import drain_outbox

KEPT = {b"A": b"first", b"B": b"second"}


async def published(runtime):
    batches = await runtime.log.reader().read({}, await runtime.log.ends(OUTPUTS))
    return {batch.topic: sorted(batch.values) for batch in batches}


@pytest.mark.parametrize("crash", [False, True])
@pytest.mark.parametrize("silent", [False, True])
async def test_output_goes_out_once_whether_or_not_its_writer_lives(runtime, crash, silent):
    transaction, key = runtime.transaction(silent=silent), runtime.keys("kept")
    await runtime.redis.hset(key, "retired", "old")
    transaction.keep_and_send(Topic.FORECASTS, key, KEPT)
    transaction.send(Message(Topic.ALERTS, None, b"fog"))
    await transaction.commit("no fence", None)
    assert await published(runtime) == {}
    if not crash:
        await transaction.publish()
    await drain_outbox(runtime.redis, runtime.keys, runtime.log)
    wanted = {} if silent else {"forecasts": [b"first", b"second"], "alerts": [b"fog"]}
    assert await published(runtime) == wanted
    assert await runtime.redis.hgetall(key) == KEPT


async def test_an_outbox_of_format_1_is_drained(runtime):
    await runtime.redis.hset(runtime.keys.outbox, "token", b"\x91\x93\xa9forecasts\xc4\x01A\xc4\x05first")
    await drain_outbox(runtime.redis, runtime.keys, runtime.log)
    assert await published(runtime) == {"forecasts": [b"first"]}


def test_a_later_format_is_refused():
    with pytest.raises(HazecastError, match="upgrade"):
        decode_head(b'{"format": %d}' % (FORMAT + 1))
