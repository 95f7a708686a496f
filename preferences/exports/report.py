"""The report as one file, which opens and prints with no server."""

import base64
from dataclasses import replace
from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

from cohorts.charts import svg_bytes
from preferences.presentation.charts import Chart
from preferences.presentation.findings import Findings
from preferences.presentation.methods import methods_paragraph

STYLESHEETS = ("fairsay.css", "preferences.css")


class EmbeddedFindings(Findings):
    """Findings whose charts carry their pictures with them."""

    def placed(self, chart: Chart) -> Chart:
        picture = svg_bytes(chart.figure(simulated=self.fit.simulated))
        return replace(chart, url=f"data:image/svg+xml;base64,{base64.b64encode(picture).decode()}")


def standalone_report(findings: Findings) -> str:
    styles = (Path(str(finders.find(name))).read_text("utf-8") for name in STYLESHEETS)
    context = {
        "fit": findings.fit,
        "findings": EmbeddedFindings(findings.fit),
        "methods": methods_paragraph(findings),
        "styles": "\n".join(styles),
        "report": True,
    }
    return render_to_string("preferences/report_file.html", context)
