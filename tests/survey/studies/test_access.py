import pytest

from survey.models import RatingImport
from survey.urls import one_study
from tests.accounts.factories import make_user
from tests.survey.factories import add_ratings, make_study
from tests.survey.studies.pages import submit, text, url

READABLE = {
    *("detail", "copy", "version", "monitor", "participants", "participant", "downloads"),
    *("definition", "export"),
}


def addresses(study, parts_of):
    values = {
        "channel_id": parts_of.channels.get().pk,
        "participant_id": parts_of.participants.first().pk,
        "upload_id": RatingImport.objects.get(study=parts_of).pk,
        **{"code": "es", "number": 1, "kind": "open", "table": "ratings"},
    }
    return {
        route.name: url(route.name, study, *(values[name] for name in route.pattern.converters))
        for route in one_study
    }


def statuses(client, address):
    return {client.get(address).status_code, client.post(address).status_code} - {405}


def test_a_stranger_finds_nothing_and_a_viewer_only_reads(client, study):
    add_ratings(study, 1)
    client.force_login(other := make_user())
    for address in addresses(study, study).values():
        assert statuses(client, address) == {404}, address
    assert study.name not in text(client.get(url("list"))) + text(client.get(url("compare")))

    study.viewers.add(other)
    for name, address in addresses(study, study).items():
        assert client.post(address).status_code in (403, 405), address
        assert (client.get(address).status_code < 400) == (name in READABLE), address


def test_free_text_about_a_participant_is_for_editors(client, study):
    (person,) = add_ratings(study, 1)
    study.participants.update(comment="My remark", review="excluded", review_reason="Our nurse")
    for people, allowed in ((study.editors, True), (study.viewers, False)):
        people.add(reader := make_user())
        client.force_login(reader)
        page = text(client.get(url("participant", study, person.pk)))
        assert ["My remark" in page, "Our nurse" in page] == [allowed, allowed]


def test_ones_own_study_opens_no_part_of_anothers(client, study):
    add_ratings(theirs := make_study(), 1)
    add_ratings(study, 1)
    own = addresses(study, study)
    for name, address in addresses(study, theirs).items():
        assert address == own[name] or statuses(client, address) == {404}, address
    refused = submit(client, url("new"), name="Mine", scores=theirs.scores_id, like=theirs.pk)
    assert set(refused.context["form"].errors) == {"scores", "like"}


@pytest.mark.parametrize("page", ["columns", "tuples", "lock", "delete"])
def test_an_editor_can_neither_reach_the_cohorts_rows_nor_do_the_irreversible(client, draft, page):
    draft.editors.add(editor := make_user())
    client.force_login(editor)
    assert statuses(client, url(page, draft)) == {403}
    assert client.get(url("wording", draft)).status_code == 200
