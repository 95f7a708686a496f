"""The survey's background jobs."""

from typing import Any

from accounts.models import User
from cohorts.errors import InputError
from cohorts.progress import Progress
from jobs.running import publishing
from survey.models import RatingImport, Study
from survey.studies.importing import import_ratings
from survey.studies.pool import prepare_tuples


def prepare_study(progress: Progress, *, study_id: str, user_id: int, **wanted: Any) -> None:
    study = Study.objects.filter(pk=study_id).first()
    if study is None:
        raise InputError("The study has been deleted.")
    user = User.objects.get(pk=user_id)
    prepare_tuples(study=study, user=user, progress=progress, publishing=publishing, **wanted)


def import_upload(progress: Progress, *, upload_id: int, user_id: int) -> None:
    from survey.studies.uploads import ratings_of  # that module queues this task

    upload = RatingImport.objects.filter(pk=upload_id).first()
    if upload is None:
        raise InputError("The file has been discarded.")
    progress(0.1, "Checking the ratings")
    import_ratings(
        study=upload.study,
        frame=ratings_of(upload),
        user=User.objects.get(pk=user_id),
        name=upload.name,
        source=upload.source,
        upload=upload,
        progress=progress,
        publishing=publishing,
    )
