"""Headless Chromium, for which nothing exists but the address under test."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
MARKUP = "</script><img/src=x/onerror=alert(1)>\"'&amp;한"
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="no chromium on the PATH")
expect.set_options(timeout=45_000)

# Text that is past the screen's edge, or squeezed into a column of a few letters.
_UNREADABLE = """() => [...document.querySelectorAll("main :is(h1, p, pre, td, dd, button, input, textarea)")]
    .filter((each) => each.checkVisibility() && !each.closest(".scroller, #differences")).filter((each) => {
        const text = document.createRange();
        text.selectNodeContents(each);
        const { width, height } = text.getBoundingClientRect();
        return each.getBoundingClientRect().right > innerWidth || (width < 60 && height > 50);
    }).map((each) => each.outerHTML.slice(0, 200))"""


@contextmanager
def visiting(browser, address, **options):
    """Fails on any error or alert, on markup that became an element, and on a request to anywhere else."""
    page, faults, own = browser.new_page(**options), [], (address.partition("?")[0], "data:", "about:")
    page.set_default_timeout(45_000)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on(
        "console",
        lambda message: message.type == "error" and "status of 4" not in message.text and faults.append(message.text),
    )
    page.route(lambda url: not url.startswith(own), lambda route: (faults.append(route.request.url), route.abort()))
    try:
        page.goto(address)
        yield page
        assert (faults, page.locator("img").count()) == ([], 0)
    finally:
        page.close()


def unreadable_parts(page):
    is_too_wide = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    return page.evaluate(_UNREADABLE) + ["the page is wider than the screen"] * is_too_wide


def tab_to(page, target):
    for _ in range(60):
        if target.evaluate("each => each === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard cannot reach {target}")


def ask(page, text):
    page.get_by_label("Input").fill(text)
    page.get_by_label("Input").press("Enter")
