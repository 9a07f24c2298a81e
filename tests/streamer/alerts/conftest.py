from contextlib import AsyncExitStack

import pytest

from tests.streamer.alerts.bench import Bench


@pytest.fixture
async def benches(redis):
    """Makes benches, by default with a first cycle behind them."""
    async with AsyncExitStack() as stack:

        async def make(*, begun=True, **options):
            bench = Bench(redis, **options)
            stack.push_async_callback(bench.runtime.redis.aclose)
            stack.enter_context(bench.client)
            stack.enter_context(bench.orders)
            await bench.list_stations(bench.stations)
            if begun:
                await bench.clear_hour(0)
            return bench

        yield make


@pytest.fixture
async def bench(benches):
    return await benches()
