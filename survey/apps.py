from django.apps import AppConfig


class SurveyConfig(AppConfig):
    name = "survey"

    def ready(self) -> None:
        # Models cannot be imported until the apps are loaded.
        from cohorts.signals import cohort_purged
        from survey.participation.privacy import forget_shown_values

        cohort_purged.connect(forget_shown_values)
