"""Reading and filling in researchers' pages through Django's test client."""

import html
import re

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse


def url(name, *args, **query):
    return reverse(f"survey:{name}", args=[getattr(arg, "pk", arg) for arg in args], query=query)


def text(response):
    """What the page says, without its markup."""
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", response.content.decode())).split())


def submit(client, address, changes=None, **more):
    """Post a page's form as it is shown, apart from `changes`."""
    form = client.get(address).context["form"]
    values = {field.html_name: field.value() for field in form} | (changes or {}) | more
    data = {
        name: value for name, value in values.items() if value is not None and value is not False
    }
    return client.post(address, data, follow=True)


def upload(content, name="file.csv"):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)
