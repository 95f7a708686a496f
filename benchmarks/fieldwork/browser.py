"""What only a browser can measure: bytes on the wire, and accessibility."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from benchmarks.participant import ScriptedParticipant
from tests.survey.participation.inspector import Inspector

WIDTHS = (360, 1200)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def measure_weight(link):
    """Kilobytes in a fresh browser, headers included: the first page's, and a tuple's."""
    weights = []
    with chromium() as browser:
        for url in (link, ScriptedParticipant(link).walk_to_tuples().url):
            page, requests = browser.new_page(), []
            page.on("requestfinished", lambda request, seen=requests: seen.append(request))
            page.goto(url, wait_until="networkidle")
            sizes = [request.sizes() for request in requests]
            weights.append(sum(s["responseBodySize"] + s["responseHeadersSize"] for s in sizes))
    return [weight / 1000 for weight in weights]


def inspect_pages(link):
    """How many pages axe saw, each at both widths, and the faults that it found."""
    with chromium() as browser:
        page = browser.new_page()
        inspector = Inspector(page)

        def look():
            for width in WIDTHS:
                page.set_viewport_size({"width": width, "height": 800})
                inspector.look()

        def follow(selector):
            with page.expect_navigation():
                page.click(selector)
            look()

        page.goto(link)
        look()
        follow("[name=decline]")
        page.goto(link)
        follow("button.primary")
        page.goto(link)
        look()  # the offer to resume
        inspector.go_on(look=False)
        while page.locator("button.primary").count():
            # "I can't tell" comes last, and so both tries at the checks fail too.
            inspector.go_on(choose=-1, look=False)
            is_tuple = page.locator(".scale").count()
            if not is_tuple or page.locator("#attention").count():
                look()
            elif page.title().startswith("Case 1 "):
                look()
                follow("button.primary")  # with every question skipped
        follow("footer a")
        follow("button.danger")
    return len(inspector.titles) // len(WIDTHS), inspector.faults
