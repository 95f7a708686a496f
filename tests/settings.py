"""The product's settings, kept away from the user's own data folder."""

import os
import tempfile

_data_dir = tempfile.TemporaryDirectory(prefix="fairsay-tests-")
os.environ["FAIRSAY_DATA_DIR"] = _data_dir.name

from fairsay.settings import *  # noqa: E402, F403
from fairsay.settings import DATA_DIR, DATABASES  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # quick to make users with
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # In a file, as in production: threads would share one in-memory connection.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
