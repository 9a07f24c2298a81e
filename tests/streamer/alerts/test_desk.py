import asyncio
import json
from datetime import timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from streamer.alerts import queries, upkeep
from streamer.commands import main
from streamer.storage.mirror import REPORTS, Mirror
from streamer.storage.transaction import FencedError
from streamer.times import hour_of, now
from tests.deployment import environment
from tests.streamer.alerts.bench import FOG, SMOG, STATIONS, at, report

RAISED, CLEARED = ("A", "raised", "observed"), ("A", "cleared", "passed")


async def test_a_speci_alerts_at_once_and_a_cycle_clears_it(bench):
    time = at(0.3)
    await bench.reports(
        {"time": time.isoformat(), "metar": f"SPECI LEST {time:%d%H%M}Z 00000KT 0300 FG", "station": "A"}
    )
    (alert,) = await queries.active_alerts(bench.runtime)
    assert (alert.observed, alert.onset, alert.worst_value, alert.severity) == (True, time, 300, "severe")
    assert alert.headline == f"Fog at Alpha since {time:%d %b %H:%M} UTC: 300 m"
    await bench.clear_hour(4)
    assert bench.told() == [RAISED, CLEARED]
    assert (bench.alerts()[1].episode, bench.alerts()[1].previous) == (alert.episode, alert.id)
    assert await queries.active_alerts(bench.runtime) == []


async def test_a_forecast_alert_names_the_drivers_that_make_it_worse(benches):
    bench = await benches(rules=[FOG | {"stations": ["B", "C"]}], explained=1, shard_size=3)
    await bench.cycle(1, {4: 800, 5: 400})
    first, second = bench.alerts()
    assert (first.station, first.onset, first.end, first.worst_value) == ("B", at(5), at(7), 400)
    assert [(each.description, each.value) for each in first.drivers] == [("current value", 9000)]
    assert (second.station, second.drivers) == ("C", [])


async def test_history_does_not_alert(benches):
    bench = await benches(begun=False)
    await bench.reports(report("A", -50, 200))
    await bench.clear_hour(0)
    await bench.reports(report("A", -30, 200), report("A", -1.5, 200))
    assert bench.told() == []


async def test_a_delayed_report_alerts_if_it_is_the_newest(bench):
    await bench.cycle(3)
    await bench.reports(report("A", 1, 200))
    assert bench.told() == [RAISED]


async def test_a_fresh_report_alerts_before_any_cycle(benches):
    bench = await benches(begun=False)
    await bench.reports(report("A", 100, 200))
    assert bench.told() == [RAISED]


async def test_batches_shards_and_repeats_change_nothing(benches):
    random = np.random.default_rng(0)
    spans = [
        [
            report(station, hour + offset / 2, int(random.choice([300, 700, *[9000] * 14])), pm25_ugm3=pm25)
            for offset in range(1, 13)
            for station in "ABC"
            for pm25 in [int(random.choice([150, *[10] * 7]))]
        ]
        for hour in range(0, 30, 6)
    ]
    found = []
    for size, shard_size, times in ((36, 500, 1), (1, 2, 1), (5, 1, 2)):
        bench = await benches(shard_size=shard_size)
        for number, span in enumerate(spans, start=1):
            for start in list(range(0, len(span), size)) * times:
                await bench.reports(*span[start : start + size])
            await bench.cycle(6 * number, {3: 500} if number == 2 else {})
        found.append(bench.distinct())
    assert found[0] == found[1] == found[2]
    seen = {(alert.rule, alert.status) for alert in found[0].values()}
    assert seen >= {(rule, status) for rule in ("fog", "smog") for status in ("raised", "cleared")}


async def test_an_episode_survives_a_restart(bench, benches):
    await bench.reports(report("A", 0.5, 300))
    successor = await benches(prefix=bench.settings.prefix, begun=False)
    await successor.reports(report("A", 1, 200))
    await successor.clear_hour(5)
    assert successor.told() == [RAISED, CLEARED]
    assert len({alert.episode for alert in successor.alerts()}) == 1


async def test_a_fenced_worker_leaves_no_trace(bench, benches):
    successor = await benches(prefix=bench.settings.prefix, begun=False)
    with pytest.raises(FencedError):
        await bench.reports(report("A", 0.5, 300))
    assert (bench.told(), await queries.active_alerts(bench.runtime)) == ([], [])
    await successor.reports(report("A", 0.5, 300))
    assert successor.told() == [RAISED]


async def test_rebuilding_tells_nobody_yet_the_clear_has_the_old_id(bench, benches):
    await bench.reports(report("A", 0.5, 300))
    rebuilt = await benches(begun=False)
    await rebuilt.clear_hour(0, silent=True, ago_h=9)
    await rebuilt.reports(report("A", 0.5, 300), silent=True, ago_h=9)
    await rebuilt.upkeep.tick()
    assert rebuilt.told() == []
    await rebuilt.clear_hour(4)
    assert [(alert.status, alert.previous) for alert in rebuilt.alerts()] == [
        ("cleared", bench.alerts()[0].id)
    ]


async def test_a_catch_up_tells_only_of_clears_and_of_what_is_still_running(bench, monkeypatch):
    await bench.reports(report("A", 0.5, 300))
    await bench.reports(report("B", 1, 300), ago_h=9)
    await bench.clear_hour(5, ago_h=9)
    await bench.reports(report("C", 6, 300), ago_h=9)
    await bench.cycle(6, ago_h=9)
    await bench.upkeep.tick()
    assert bench.told() == [RAISED, CLEARED]
    monkeypatch.setattr(upkeep, "QUIET_S", 0)
    await bench.upkeep.tick()
    await bench.upkeep.tick()
    assert bench.told() == [RAISED, CLEARED, ("C", "raised", "observed")]
    assert "late" in bench.alerts()[2].flags


