"""The machine's own Chromium, as a phone or a desktop."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

from tests.support.clis import need

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
_LIGHT = ["--disable-gpu", "--disable-software-rasterizer"]  # An emulated GPU only costs time.
_WAS_REFUSED = "document.getElementById('toast').textContent.includes('just moved')"
_CLEAR_REFUSAL = f"if ({_WAS_REFUSED}) document.getElementById('toast').textContent = ''"

expect.set_options(timeout=20_000)


@contextlib.contextmanager
def chromium():
    # The shell is the same engine without a window's own pages, which cost as much again.
    program = shutil.which("chromium-headless-shell") or need("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET + _LIGHT)
        with contextlib.closing(browser):
            yield browser


def visit(browser, site, link=None, device=PHONE, **options):
    """A new browser profile opens a link. The test fails on a script error or a foreign load."""
    link = link or site.call("web")["url"]
    context = browser.new_context(**device, reduced_motion="reduce", **options)
    page, faults = context.new_page(), []
    origin = link.partition("#")[0]
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(origin) or faults.append(sent.url))

    def leave():
        context.close()
        assert not faults

    site.cleanup.callback(leave)
    page.goto(link)
    return page


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def wait(page, condition, argument):
    """By a timer, since asking at each frame makes the browser draw sixty a second."""
    page.wait_for_function(condition, arg=argument, polling=30)


def tap(within, name):
    """Tap a button as soon as it is on, and again if the page says that it had just moved.

    Playwright's own wait for a button to be on backs off by half seconds.
    """
    found = button(within, name)
    for _ in range(5):
        wait(found.page, "b => !b.isConnected || b.ariaDisabled !== 'true'", found.element_handle())
        found.page.evaluate(_CLEAR_REFUSAL)
        found.tap()
        if not found.page.evaluate(_WAS_REFUSED):
            return
    raise AssertionError(f"{name} kept moving")


def go(page, name):
    """Open a tab, and wait until it has replaced the one before."""
    link = page.get_by_role("navigation").get_by_role("link", name=name)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")
