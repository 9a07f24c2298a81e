"""How time and memory grow with stations, history and workers, and the embedded mode beside Kafka."""

from datetime import UTC, datetime

from benchmarks.commands import cost
from benchmarks.cycle import network
from benchmarks.servers import Servers, servers
from streamer.readers.archive import write_part, write_stations
from streamer.simulator import simulate

_SMALL, _LARGE = 1000, 10_000


def measure() -> dict[str, float]:
    with servers() as running:
        seconds, memory = {}, {}
        for name, stations, options in (
            ("small", _SMALL, {}),
            ("large", _LARGE, {}),
            ("two_workers", _LARGE, {"workers": 2}),
            ("embedded", _LARGE, {"embedded": True}),
        ):
            with network(running, stations, **options) as daemon:
                seconds[name], memory[name] = daemon.median_seconds(), daemon.footprint()["worker_peak_mb"]
        (short_s, short_mb), (long_s, long_mb) = (_backtest(running, days) for days in (150, 1500))
    return {
        "tenfold_stations_time": seconds["large"] / seconds["small"],
        "tenfold_stations_memory": memory["large"] / memory["small"],
        "tenfold_history_time": long_s / short_s,
        "tenfold_history_memory": long_mb / short_mb,
        "two_workers_vs_one": seconds["large"] / seconds["two_workers"],
        "embedded_vs_kafka": seconds["large"] / seconds["embedded"],
    }


def _backtest(running: Servers, days: int) -> tuple[float, float]:
    """Trained on the first four fifths."""
    archive, folder = (
        simulate(8, days, datetime(2025, 1, 1, tzinfo=UTC), levels=False),
        running.folder / f"{days}-days",
    )
    write_part(folder, "all", archive.reading)
    write_stations(folder / "stations.csv", archive.network.stations)
    split = archive.reading.tables["observation"]["time"].quantile(0.8)
    return cost("backtest", folder, "--split", f"{split:%Y-%m-%d}", "--out", folder / "out")
