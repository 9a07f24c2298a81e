"""Chromium, kept off the network."""

from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

from tests.support import program

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)) as browser,
    ):
        yield browser
