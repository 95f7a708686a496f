from django.apps import AppConfig


class FairmodelConfig(AppConfig):
    name = "fairmodel"

    def ready(self) -> None:
        from fairmodel import erasing

        erasing.connect()
