"""Wording, versions, languages and the printed questionnaire."""

import pytest

from cohorts.errors import InputError
from survey.models import Participant
from survey.texts import catalogue, remove_language, save_texts, texts_in, untranslated
from survey.texts.catalogue import generic_texts, read_preset, scale_labels
from tests.survey.participation.fieldwork import open_channel, open_study, row_of, visit

pytestmark = pytest.mark.django_db
SPANISH = {
    "language_name": "Español",
    "agree": "Acepto",
    "scale.7.1": "Totalmente injusto",
    "tuple_title": "Caso {number} de {tuples}",
    "value.gender.Female": "Mujer",
}


def all_pages(link):
    person, pages = visit(link), []
    person.walk_until(pages.append)
    return "".join(page.html for page in [*pages, person.open(f"/s/p/{person.token}/leave/")])


def test_another_table_reads_naturally():
    study = open_study(preset="generic")
    save_texts(study=study, texts={"word_people": "borrowers", "word_outcome": "repaying"})
    save_texts(study=study, texts={"word_label_yes": "repaid", "word_label_no": "defaulted"})
    html = all_pages(open_channel(study))

    assert "All borrowers" in html
    assert "The predictor expected repaying" in html
    assert "This person really repaid" in html
    assert "B defaulted. For C, the predictor did not expect repaying." in html
    for word in ("kidney", "surgeon", "candidate", "{"):
        assert word not in html.lower()


def test_the_kidney_texts_only_replace_texts_that_exist():
    assert {key for key in read_preset("kidney") if "." not in key} <= set(generic_texts())


def test_every_text_can_be_edited_and_stays_text():
    channel = open_channel(kind="clinic", contact="<script>c</script>")
    hostile = '<script>"{0.__class__}{</script> [a](javascript:x) ![b](http://example.org/b.png)'
    texts = {field.key: hostile for field in catalogue(channel.study)}
    save_texts(study=channel.study, texts=texts)

    html = all_pages(channel)

    for markup in ("<script", 'href="javascript', "<img", "Continue", "Predictor", "Female<"):
        assert markup not in html
    assert "{0.__class__}" in html


def test_an_amendment_is_a_new_version_for_new_arrivals_only():
    channel = open_channel()
    early, reading = visit(channel), visit(channel)
    early.submit()
    amended = {"example_title": "A worked example", f"consent.{channel.slug}": "New terms."}
    save_texts(study=channel.study, texts=amended)

    assert early.submit().title == "An example"
    page = reading.submit()
    assert "has changed since you opened it" in page.html
    assert Participant.objects.count() == 1
    reading.submit()
    assert reading.submit().title == "A worked example"
    assert [row_of(person).texts.number for person in (early, reading)] == [1, 2]
    assert "New terms." in row_of(reading).consent.text


def test_a_draft_keeps_one_version_and_saving_no_change_adds_none():
    draft, launched = open_study(status="draft"), open_study()
    save_texts(study=draft, texts={"title": "One"})
    save_texts(study=launched, texts={"title": texts_in(launched)["title"]})
    assert [study.text_versions.get().number for study in (draft, launched)] == [1, 1]


def test_editing_a_channel_shows_at_once():
    channel = open_channel(contact="Old desk")
    person = visit(channel)
    person.submit()
    channel.contact = "New desk"
    channel.save(update_fields=["contact"])
    assert "New desk" in person.submit().html


@pytest.mark.parametrize(
    ("query", "headers"), [("?language=es", {}), ("", {"HTTP_ACCEPT_LANGUAGE": "fr,es-MX;q=0.8"})]
)
def test_a_language_is_chosen_at_consent_and_kept(query, headers):
    channel = open_channel()
    save_texts(study=channel.study, language="es", texts=SPANISH)
    person = visit(channel.get_absolute_url() + query, **headers)
    assert ">Acepto<" in person.page.html
    assert ">English</a>" in person.page.html

    page = visit(person.walk_to_tuples().url).page

    assert page.title == "Caso 1 de 3"
    for text in ('<html lang="es"', "Totalmente injusto", "Mujer", "Completely fair"):
        assert text in page.html
    assert "scale.7.7" in untranslated(channel.study, "es")


def test_a_right_to_left_language_turns_the_page_and_can_be_removed():
    channel = open_channel()
    save_texts(study=channel.study, language="ar", texts={"agree": "أوافق"})
    link = channel.get_absolute_url() + "?language=ar"
    assert 'lang="ar" dir="rtl"' in visit(link).page.html

    remove_language(study=channel.study, language="ar")
    assert '<html lang="en">' in visit(link).page.html


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"texts": {"agree": " "}}, "'agree' cannot be blank"),
        ({"texts": {"agre": "Yes"}}, "no text called 'agre'"),
        ({"texts": {"agree": 3}}, "must be text"),
        ({"texts": {}, "language": "Spanish!"}, "not a language code"),
    ],
)
def test_bad_texts_are_refused(change, cause):
    study = open_study()
    with pytest.raises(InputError, match=cause):
        save_texts(study=study, **change)
    assert study.text_versions.count() == 1


def test_scales_of_other_lengths_are_labelled():
    assert scale_labels(3) == ["Unfair", "Neither fair nor unfair", "Fair"]
    assert scale_labels(7)[4:] == ["Slightly fair", "Moderately fair", "Completely fair"]
    assert all(len(set(scale_labels(points))) == points for points in range(2, 12))


def test_the_whole_questionnaire_prints_as_one_document(client, researcher):
    study = open_study(status="draft", quotas={"role": {"public": 5}})
    channels = [open_channel(study, kind="prolific"), open_channel(study, kind="clinic")]
    save_texts(study=study, language="es", texts=SPANISH)
    url = f"/studies/{study.pk}/questionnaire/"
    client.force_login(researcher)
    assert client.get(url).status_code == 404

    client.force_login(study.owner)
    html = client.get(url).text

    assert html.count("<article") == 4
    for text in (
        *("your Prolific ID", "medical record", "Acepto", "Before we start", "An example"),
        *("What will you be asked", "Here are the answers", "checks that you are reading"),
        *("Completely fair", "How old are you?", "Anything to add?", "You have withdrawn"),
        *("are stand-ins", "failed 2 or more attention checks"),
    ):
        assert text in html
    assert not any(channel.key in html for channel in channels)
