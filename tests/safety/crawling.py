"""Following links, to find every tab, chart and download that the pages offer."""

import re
from collections import deque
from urllib.parse import urldefrag, urljoin

ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|\d+")
# The same chart as its SVG, drawn again.
SKIPPED = re.compile(r"^/static/|[?&]download=")


def crawl(visitors, role, starts):
    """Yield each path with its visit: all the starts, then one of every other shape of path."""
    waiting, shapes = deque(dict.fromkeys(starts)), {ID.sub("", path) for path in starts}
    while waiting:
        path = waiting.popleft()
        visit = visitors.visit(role, "GET", path)
        yield path, visit
        links = [a.get("href" if tag == "a" else "src") for tag, a in visit.tags]
        for link in filter(None, [visit.response.get("Location"), *links]):
            target = urldefrag(urljoin(path, link)).url.removeprefix("http://testserver")
            shape = ID.sub("", target)
            if target.startswith("/") and not SKIPPED.search(target) and shape not in shapes:
                shapes.add(shape)
                waiting.append(target)
