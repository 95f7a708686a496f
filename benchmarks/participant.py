"""A scripted participant who walks the real pages, for tests, drills and benchmarks.

    person = ScriptedParticipant("http://127.0.0.1:8000/s/KEY/", patience=60)
    person.finish()
    person.token, person.acknowledged  # {(position, attribute): rating}

It sends only fields that it finds in the HTML, passes the checks, and follows no link to another
host. It is fast, so a study that should count it needs `fastest_seconds` of 0 in its quality rule.
"""

import gzip
import html
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from http.client import HTTPConnection, HTTPException
from http.cookies import SimpleCookie
from random import Random
from typing import Protocol
from urllib.parse import urlencode, urljoin, urlsplit

RIGHT_ANSWERS = {"check_reading": "2", "check_task": "1"}
# Patterns, because a full HTML parser would cost more CPU than the server under test.
INPUT = re.compile(r'<input\b[^>]*?type="(radio|hidden)"[^>]*>')
NAME, VALUE = re.compile(r'\bname="([^"]*)"'), re.compile(r'\bvalue="([^"]*)"')
INSTRUCTION = re.compile(r'id="attention".*?<legend>[^<]*“(.*?)”', re.DOTALL)


@dataclass
class Page:
    url: str
    status: int
    html: str
    location: str = ""

    @cached_property
    def fields(self) -> tuple[dict[str, str], dict[str, list[str]]]:
        """The hidden fields' values, and each set of radio buttons' values."""
        hidden: dict[str, str] = {}
        radios: dict[str, list[str]] = {}
        for tag in INPUT.finditer(self.html):
            name, value = (html.unescape(part.search(tag[0])[1]) for part in (NAME, VALUE))
            if tag[1] == "hidden":
                hidden[name] = value
            else:
                radios.setdefault(name, []).append(value)
        return hidden, radios

    @property
    def title(self) -> str:
        return html.unescape(re.search(r"<h1>(.*?)</h1>", self.html)[1])

    @property
    def is_tuple(self) -> bool:
        return 'name="rating_' in self.html

    @property
    def goes_on(self) -> bool:
        return self.status == 200 and 'type="submit" class="primary"' in self.html


class Transport(Protocol):
    def send(self, url: str, form: Mapping[str, str] | None) -> Page:
        """One request, a POST if there is a form. Redirects are not followed."""


class HttpTransport:
    """One kept-alive connection with cookies and compression, as a browser has."""

    def __init__(self, link: str, timeout: float = 120) -> None:
        self.connection = HTTPConnection(urlsplit(link).netloc, timeout=timeout)
        self.cookies = SimpleCookie()

    def send(self, url: str, form: Mapping[str, str] | None) -> Page:
        headers = {"Accept-Encoding": "gzip"}
        if self.cookies:
            headers["Cookie"] = "; ".join(f"{c.key}={c.value}" for c in self.cookies.values())
        if form is not None:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        path = urlsplit(url)._replace(scheme="", netloc="").geturl()
        try:
            method, body = ("GET", None) if form is None else ("POST", urlencode(form).encode())
            self.connection.request(method, path, body, headers)
            response = self.connection.getresponse()
            content = response.read()
        except (OSError, HTTPException):
            self.connection.close()
            raise
        for cookie in response.headers.get_all("Set-Cookie", []):
            self.cookies.load(cookie)
        if response.headers["Content-Encoding"] == "gzip":
            content = gzip.decompress(content)
        text = content.decode(errors="replace")
        return Page(url, response.status, text, response.headers.get("Location", ""))

    def close(self) -> None:
        self.connection.close()


class ScriptedParticipant:
    """`patience` is how many seconds it keeps retrying a server that is away or answers 5xx."""

    def __init__(
        self, link: str, *, seed: int = 0, patience: float = 0, transport: Transport | None = None
    ) -> None:
        self.transport = transport or HttpTransport(link)
        self.host = urlsplit(link).netloc
        self.random = Random(seed)
        self.patience = patience
        self.retries = 0
        self.token = ""
        # What the server said it had stored; None is "I can't tell".
        self.acknowledged: dict[tuple[int, str], int | None] = {}
        # Seconds from sending each tuple's ratings to having the next page.
        self.latencies: list[float] = []
        self._rated_urls: set[str] = set()
        self.open(link)

    def open(self, url: str) -> Page:
        return self._land(self._send(url, None))

    def answers(self, page: Page | None = None) -> dict[str, str]:
        """A careful person's form: random ratings, and the right answer to every check."""
        page = page or self.page
        hidden, radios = page.fields
        form = hidden | {name: self.random.choice(values[:-1]) for name, values in radios.items()}
        form |= {name: value for name, value in RIGHT_ANSWERS.items() if name in radios}
        if "attention" in radios:
            label = re.escape(INSTRUCTION.search(page.html)[1])
            form["attention"] = re.search(rf'"attention" value="(\d+)"[^>]*> {label}<', page.html)[
                1
            ]
        return form

    def submit(self, page: Page | None = None, /, **changes: str | None) -> Page:
        """Send `page` (the current one by default). A change of None leaves that field out."""
        page = page or self.page
        filled = self.answers(page) | changes
        form = {name: value for name, value in filled.items() if value is not None}
        started = time.perf_counter()
        response = self._send(page.url, form)
        stored = page.is_tuple and response.location and page.url not in self._rated_urls
        if stored:
            self._rated_urls.add(page.url)
            self.acknowledged |= {
                (len(self._rated_urls), name[7:]): int(value) if value.isdecimal() else None
                for name, value in form.items()
                if name.startswith("rating_")
            }
        self._land(response)
        if stored:
            self.latencies.append(time.perf_counter() - started)
        return self.page

    def walk_until(self, arrived: Callable[[Page], bool], pause: float = 0) -> Page:
        """Answer pages until `arrived`, or until there is no way on."""
        for _ in range(1000):
            if arrived(self.page) or not self.page.goes_on:
                return self.page
            time.sleep(pause)
            self.submit()
        raise RuntimeError(f"Still on {self.page.title!r} after 1,000 submissions.")

    def walk_to_tuples(self) -> Page:
        return self.walk_until(lambda page: page.is_tuple)

    def finish(self, pause: float = 0) -> Page:
        """`pause` is the seconds spent reading each page."""
        return self.walk_until(lambda page: False, pause)

    @property
    def finished(self) -> bool:
        return 'id="private-link"' in self.page.html

    def _land(self, page: Page) -> Page:
        while page.location:
            url = urljoin(page.url, page.location)
            if urlsplit(url).netloc != self.host:
                raise RuntimeError(f"The server sent us to another host: {url}")
            page = self._send(url, None)
        if found := re.search(r"/s/p/(\w+)/", page.url):
            self.token = found[1]
        self.page = page
        return page

    def _send(self, url: str, form: Mapping[str, str] | None) -> Page:
        deadline = time.monotonic() + self.patience
        while True:
            try:
                page = self.transport.send(url, form)
                if page.status < 500 or time.monotonic() >= deadline:
                    return page
            except (OSError, HTTPException):
                if time.monotonic() >= deadline:
                    raise
            self.retries += 1
            time.sleep(0.5)
