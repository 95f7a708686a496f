import pytest

from survey.models import Channel
from survey.texts import save_texts, wording_of
from tests.survey.participation.fieldwork import visit
from tests.survey.studies.pages import submit, text, url


def test_vocabulary_flows_into_the_other_texts(client, draft):
    page = submit(client, url("wording", draft), word_outcome="dying in <b>hospital</b>")
    assert "chance of dying in <b>hospital</b>" in text(page)
    assert b"<b>hospital" not in page.content
    assert "column name" not in text(client.get(url("detail", draft)))


def test_every_section_saves_unchanged_without_a_new_version(client, study):
    for section in client.get(url("wording", study)).context["sections"]:
        assert submit(client, url("wording", study, section=section)).redirect_chain
    assert study.text_versions.count() == 1


def test_a_mistyped_placeholder_is_refused(client, draft):
    assert "There is no {pepole}" in text(submit(client, url("wording", draft), title="{pepole}"))


def test_amending_after_launch_makes_a_version_that_shows_its_changes(client, study):
    submit(client, url("languages", study), code="es", language_name="Español")
    submit(client, url("wording", study, language="es"), word_person="paciente")

    study.refresh_from_db()
    assert [wording_of(study, code)["word_person"] for code in ("en", "es")] == [
        "person",
        "paciente",
    ]
    assert client.get(url("version", study, 3)).context["rows"] == [
        ("es", "What one row is called", "", "paciente")
    ]
    client.post(url("drop_language", study, "es"))
    assert client.get(url("wording", study, language="es")).status_code == 404


@pytest.mark.parametrize("kind", Channel.Kind.values)
def test_each_kind_of_channel_is_added_with_its_defaults(client, study, kind):
    submit(client, url("new_channel", study, kind), name="Second", contact="The nurse")
    added = study.channels.last()
    assert (added.kind, added.tuples_each) == (kind, 4 if kind == "clinic" else 10)
    assert added.turn_away == (kind == "prolific")
    study.refresh_from_db()
    assert "consent.second" in study.texts.languages["en"]
    overview = text(client.get(url("detail", study)))
    assert (f"{added.key}/?PROLIFIC_PID={{{{%PROLIFIC_PID%}}}}" in overview) == (kind == "prolific")


def test_a_channel_does_not_inherit_the_consent_of_a_removed_namesake(client, study):
    submit(client, url("new_channel", study, "open"), name="Panel")
    submit(client, url("languages", study), code="es", language_name="Español")
    save_texts(study=study, texts={"consent.panel": "Sin identificadores."}, language="es")
    client.post(url("drop_channel", study, study.channels.last()))
    submit(client, url("new_channel", study, "prolific"), name="Panel")
    study.refresh_from_db()
    for language in ("en", "es"):
        assert "your Prolific ID" in wording_of(study, language)["consent.panel"]


def test_a_channel_that_breaks_a_rule_is_refused(client, study):
    clinic = submit(client, url("new_channel", study, "clinic"), contact="Nurse", tuples_each=9)
    long = submit(client, url("channel", study, study.channels.get()), tuples_each=13)
    assert "3 to 5 tuples" in text(clinic) and "only 12 tuples" in text(long)
    assert study.channels.get().tuples_each == 10


def test_a_used_channel_keeps_its_length_and_cannot_be_removed(client, study):
    channel = study.channels.get()
    visit(channel).finish()
    submit(client, url("channel", study, channel), tuples_each=5, active=False)
    refusal = text(client.post(url("drop_channel", study, channel), follow=True))
    channel.refresh_from_db()
    assert (channel.tuples_each, channel.active, "Turn it off" in refusal) == (10, False, True)


def test_only_unused_invitations_can_be_downloaded(client, study):
    submit(client, url("new_channel", study, "invitation"))
    channel = study.channels.last()
    submit(client, url("invitations", study, channel), count=2)
    used, unused = channel.invitations.all()
    visit(used).finish()
    links = b"".join(client.get(url("invitation_links", study, channel)).streaming_content).decode()
    assert links == f"number,link\n2,http://testserver{unused.get_absolute_url()}\n"


def test_limits_and_the_quality_rule_are_saved(client, draft):
    submit(client, url("limits", draft), cap=80, quota_4=20, target_0=12.5)
    submit(client, url("quality", draft), fastest_seconds=8, comprehension=False)
    draft.refresh_from_db()
    assert (draft.cap, draft.quotas) == (80, {"role": {"public": 20}})
    assert draft.target_shares == {"role": {"patient": 0.125}}
    assert (draft.quality_rule["fastest_seconds"], draft.quality_rule["comprehension"]) == (
        8,
        False,
    )
