"""Settings for `gunicorn -c python:fairsay.gunicorn`. Flags on its command line override them."""

import os

wsgi_app = "fairsay.wsgi"
workers = int(os.environ.get("WEB_CONCURRENCY") or min(os.cpu_count() or 1, 8))
# Threads, so that a long upload or export neither blocks a process nor times out.
threads = 4
# Also puts gunicorn's own log behind our formatter, which hides links and addresses.
preload_app = True
# FAIRSAY_PROXIES alone decides whose X-Forwarded-Proto is believed.
forwarded_allow_ips = ""
# Nothing uses it, and every server of one user would claim the same path.
control_socket_disable = True
