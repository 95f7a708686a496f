"""Making a request as anyone, seeing all that it answered and wrote, and undoing it."""

import re
from dataclasses import dataclass
from functools import cached_property
from html.parser import HTMLParser
from io import BytesIO
from zipfile import ZipFile

from django.db import connection, transaction
from django.test import Client

WRITE = re.compile(r'\b(?:INSERT INTO|(?<!FOR )(?<!KEY )UPDATE|DELETE FROM) "?(\w+)')


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


@dataclass
class Visit:
    response: object
    body: bytes
    tables_written: set[str]

    @property
    def status(self):
        return self.response.status_code

    @cached_property
    def files(self):
        """What was sent, by file name or type, with any archive unpacked."""
        if self.body.startswith(b"PK"):
            archive = ZipFile(BytesIO(self.body))
            return {name: archive.read(name).decode(errors="ignore") for name in archive.namelist()}
        kind = self.response.get("Content-Type", "").partition(";")[0]
        name = self.response.get("Content-Disposition", "").rstrip('"') or kind
        return {name: self.body.decode(errors="ignore")}

    @cached_property
    def everything(self):
        return "\n".join([*self.response.headers.values(), *self.files, *self.files.values()])

    @cached_property
    def tags(self):
        return Tags(self.files.get("text/html", "")).found


class Visitors:
    def __init__(self, users):
        self.client, self.sessions = Client(), {"stranger": {}}
        for role, user in users.items():
            self.client.cookies.clear()
            self.client.force_login(user)
            self.sessions[role] = {"sessionid": self.client.cookies["sessionid"].value}

    def visit(self, role, method, path, data=None, **options):
        self.client.cookies.clear()
        self.client.cookies.load(self.sessions[role])
        written = set()

        def note(execute, sql, *rest):
            written.update(WRITE.findall(sql))
            return execute(sql, *rest)

        with transaction.atomic(), connection.execute_wrapper(note):
            response = getattr(self.client, method.lower())(path, data, **options)
            body = response.getvalue()
            transaction.set_rollback(True)
        return Visit(response, body, written)

    def form_on(self, role, path):
        """What the page's form would send if it were left as it is."""
        context = self.visit(role, "GET", path).response.context
        form = context.get("form") if context else None
        values = {field.html_name: field.value() for field in form or ()}
        return {name: v for name, v in values.items() if v is not None and v is not False}
