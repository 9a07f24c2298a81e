from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from streamer.settings import Settings
from tests.browser import chromium
from tests.streamer.web.served import FORMULA, IDS, MARKUP, SLASHED, TOKEN, follower

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens pages. Any console error, dialog or outside request fails the test, unless it clears `faults`."""
    faults = []
    with ExitStack() as contexts:

        def open_page(url, **options):
            page = contexts.enter_context(browser.new_context(**options)).new_page()
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", faults.append)
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda sent: sent.url.startswith(str(url)) or faults.append(sent.url))
            page.goto(str(url))
            return page

        open_page.faults = faults
        yield open_page
    assert faults == []


def test_the_overview_leads_to_a_station_of_each_target(daemon, visit):
    page = visit(daemon.worker.url, timezone_id="Asia/Kolkata")
    rows, ranked = page.locator("button.row"), daemon.ask("overview")["rows"]
    expect(rows).to_contain_text([row["station"] for row in ranked])
    expect(page.locator("#problems")).to_be_hidden()
    expect(page.locator("#scores")).to_contain_text("1-6 h")

    rows.filter(has_text="SIM01").click()
    forecast = daemon.published("SIM01")[0]
    expect(page.locator("#station-name")).to_have_text("Harbour (simulated) SIM01")
    expect(page.locator("#issued")).to_contain_text(f"{forecast['issue_time'][11:16]} UTC")
    legend = ["Observed", "Forecast", "10–90%", "Previous", "Raw NWP", "Members"]
    expect(page.locator("#legend button")).to_have_text(legend)
    expect(page.locator("#chances .strip")).to_have_count(len(forecast["probabilities"]))
    expect(page.locator("#members")).to_contain_text(next(iter(forecast["members"])))

    chart = page.locator(".u-over")
    chart.click(position={"x": chart.bounding_box()["width"] - 3, "y": 40})
    expect(page.locator("#lead")).to_have_value("12")
    expect(page.locator("#readout")).to_contain_text("below 500 m")
    driver = daemon.ask("why", station="SIM01", lead_h=12)["drivers"][0]
    expect(page.locator("#drivers")).to_contain_text(driver["description"])

    for tab, target, event in (("PM2.5", "pm25", "above 75 µg/m³"), ("Dust", "dust", "below 10 km")):
        page.locator("#targets").get_by_text(tab).click()
        expect(page.locator("#event")).to_contain_text(event)
        expect(page.locator("#model")).to_have_text(daemon.store.serving(target))
        expect(page.locator(".pull").first).to_be_visible()
    page.get_by_label("Find a station").fill("harb")
    expect(rows).to_have_count(1)


def test_names_stay_text_and_any_id_can_be_bookmarked(daemon, visit):
    daemon.report(MARKUP, visibility_m=200, relative_humidity_pct=100)
    page = visit(daemon.worker.url)
    expect(page.locator("#alerts")).to_contain_text(MARKUP)
    for station in (MARKUP, FORMULA, SLASHED):
        page.locator("button.row").filter(has_text=station).click()
        expect(page.locator("#station-name small")).to_have_text(station)
        expect(page.locator("main img")).to_have_count(0)
    page.reload()
    expect(page.locator("#station-name small")).to_have_text(SLASHED)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert download.value.path().read_text().splitlines()[1].startswith(SLASHED)


def test_a_report_an_alert_and_a_cycle_arrive_without_a_reload(daemon, visit):
    page = visit(daemon.worker.url)
    page.locator("button.row").filter(has_text="SIM05").click()
    expect(page.locator("#station-name")).to_contain_text("SIM05")
    daemon.cycle(hours_on=1)
    daemon.report("SIM05", visibility_m=150, relative_humidity_pct=100)
    expect(page.locator("#issued")).to_contain_text(f"{daemon.head().cycle.issue_time:%H:%M} UTC")
    expect(page.locator("#latest")).to_contain_text("150 m")
    expect(page.locator("#alerts li").filter(has_text="Salt Flat").first).to_contain_text("Observed since")


@pytest.mark.usefixtures("a_month_on")
def test_on_a_phone_with_a_token_old_data_look_old_and_an_outage_shows(daemon, visit):
    with follower(daemon.settings, token=TOKEN) as other:
        page = visit(
            other.base_url,
            http_credentials={"username": "duty", "password": TOKEN},
            viewport={"width": 360, "height": 740},
            color_scheme="dark",
        )
        expect(page.locator("button.row")).to_have_count(len(IDS))
        expect(page.locator(".pull").first).to_be_visible()
        expect(page.locator("#problems")).to_contain_text("Not current: these forecasts were issued on")
        expect(page.locator("#feeds li").first).to_have_text("Forecast 30 days, stale")
        expect(page.locator("#latest")).to_contain_text("30 days ago")
        assert page.locator("html").evaluate("root => root.scrollWidth") == 360
        assert visit.faults == []
    expect(page.locator("#problems")).to_contain_text("Not updating")
    page.close()
    assert all("net::ERR" in fault for fault in visit.faults)
    visit.faults.clear()


def test_before_any_forecast_silence_is_no_all_clear(redis, visit):
    with follower(Settings(prefix="page", redis={"url": redis.url})) as empty:
        page = visit(empty.base_url)
        expect(page.locator("#grid")).to_have_text("Waiting for the first forecast.")
        expect(page.locator("#alerts")).to_contain_text("no all-clear")
        page.close()
