"""report.html: one file that needs no network and runs no script."""

from collections.abc import Mapping

import jinja2

from ecorl_ma.report.answer import answer, details
from ecorl_ma.report.cautions import cautions, failures, notes
from ecorl_ma.report.labels import shortened
from ecorl_ma.report.panels import looks
from ecorl_ma.report.score_tables import validation_table
from ecorl_ma.report.sections import SECTIONS
from ecorl_ma.report.setup import data_url
from ecorl_ma.results.summary import Findings
from ecorl_ma.support import text

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("ecorl_ma.report", "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"count": text.count, "printable": text.printable}


def render_page(findings: Findings, svgs: Mapping[str, bytes]) -> str:
    contents = {name: data_url("image/svg+xml", svg) for name, svg in svgs.items()}
    contents |= {name: s.content(findings) for name, s in SECTIONS.items() if s.content}
    arms = findings.trained.values()
    return _TEMPLATES.get_template("report.html").render(
        study=findings.study.record,
        summary=findings.summary,
        plugins=dict.fromkeys([*(a.task.name for a in arms), *(a.student.name for a in arms)]),
        answer=answer(findings),
        table=validation_table(findings, probes=True),
        details=details(findings),
        cautions=cautions(findings) + notes(findings),
        failures=failures(findings),
        colors={arm: look.color for arm, look in looks(findings).items()},
        short=shortened(findings.arms),
        sections=[(name, s, contents[name]) for name, s in SECTIONS.items() if contents.get(name)],
    )
