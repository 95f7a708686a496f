"""Checking participants' pages in a browser, for tests and benchmarks."""

from axe_playwright_python.sync_playwright import Axe

WCAG_22_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
CHOOSE = """([place]) => document.querySelectorAll("fieldset").forEach(
    question => [...question.querySelectorAll("input")].at(place).checked = true)"""


class Inspector:
    """Runs axe, and looks for sideways scrolling, on each page that it is shown."""

    def __init__(self, page):
        self.page, self.titles, self.faults = page, [], []

    def look(self):
        self.titles.append(title := self.page.title())
        found = Axe().run(self.page, options={"runOnly": WCAG_22_AA, "resultTypes": ["violations"]})
        for violation in found.response["violations"]:
            self.faults.append((title, violation["id"], violation["nodes"][0]["html"]))
        if self.page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            self.faults.append((title, "scrolls sideways"))

    def go_on(self, *, choose=None, look=True):
        if choose is not None:
            self.page.evaluate(CHOOSE, [choose])
        with self.page.expect_navigation():
            self.page.click("button.primary")
        if look:
            self.look()
