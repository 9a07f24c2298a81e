"""The HTTP API and the page with 10,000 stations, as one client on loopback meets them."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import httpx
import numpy as np

from benchmarks.cycle import STATIONS, Running, network
from benchmarks.servers import servers
from tests.browser import chromium

REQUESTS, REPEATS = 2000, 5


def measure() -> dict[str, float]:
    """The aims are 20 ms for `forecast_p99_ms` and 2 s for `overview_opens_s`."""
    with servers() as running, network(running, STATIONS) as large:
        return figures(large)


def figures(large: Running) -> dict[str, float]:
    url = large.daemon.workers[0].url
    found = {"overview_opens_s": _opening_seconds(url)}  # first, while the worker has nothing cached
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
        ids = [station["station"] for station in http.get("/api/stations").json()]
        random = np.random.default_rng(0)

        def ask(path: str, *, of_station: bool = True) -> float:
            query = {"station": ids[random.integers(len(ids))]} if of_station else {}
            began = time.perf_counter()
            http.get(path, params=query).raise_for_status()
            return (time.perf_counter() - began) * 1000

        idle, busy = [ask("/api/forecast") for _ in range(REQUESTS)], []
        found |= {"forecast_median_ms": median(idle), "forecast_p99_ms": float(np.percentile(idle, 99))}
        for route in ("observations", "weights", "why"):
            found[f"{route}_ms"] = median(ask(f"/api/{route}") for _ in range(REPEATS))
        for path in ("/api/overview", "/api/status", "/api/alerts", "/metrics"):
            found[f"{path.rpartition('/')[2]}_ms"] = median(
                ask(path, of_station=False) for _ in range(REPEATS)
            )
        found["metric_series"] = sum(line[0] != "#" for line in http.get("/metrics").text.splitlines())
        with ThreadPoolExecutor(1) as pool:
            cycle = pool.submit(large.cycle_seconds)
            while not cycle.done():
                busy.append(ask("/api/forecast"))
                time.sleep(0.01)
            cycle.result()
    return found | {"forecast_p99_during_cycle_ms": float(np.percentile(busy, 99))}


def _opening_seconds(url: str) -> float:
    """The slowest of several first visits, from asking for the page until its rows have been painted."""
    times = []
    with chromium() as browser:
        for _ in range(REPEATS):
            with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
                page = context.new_page()
                began = time.perf_counter()
                page.goto(url, wait_until="commit")
                page.locator("#pages").get_by_text(f"of {STATIONS:,}").wait_for()
                page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
                times.append(time.perf_counter() - began)
                page.locator(".pull").first.wait_for(timeout=60_000)  # leave the worker idle for the next
    return max(times)
