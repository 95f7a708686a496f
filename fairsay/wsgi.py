"""The application, for any WSGI server."""

import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fairsay.settings")
django.setup()

from fairsay.serving import make_application  # noqa: E402

application = make_application()
