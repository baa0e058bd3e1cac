"""Chromium, driven as a user drives it."""

import shutil
from contextlib import contextmanager

PATIENCE_MS = 90_000
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # Without a GPU, its emulation costs far more than drawing directly.
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        yield browser
        browser.close()


class Tabs:
    """Pages of the workbench, each with cookies of its own, and their consoles' errors."""

    def __init__(self, browser, url):
        self._browser, self._url, self._contexts = browser, url, []
        self.errors = []

    def open(self, key=None, route="/", **options):
        """The page at `#route`, signed in if there is a key. With no route, it is blank."""
        options = {"viewport": {"width": 1440, "height": 900}} | options
        context = self._browser.new_context(base_url=self._url, **options)
        self._contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        if key:
            assert context.request.post(
                "/v1/sign-in", headers={"Authorization": f"Bearer {key}"}
            ).ok
        page = context.new_page()
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        if route is not None:
            page.goto(f"/#{route}")
        return page

    def expect_refusal(self, status):
        """Chromium logs each refused request as an error. This takes those of one status back."""
        refusals = [error for error in self.errors if f"a status of {status}" in error]
        assert refusals
        self.errors = [error for error in self.errors if error not in refusals]

    def close(self):
        for context in self._contexts:
            context.close()
