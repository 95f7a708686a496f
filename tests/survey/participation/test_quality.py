"""The one rule for whose ratings count."""

from itertools import product

import pytest

from accounts.models import AuditEntry
from cohorts.errors import InputError
from survey import quality
from survey.models import Participant
from survey.quality import QualityRule
from survey.studies.settings import change_settings
from tests.survey.participation.fieldwork import open_channel, open_study, row_of, visit

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("evidence", "flag"),
    [
        ({"tuple_seconds": [1, 2, 900]}, "speeding"),
        ({"tuple_seconds": [1, 5, 6]}, None),
        ({"ratings": [4] * 24 + [None]}, "straight_lining"),
        ({"ratings": [7] * 20}, None),
        ({"ratings": [None] * 40}, None),
        ({"ratings": [4] * 39 + [5]}, None),
        ({"attention_failures": 2}, "failed_attention"),
        ({"attention_failures": 1, "comprehension_failures": 1}, None),
        ({"comprehension_failures": 2}, "failed_comprehension"),
    ],
)
def test_the_default_rule_and_one_that_is_switched_off(evidence, flag):
    evidence = {"ratings": [1, 2]} | evidence
    off = QualityRule.from_dict(dict.fromkeys(QualityRule().to_dict(), 0))

    assert QualityRule().flags(**evidence) == {name: name == flag for name in quality.FLAGS}
    assert not any(off.flags(**evidence).values())


def test_a_rushed_straight_line_is_flagged_from_the_real_pages():
    study = open_study(quality_rule={"straight_line_ratings": 12})
    person = visit(open_channel(study))
    person.walk_to_tuples()
    while person.page.is_tuple:
        person.submit(**{f"rating_{name}": "4" for name in study.questions})

    row = row_of(person)
    assert (row.speeding, row.straight_lining, row.failed_attention) == (True, True, False)
    assert not quality.included_ratings(study).exists()


def test_standing_and_inclusion_never_disagree():
    study = open_study()
    Participant.objects.bulk_create(
        Participant(study=study, rated_all=done, returned=returned, review=review, speeding=flag)
        for done, returned, flag, review in product(*[(False, True)] * 3, ["", *Participant.Review])
    )
    rows = study.participants.annotate(standing=quality.standing())

    assert {row.standing for row in rows} <= set(quality.STANDINGS)
    assert set(rows.filter(standing="included")) == set(quality.included_participants(study))
    assert set(quality.included_participants(study).values_list("speeding", "review")) == {
        (False, ""),
        (False, "restored"),
        (True, "restored"),
    }


def test_exclusion_is_reversible_and_records_its_reason():
    channel = open_channel()
    study, person = channel.study, visit(channel)
    person.finish()
    decision = {"participant": row_of(person), "user": study.owner}
    with pytest.raises(InputError, match="Give a reason"):
        quality.exclude(reason=" ", **decision)

    quality.exclude(reason="Our own test", **decision)
    assert (quality.included_ratings(study).count(), row_of(person).review_reason) == (
        0,
        "Our own test",
    )

    quality.restore(reason="It was not", **decision)
    assert quality.included_ratings(study).count() == 12
    log = AuditEntry.objects.filter(target_id=study.pk).order_by("pk")
    assert [entry.details["reason"] for entry in log] == ["Our own test", "It was not"]


def test_the_rule_is_set_before_launch_only():
    draft, rule = open_study(status="draft"), QualityRule(fastest_seconds=9)
    change_settings(study=draft, changes={"quality_rule": rule.to_dict()})
    draft.refresh_from_db()
    assert quality.rule_of(draft) == rule

    with pytest.raises(InputError, match="quality rule are frozen"):
        change_settings(study=open_study(), changes={"quality_rule": rule.to_dict()})
    with pytest.raises(InputError, match="fastest_seconds must be"):
        QualityRule.from_dict({"fastest_seconds": float("nan")})
