from django import template

from accounts.models import Visitor
from jobs.models import Job

register = template.Library()


@register.filter
def can_cancel(user: Visitor, job: Job) -> bool:
    """Those who can see a job's own page can cancel it; others only watch it on a shared page."""
    return Job.objects.visible_to(user).filter(pk=job.pk).exists()
