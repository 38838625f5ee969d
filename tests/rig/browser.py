"""Chromium, and a page that must neither complain nor ask for anything."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

NAMES = ["chromium", "chromium-browser", "google-chrome", "chrome"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def chromium():
    path = os.environ.get("LAKEGATE_BROWSER") or next(filter(None, map(shutil.which, NAMES)), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, url, **options):
    """Fails if the page logs anything, throws, opens a dialog, or requests anything but itself."""
    context = browser.new_context(**options)
    page, complaints, requests = context.new_page(), [], set()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.stack))
    page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
    context.on("request", lambda request: requests.add(request.url.split("#")[0]))
    page.goto(url)
    assert complaints == []
    yield page
    context.close()
    assert complaints == []
    assert requests == {url.split("#")[0]}
