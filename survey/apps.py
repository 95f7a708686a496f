from django.apps import AppConfig
from django.db.models.signals import post_delete


class SurveyConfig(AppConfig):
    name = "survey"

    def ready(self) -> None:
        # Models cannot be imported until the apps are loaded.
        from cohorts.signals import cohort_purged
        from jobs.queue import delete_job
        from survey.participation.privacy import forget_shown_values

        cohort_purged.connect(forget_shown_values)
        for model in ("Study", "RatingImport"):
            post_delete.connect(delete_job, sender=self.get_model(model))
