"""Responses that carry a file, for pages and the API alike."""

import mimetypes
from collections.abc import Iterable
from typing import TYPE_CHECKING

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

IMAGE_FORMATS = ("svg", "png", "pdf")


def file_response(content: bytes | str, name: str) -> HttpResponse:
    """Offer `content` for saving; the ending of `name` gives its type."""
    return HttpResponse(content, headers=_headers(name))


def csv_response(
    frames: "pd.DataFrame | Iterable[pd.DataFrame]", name: str
) -> StreamingHttpResponse:
    """Stream frames as one formula-safe CSV file called `name`."""
    from cohorts.writing import csv_chunks  # pandas is slow to import

    return StreamingHttpResponse(csv_chunks(frames), headers=_headers(name))


def chart_response(request: HttpRequest, figure: "Figure", name: str) -> HttpResponse:
    """Serve a chart as SVG for an <img>, or for saving with ?download=svg, png or pdf."""
    from cohorts.charts import image_bytes  # matplotlib is slow to import

    image_format = request.GET.get("download", "svg")
    if image_format not in IMAGE_FORMATS:
        raise Http404
    headers = _headers(f"{name}.{image_format}", save="download" in request.GET)
    return HttpResponse(image_bytes(figure, image_format), headers=headers)


def _headers(name: str, *, save: bool = True) -> dict[str, str]:
    kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
    printable = "".join(filter(str.isprintable, name))
    return {
        "Content-Type": f"{kind}; charset=utf-8" if kind.startswith("text/") else kind,
        "Content-Disposition": content_disposition_header(save, printable) or "",
        "Cache-Control": "private",
    }
