"""The backtest's report, on simulated data."""

import json
import re
from dataclasses import replace
from functools import cache

import lxml.html
import msgspec
import numpy as np
import pandas as pd
import pytest

from model_store import learners
from processors.forecaster import Forecaster
from processors.stations import Network
from processors.targets import TARGETS
from streamer.backtest import outputs, replay, report, scoring
from streamer.backtest.report import episodes, events, gains, tables, words
from streamer.backtest.rows import Rows
from tests import simulated
from tests.browser import chromium

ODD_NAMES = ["<img src=x onerror=alert(1)>", "$x$", "=1+1", r"$\nosuch{", "北京 {{ 7 * 7 }}"]


@cache
def backtest(model, target, thresholds=None):
    task = replace(simulated.task(target), issue_hours=(0, 12))
    version, examples = simulated.trained(model, target)
    return replay.backtest(task, Forecaster(version, task.network, thresholds), examples)


def renamed(result, names):
    stations = [
        msgspec.structs.replace(result.task.network.stations[0], station=name, name=None) for name in names
    ]
    forecasts = result.forecasts.assign(
        station=result.forecasts["station"].cat.set_categories(names, rename=True)
    )
    return replace(result, task=replace(result.task, network=Network(stations)), forecasts=forecasts)


def page_of(result, **further):
    return lxml.html.fromstring(report.render(result, scoring.score(result) | further))


def sections(page):
    return set(page.xpath("//section/@id"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("model", "target"), [(name, learners.named(name).targets[0]) for name in learners.NAMES]
)
def test_every_model_gets_its_files_and_a_whole_report(model, target, tmp_path):
    result = backtest(model, target)
    outputs.write(result, scoring.score(result), tmp_path)
    page = lxml.html.fromstring((tmp_path / "report.html").read_text(encoding="utf-8"))
    stored = pd.read_parquet(tmp_path / "forecasts.parquet")
    assert sections(page) >= {"gains", "leads", "stations", "performance", "episodes", "weights", "scores"}
    assert ("reliability" in sections(page)) == any(name.startswith("p_") for name in stored)
    assert ("selection" in sections(page)) == (model == "nskea")
    assert "This network is simulated" in page.text_content()
    assert not re.search(r"\b(nan|None|inf)\b|\de\+\d", page.find("body").text_content())
    overall = json.loads((tmp_path / "scores.json").read_text())["overall"]["model"]
    headline = overall["mae" if target == "dust" else "rmse"]
    assert page.xpath("//li[@class='own']/strong")[0].text.startswith(words.number(headline))


def test_names_stay_text_in_a_browser_and_nothing_is_fetched(tmp_path):
    result = renamed(backtest("fusion", "visibility"), ODD_NAMES)
    scores = scoring.score(result) | {"alerts": {name: {"hits": 3} for name in ODD_NAMES}}
    outputs.write(result, scores, tmp_path)
    address, requests, trouble = (tmp_path / "report.html").as_uri(), [], []
    with chromium() as browser:
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda each: trouble.append(each))
        page.goto(address)
        assert sorted(page.locator("#stations tbody th").all_inner_texts()) == sorted(ODD_NAMES)
        assert set(page.locator("figcaption b").all_inner_texts()) <= set(ODD_NAMES)
        assert page.locator("img, script, .notice").count() == 0
        assert page.locator("svg").count() > 8
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert (requests, trouble) == ([address], [])


def test_one_forecast_at_one_station_with_thresholds_of_its_own():
    result = backtest("fusion", "visibility", thresholds=(800,))
    first = np.flatnonzero(result.verified)[:1]
    one = replace(result, forecasts=result.forecasts.iloc[first], references=result.references.iloc[first])
    text = page_of(one).text_content()
    assert "Too little data to judge" in text
    assert "Below 800 m" in text


def test_nothing_to_verify_is_said():
    result = backtest("fusion", "visibility")
    page = page_of(replace(result, forecasts=result.forecasts.assign(observed=np.float32("nan"))))
    assert "there are no scores" in page.text_content()
    assert sections(page) == {"weights", "importance"}


def test_gains_agree_with_the_scores():
    result = backtest("fusion", "dust")
    scores, found = scoring.score(result), gains.gains(Rows.of(result), ["persistence", "climatology"])
    for span, systems in {gains.ALL: scores["overall"], **scores["by_band"]}.items():
        for name in ("persistence", "climatology"):
            model, other = systems["model"], systems[name]
            brier = model["below_3"]["brier"] / other["below_3"]["brier"]
            assert found["MAE"][name][span].value == pytest.approx(100 - 100 * model["mae"] / other["mae"])
            assert found["QWK"][name][span].value == pytest.approx(model["qwk"] - other["qwk"])
            assert found["Brier score"][name][span].value == pytest.approx(100 - 100 * brier, rel=1e-4)


def made_rows(target, observed, **columns):
    """Two stations, with forecasts 1 h and 24 h ahead of every hour. Values are [station, hour]."""
    station, hour, lead = (each.ravel() for each in np.meshgrid([0, 1], range(observed.shape[1]), [1, 24]))
    flat = {
        name: np.float32(each[station, hour]) for name, each in (columns | {"observed": observed}).items()
    }
    flat["climatology:p_above_75"] = np.zeros(len(hour), np.float32)
    return Rows(TARGETS[target], station, hour - lead, lead, flat)


def test_a_reference_with_gaps_is_compared_on_the_hours_it_covers():
    observed = np.full((2, 2400), 50.0)
    covered = np.arange(2400) % 2 == 0
    rows = made_rows(
        "pm25",
        observed,
        model=observed + np.where(covered, 3, 99),
        raw=observed + np.where(covered, 4, np.nan),
    )
    assert gains.gains(rows, ["raw"])["RMSE"]["raw"][gains.ALL] == pytest.approx((25, 25, 25))


@pytest.mark.parametrize(("target", "usual", "bad"), [("pm25", 20, 300), ("visibility", 9000, 100)])
def test_episodes_are_found_once_each(target, usual, bad):
    observed = np.full((2, 600), usual)
    observed[1, 194:206] = observed[0, 210:216] = bad
    model = np.full_like(observed, usual)
    model[0, 394:406] = bad
    severe, missed = episodes.episodes(made_rows(target, observed, model=model)).values()
    assert [(each.station, each.hour) for each in (*severe, *missed)] == [(1, 200), (0, 400)]
    assert severe[0].latest["observed"][200] == severe[0].early["observed"][200] == bad


def test_reliability_by_hand():
    found = events.reliability(np.float32([0, 0.04, 0.95, 1, 1, np.nan]), np.array([0, 1, 1, 1, 0, 1], bool))
    np.testing.assert_allclose(found, [[0.02, 2.95 / 3], [0.5, 2 / 3], [2, 3]], rtol=1e-6)


def test_nested_results_become_tables():
    interval = {"value": 0.25, "low": -0.1, "high": 0.5}
    results = {"draws": 20, "arms": {"full": {"qwk": interval}, "no_physics": {"qwk": None}}}
    assert [(each.head, each.rows) for each in tables.of_nested(results)] == [
        (["draws"], [((), ["20"])]),
        (["QWK"], [(("arms", "full"), ["0.250 (−0.100 to 0.500)"]), (("arms", "no physics"), ["–"])]),
    ]