async def test_nothing_held_is_sent_while_inputs_wait(bench):
    await bench.reports(report("A", 1, 300), ago_h=9)
    await bench.runtime.redis.hset(f"{bench.settings.prefix}:log:ends", "pollutants", 5)
    await bench.upkeep.tick()
    assert bench.told() == []


async def test_a_silent_station_keeps_its_alert_and_says_so(bench):
    await bench.reports(report("A", 1, 300))
    for hour in (1, 6, 50):
        await bench.cycle(hour)
    assert [reason for *_, reason in bench.told()] == ["observed", "forecast", "silent"]
    assert bench.alerts()[-1].headline.endswith("the station is not reporting")


async def hazecast(bench, *words, status=0):
    """A command, with the leader's upkeep going on beside it."""
    running = asyncio.ensure_future(
        asyncio.to_thread(CliRunner().invoke, main, words, env=environment(bench.given))
    )
    while not (await asyncio.wait([running], timeout=0.02))[0]:
        await bench.upkeep.tick()
    assert running.result().exit_code == status, running.result().output
    return running.result().output


async def test_a_mute_holds_back_all_but_clears_until_it_is_lifted(bench):
    await bench.reports(report("A", 0.5, 300))
    await hazecast(bench, "mute", "--rule", "fog", "--until", "2h", "--note", "runway works")
    await bench.clear_hour(4)
    await bench.reports(report("B", 4.5, 300), report("C", 4.5, pm25_ugm3=200))
    assert bench.told() == [RAISED, CLEARED, ("C", "raised", "observed")]
    listing = await hazecast(bench, "alerts")
    assert "(muted)" in listing.splitlines()[0]
    assert "runway works" in listing
    await hazecast(bench, "mute", "--rule", "fog", "--lift")
    await bench.upkeep.tick()
    assert bench.told()[3:] == [("B", "raised", "observed")]
    assert json.loads(await hazecast(bench, "alerts", "--json"))["mutes"] == []


async def test_a_mute_runs_out(bench):
    bench.orders.mute("A", None, now() + timedelta(hours=1))
    await bench.reports(report("A", 0.5, 300), report("B", 0.5, 300))
    bench.orders.mute("A", None, now() + timedelta(seconds=0.2))
    await asyncio.sleep(0.2)
    await bench.upkeep.tick()
    assert bench.told() == [("B", "raised", "observed"), RAISED]


async def test_an_excluded_sensor_leaves_the_state_and_its_alert_is_withdrawn(bench):
    await bench.reports(*(report(station, 1, 50, temperature_c=5) for station in "AB"))
    await hazecast(bench, "exclude", "A", "visibility_m", "--since", at(0.5).isoformat(), "--until", "1d")
    await bench.reports(report("A", 2, 50, temperature_c=6))
    await bench.cycle(2)
    assert [each for each in bench.told() if each[0] == "A"] == [RAISED, ("A", "cleared", "withdrawn")]

    other = Mirror(bench.runtime.redis, bench.runtime.keys, 2)
    await other.refresh()
    hours, nan = range(hour_of(at(0)), hour_of(at(3))), np.nan
    for mirror in (other, bench.runtime.mirror):
        visibility, temperature = (
            mirror.windows[REPORTS].values(n, hours, 3) for n in ("visibility_m", "temperature_c")
        )
        np.testing.assert_array_equal(visibility[:2], [[9000, nan, nan], [9000, 50, nan]])
        np.testing.assert_array_equal(temperature[0], [nan, 5, 6])


async def test_a_lifted_exclusion_takes_values_again(bench):
    await hazecast(bench, "exclude", "A", "visibility_m", "--until", "1d")
    await bench.reports(report("A", 1, 50))
    assert bench.told() == []
    await hazecast(bench, "exclude", "A", "visibility_m", "--lift")
    await bench.reports(report("A", 2, 50))
    assert bench.told() == [RAISED]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("mute --until 1h", 2, "give --station, --rule or both"),
        ("mute --station A", 2, "either --until or --lift"),
        ("mute --station Z --until 1h", 1, "not in the daemon's station list"),
        ("mute --rule mist --until 1h", 1, "the rules are fog, smog"),
        ("mute --rule fog --until 2020-01-01", 1, "has passed"),
        ("mute --rule fog --until soon", 2, "neither a time"),
        ("mute --rule fog --until 99999999999d", 2, "neither a time"),
        ("mute --rule fog --lift", 1, "no such mute"),
        ("exclude A visibility --until 1h", 1, "not a reported variable"),
        ("exclude A visibility_m --until 1h --since 2999-01-01", 1, "yet to come"),
    ],
)
async def test_a_bad_order_is_refused_with_its_cause(bench, words, status, cause):
    assert cause in await hazecast(bench, *words.split(), status=status)


@pytest.mark.parametrize(
    "change", [{"rules": [SMOG]}, {"rules": [FOG | {"threshold": 100}]}, {"stations": STATIONS[1:]}]
)
async def test_an_episode_is_withdrawn_with_its_rule_or_station(bench, benches, change):
    await bench.reports(report("A", 0.5, 300))
    await bench.upkeep.tick()
    successor = await benches(prefix=bench.settings.prefix, begun=False, **change)
    await successor.upkeep.tick()
    assert successor.told() == [RAISED, ("A", "cleared", "withdrawn")]
