"""Settings, read from the environment. With none set they are safe, on SQLite."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.conf import global_settings

from cohorts.errors import InputError
from fairsay.environment import data_dir, stored_secret_key

env = environ.Env()


def _whole_number(name: str, default: int, least: int) -> int:
    text = os.environ.get(name) or str(default)
    if not text.isdecimal() or int(text) < least:
        raise InputError(f"{name} is {text!r}, but must be a whole number, {least} or more.")
    return int(text)


PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = data_dir()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)

DEBUG = False
SECRET_KEY = os.environ.get("FAIRSAY_SECRET_KEY") or stored_secret_key(DATA_DIR)
if len(SECRET_KEY) < 50:
    raise InputError("FAIRSAY_SECRET_KEY needs 50 characters or more: try `openssl rand -hex 32`.")

PUBLIC_URL = env.str("FAIRSAY_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("FAIRSAY_HOSTS", default=[])]
if PUBLIC_URL:
    _url = urlsplit(PUBLIC_URL)
    if _url.scheme not in {"http", "https"} or not _url.hostname or _url.path:
        raise InputError(
            f"FAIRSAY_URL is {PUBLIC_URL!r}, but must look like https://fairsay.example.edu, "
            "with nothing after the host and port."
        )
    ALLOWED_HOSTS.append(_url.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

PROXIES = _whole_number("FAIRSAY_PROXIES", 0, least=0)
if PROXIES:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
if PUBLIC_URL.startswith("https:"):
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# Private links stay out of Referer even on our own site. "no-referrer" would also blank the
# Origin header, which the CSRF check needs.
SECURE_REFERRER_POLICY = "strict-origin"
CSRF_COOKIE_HTTPONLY = True

INSTALLED_APPS = [
    "fairsay",
    "fairmodel",
    "preferences",
    "survey",
    "cohorts",
    "jobs",
    "accounts",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "django_cleanup.apps.CleanupConfig",
]

MIDDLEWARE = [
    "fairsay.security.trust_configured_proxies",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "fairsay.security.keep_pages_private",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    # After the login check, because it reads the body: a stranger's upload is never parsed.
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "fairsay.refusals.InputErrorMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "fairsay.urls"
WSGI_APPLICATION = "fairsay.wsgi.application"
FORM_RENDERER = "fairsay.forms.FormRenderer"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

DATABASES: dict[str, dict[str, Any]]
if _database_url := env.str("DATABASE_URL", ""):
    if not _database_url.startswith(("postgres://", "postgresql://", "sqlite://")):
        raise InputError("DATABASE_URL must look like postgres://user:password@host/name.")
    DATABASES = {"default": {**env.db(), "CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}}
else:
    DATABASES = {
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "fairsay.sqlite3"}
    }
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # Without these, simultaneous writers fail instead of waiting their turn, and erased
    # answers linger in the file.
    DATABASES["default"]["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    }
else:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "accounts:login"
LOGIN_REDIRECT_URL = "dashboard"
LOGOUT_REDIRECT_URL = "accounts:login"
PASSWORD_RESET_TIMEOUT = 7 * 24 * 3600  # how long an invitation lasts
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 12},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
# By name and address together, so that a stranger cannot lock an admin out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_CLIENT_IP_CALLABLE = "accounts.throttling.disguised_address"
AXES_LOCKOUT_CALLABLE = "accounts.throttling.locked_out"

# No URL leads into the file store: views send its files, after checking who is asking.
MEDIA_ROOT = DATA_DIR / "files"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # the column picker of a 1,000-column table
FILE_UPLOAD_HANDLERS = [
    "fairsay.security.NoUploadsFromStrangers",
    *global_settings.FILE_UPLOAD_HANDLERS,
]
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "fairsay.storage.LocalStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if _bucket := env.str("FAIRSAY_S3_BUCKET", ""):
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": _bucket,
            "location": "fairsay",
            "endpoint_url": env.str("FAIRSAY_S3_ENDPOINT", "") or None,
            "file_overwrite": False,
            "max_memory_size": 2**26,  # larger downloads spill to disk
        },
    }
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True

TIME_ZONE = "UTC"
PROLIFIC_KEYS_URL = env.str(
    "FAIRSAY_PROLIFIC_KEYS_URL", "https://api.prolific.com/.well-known/study/jwks.json"
)
JOB_INPUT_ERROR = "cohorts.errors.InputError"
WORKER_TIMEOUT = _whole_number("FAIRSAY_WORKER_TIMEOUT", 30, least=5)

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "private": {
            "class": "fairsay.logs.PrivateFormatter",
            "format": "%(asctime)s %(levelname)s %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "private"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # Naming a logger removes the handlers that it came with, which would bypass our formatter.
    "loggers": {
        "django": {"level": "WARNING"},
        # Not 404s: a mistyped private link is still nearly a private link.
        "django.request": {"level": "ERROR"},
        "django.server": {"level": "ERROR", "propagate": True},
        "gunicorn.error": {"level": "INFO", "propagate": True},
        "waitress.queue": {"level": "ERROR"},
        "jobs": {"level": "INFO"},
    },
}

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "accounts.tokens.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": [
        "accounts.parsing.JSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "fairsay.refusals.api_exception_handler",
    "PAGE_SIZE": 100,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Fairsay",
    "DESCRIPTION": "Make a token on your [account page](/account/), and send it as "
    "`Authorization: Bearer TOKEN`. While you are logged in, **Try it out** needs none.",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "SWAGGER_UI_DIST": "SIDECAR",
}
