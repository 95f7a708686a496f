from django.dispatch import Signal

# Sent with `cohort`, inside the purge's transaction, so that other apps drop their copies of rows.
cohort_purged = Signal()
