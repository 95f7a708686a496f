from axe_playwright_python.sync_playwright import Axe

from tests.preferences.factories import make_fit


def test_results_fit_a_phone_and_pass_the_accessibility_rules(
    page, live_server, client, researcher, settings
):
    fit = make_fit(owner=researcher, weights={"age": {"SP": 0.7, "C": 0.3}, "race": "no-signal"})
    client.force_login(researcher)
    cookie = client.cookies[settings.SESSION_COOKIE_NAME]
    page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": live_server.url}])
    page.set_viewport_size({"width": 360, "height": 700})

    page.goto(live_server.url + fit.get_absolute_url())

    assert page.eval_on_selector_all(".chart img", "all => all.map(i => i.naturalWidth > 0)") == [
        True
    ]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert Axe().run(page).response["violations"] == []
