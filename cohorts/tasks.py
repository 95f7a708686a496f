from accounts.models import User
from cohorts.domain import create_cohort
from cohorts.errors import InputError
from cohorts.importing import work
from cohorts.models import Cohort, Draft
from cohorts.progress import Progress
from cohorts.synthetic import kidney_offers, liver_transplants

STEPS = {
    step.__name__: step
    for step in (work.list_columns, work.read_rows, work.review_schema, work.store_cohort)
}


def run_import_step(progress: Progress, draft_id: str, step: str, discard_on_error: bool) -> None:
    draft = Draft.objects.filter(pk=draft_id).first()
    if draft is None:
        return
    try:
        STEPS[step](draft, progress)
    except InputError:
        if discard_on_error:
            Draft.objects.filter(pk=draft_id).delete()
        raise


def generate_cohort(
    progress: Progress, cohort_id: str, owner_id: int, name: str, kind: str, options: dict
) -> None:
    if Cohort.objects.filter(pk=cohort_id).exists():
        return
    progress(0.1, "Inventing the rows")
    generate = kidney_offers if kind == Cohort.Synthetic.KIDNEY else liver_transplants
    frame, schema = generate(**options)
    progress(0.6, "Storing the rows")
    owner = User.objects.get(pk=owner_id)
    create_cohort(pk=cohort_id, owner=owner, name=name, frame=frame, schema=schema, synthetic=kind)
