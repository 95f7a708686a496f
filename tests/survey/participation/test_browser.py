"""The pages in Chromium: accessible, narrow, and usable by keyboard without JavaScript."""

import pytest

from survey.models import Participant, Rating
from survey.texts import save_texts
from tests.cohorts.factories import make_cohort
from tests.cohorts.samples import make_frame
from tests.survey.participation.fieldwork import open_channel, open_study
from tests.survey.participation.inspector import Inspector

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def study():
    frame = make_frame(240).assign(quality=lambda rows: rows["donor_id"] * 4)
    study = open_study(cohort=make_cohort(frame=frame), case_columns=["quality"])
    save_texts(study=study, texts={"help.wait": "Years on the list.", "help.quality": "0 to 100."})
    save_texts(study=study, language="es", texts={"language_name": "Español"})
    return study


def test_every_page_is_accessible_on_a_phone(page, live_server, study):
    link = live_server.url + open_channel(study, tuples_each=1).get_absolute_url()
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(link)
    inspector = Inspector(page)
    inspector.look()
    # None sends a page as it is, which for the tuple skips every question.
    for choose in (None, None, None, 2, 2, None, None, 1, 0, None):
        inspector.go_on(choose=choose)
    page.goto(link)
    inspector.look()
    inspector.go_on(look=False)
    page.click("footer a")
    inspector.look()
    page.click("button.danger")
    inspector.look()

    assert inspector.faults == []
    assert inspector.titles[4:] == [
        *["Two quick questions"] * 2,
        "Case 1 of 1",
        "Please check: Case 1 of 1",
        "About you",
        "Anything to add?",
        "Thank you. Your answers are saved.",
        "Welcome back",
        "Take a break or withdraw",
        "You have withdrawn",
    ]


def test_the_clinics_large_text_fits_a_phone_and_a_desktop(page, live_server, study):
    channel = open_channel(study, kind="clinic", comprehension_checks=False)
    page.goto(live_server.url + channel.get_absolute_url())
    inspector = Inspector(page)
    for _ in range(3):
        inspector.go_on(look=False)
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 640})
        inspector.look()

    assert (inspector.titles, inspector.faults) == (["Case 1 of 3"] * 2, [])


def test_keyboard_alone_without_javascript_and_back_resumes(browser, live_server, study):
    channel = open_channel(study, attention_checks=0, comprehension_checks=False)
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(live_server.url + channel.get_absolute_url())
        while not page.title().startswith("Case"):
            with page.expect_navigation():
                page.press("button.primary", "Enter")
        # Past the two field helps, then down each scale to its second point.
        for key in ["Tab"] * 2 + ["Tab", "ArrowDown"] * 4 + ["Tab"]:
            page.keyboard.press(key)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        page.go_back()

        assert page.title() == "Case 2 of 3"
    assert list(Rating.objects.values_list("value", flat=True)) == [2] * 4
    assert Participant.objects.get().tuples_rated == 1
