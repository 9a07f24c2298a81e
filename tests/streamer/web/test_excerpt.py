import numpy as np

from processors.state.history import Cases
from processors.stations import Network, Station
from streamer.arrivals import arrivals
from streamer.settings import Settings
from streamer.storage.layout import Keys
from streamer.storage.mirror import Mirror
from streamer.web.excerpt import Excerpt
from tests import simulated


def test_it_reads_what_a_snapshot_reads_even_for_a_station_newer_than_the_data():
    network, reading = simulated.archive()
    mirror = Mirror(None, Keys("unused"), 2)
    mirror.network = network
    for records, available in arrivals(reading, network, Settings()):
        mirror.apply(records.where(available <= simulated.SPLIT))
    mirror.network = Network([*network.stations, Station("NEW", 38, 5)])
    whole, excerpt = mirror.snapshot(simulated.SPLIT), Excerpt(mirror, simulated.SPLIT)
    cases = Cases.product(np.array([3, 5, 0, 3]), np.array([simulated.SPLIT]))
    assert set(excerpt.variables) == set(whole.variables) > {"visibility_m", "simulated/visibility_m"}
    for name in [*whole.variables, "unknown"]:
        hours = range(-24, 49) if "/" in name else range(-100, 1)
        np.testing.assert_array_equal(excerpt.read(name, cases, hours), whole.read(name, cases, hours))
    assert np.isfinite(excerpt.read("visibility_m", cases, range(-100, 1))).sum() > 250
