import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from verify.audit import Audit
from verify.exact import Certificate
from verify.report import Figure, Math, Page, Section, write_report
from verify.report.plot import slope_plot

HOSTILE = '<script>document.title="run"</script> | [a](b) ``` $(x) \x07 & <img src=x>'
ROWS = [
    {"name": "sweep", "family": "rrr", "M": "1..3", "N": 3, "H": "1..4", "lambda": "min(M, H) N/2"},
    {"name": HOSTILE, "source": HOSTILE, HOSTILE: HOSTILE, "f": "x^2*y^2", "lambda": "1/3"},
    {"name": "measured", "f": " + ".join(f"erf(w{k})^2*sin(w{k})^2" for k in range(12)), "lambda": "3"},
    {"name": "unreadable", "f": HOSTILE, "lambda": 1},
]


@pytest.fixture
def report(rlct, engine, write, tmp_path, monkeypatch):
    from verify.judge.dossier import Dossier

    prove = Dossier.proof
    monkeypatch.setattr(Dossier, "proof", lambda self: prove(self) if self.problem.dimension < 12 else None)
    engine.says(3.0)
    assert rlct("audit", write("a.jsonl", ROWS), "--report", "out", "--jobs", "1", "--no-probes").code == 2
    return tmp_path / "out"


def test_the_formats_agree_and_users_text_stays_text(report):
    stored = json.loads((report / "report.json").read_text())
    suite = ElementTree.parse(report / "junit.xml").find("testsuite")
    refuted = stored["counts"]["refuted"]
    assert 1 < refuted < 12
    assert [int(suite.get(key)) for key in ("tests", "failures", "errors")] == [15, refuted, 1]
    assert [len(suite.findall(path)) for path in ("testcase", "*/failure", "*/error")] == [15, refuted, 1]
    markdown = (report / "report.md").read_text("utf-8")
    assert markdown.count("### ✗ refuted") == refuted
    assert markdown.index("## Refuted") < markdown.index("## Grids") < markdown.index("## Proved")
    assert not re.search(r"(?<!\\)<(script|img)|(?<!\\)\[a\]", markdown)
    assert "| 2 | ✗ 3/2 → 1 | ✗ 3 → 2 | ✗ 3 → 5/2 | ✓ 3 |" in markdown


def test_a_report_is_redrawn_from_its_json_alone(report, rlct, engine, tmp_path):
    (tmp_path / "a.jsonl").unlink()
    engine.answers.clear()
    assert rlct("replay", report / "report.json", "--redraw", "--report", "again").code == 0
    for name in ("index.html", "report.md", "report.json", "junit.xml"):
        assert (tmp_path / "again" / name).read_bytes() == (report / name).read_bytes()


def test_a_brief_report_keeps_every_card_and_the_certificates_of_refutations(rlct, engine, write, tmp_path):
    engine.says(0.5, theta=2)
    rows = [{"f": "x^2*y^2", "lambda": value} for value in ("1/2", "1/3")]
    rlct("audit", write("a.jsonl", rows), "--report", "full", "--numeric", "--jobs", "1", "--no-probes")
    assert rlct("replay", "full", "--redraw", "--brief", "--report", "brief").code == 0
    full, brief = (Audit.load(tmp_path / name).claims for name in ("full", "brief"))
    assert Certificate.from_dict(full[0].proof["certificate"]).bound("lower").theta == 2
    assert (brief[0].proof["certificate"], brief[1]) == (None, full[1])
    assert brief[0].estimates[0].slopes.slope == pytest.approx(full[0].estimates[0].slopes.slope, rel=1e-4)
    full, brief = ((tmp_path / name / "index.html").read_text("utf-8") for name in ("full", "brief"))
    assert (full.count(">Certificate<"), brief.count(">Certificate<")) == (2, 1)
    for part in ("<dl>.*</dl>", "<pre>rlct check .*", "<img alt=[^=]*= "):
        assert re.findall(part, brief) == re.findall(part, full) != []
    assert rlct("replay", "brief", "--jobs", "1").out == "replayed 2 claims: no difference\n"


def test_a_plot_is_small_and_keeps_its_words_and_styles(engine):
    svg = Figure.of(slope_plot(engine.says(0.5, theta=2).answers), "").svg
    elements = list(ElementTree.fromstring(svg).iter())
    assert len(svg) < 4000
    assert {"slope ± 2σ", "depth (decades of t)"} <= {element.text for element in elements}
    assert {element.get("class") for element in elements} == {None, *re.findall(r"\.(s\d+)\{", svg)}


def test_latex_cannot_carry_markup(tmp_path):
    lines = [r"\text{<b>x</b>}", r"\frac{\text{<b>}}{\href{https://example.org}{y}}", r"<b> \left( {"]
    page = write_report(tmp_path, Page("T", "S", [Section("A", [Math("\n".join(lines))])]), {}).read_text(
        "utf-8"
    )
    assert "<b>" not in page
    assert "example.org" not in page


INSPECT = """
const frame = document.querySelector("iframe"), page = frame.contentDocument;
const all = selector => [...page.querySelectorAll(selector)];
const facts = {title: page.title, first: all("h2")[0].textContent, open: all("details[open]").length};
all("details").forEach(card => card.open = true);
facts.overflow = page.documentElement.scrollWidth - page.documentElement.clientWidth;
facts.plots = all("img").map(image => image.naturalWidth > 0);
const foot = node => node.getBoundingClientRect().bottom;
facts.superscripts = all("msup").some(power => foot(power.lastChild) < foot(power.firstChild));
facts.outside = all("[src]:not([src^='data:']), [href]:not([href^='#'])").length;
facts.dangling = all("a").filter(a => !page.getElementById(a.getAttribute("href").slice(1))).length;
facts.labels = [...new Set(all("dt").map(label => label.textContent))];
all("input")[0].value = "MEASURED";
all("input")[0].dispatchEvent(new Event("input"));
facts.filtered = all("[data-status]").filter(card => card.checkVisibility()).length;
document.body.textContent = JSON.stringify(facts);
"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
@pytest.mark.parametrize("width", [360, 1200])
def test_the_page_works_in_a_browser(report, tmp_path, width):
    # A frame, because a headless window cannot be as narrow as a phone.
    page = html.escape((report / "index.html").read_text("utf-8"))
    harness = tmp_path / "harness.html"
    frame = f'<iframe width="{width}" height="800" srcdoc="{page}"></iframe>'
    harness.write_text(f'<meta charset="utf-8">{frame}<script>onload = () => {{{INSPECT}}}</script>', "utf-8")
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags = [f"--disable-{feature}" for feature in quiet] + ["--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", "--headless", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}", *flags]
    dom = subprocess.run(
        [*command, "--dump-dom", harness.as_uri()], capture_output=True, timeout=120, check=True
    )
    facts = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom.stdout.decode(), re.S)[1]))
    shown = {"basis", "region", "source", "proof", "run 1", "diagnostics", "diagnosis", "made with"}
    assert shown <= set(facts.pop("labels"))
    assert facts == {
        "title": "Audit of a.jsonl",
        "first": "Refuted",
        "open": json.loads((report / "report.json").read_text())["counts"]["refuted"],
        "overflow": 0,
        "plots": [True],
        "superscripts": True,
        "outside": 0,
        "dangling": 0,
        "filtered": 1,
    }
