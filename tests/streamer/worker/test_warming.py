from streamer.readers.archive import write_part
from streamer.readers.records import Reading
from streamer.times import hour_of
from tests import simulated


def test_the_first_state_takes_every_sound_part_of_the_archive(deploy):
    daemon, (network, reading) = deploy(), simulated.archive()
    reports = reading.tables["observation"]
    is_new = reports["time"] > reports["time"].quantile(0.9)
    write_part(daemon.settings.archive, "a-newer", Reading({"observation": reports[is_new]}))
    (daemon.settings.archive / "observations" / "b-torn.parquet").write_bytes(b"PAR1")
    write_part(
        daemon.settings.archive, "c-older", Reading(reading.tables | {"observation": reports[~is_new]})
    )
    worker = daemon.install(network).start()
    newest = {feed: seconds // 3600 for feed, seconds in daemon.settle().head().newest.items()}
    end = hour_of(simulated.END)
    assert newest == {"observation": end, "pollutant": end, "aod": end - 12, "nwp/simulated": end}
    seen = worker.get("/api/observations", params={"station": "SIM01", "hours": 240}).json()
    assert seen["variables"]["visibility_m"].count(None) < 10
    assert "b-torn.parquet" in worker.log.read_text()
