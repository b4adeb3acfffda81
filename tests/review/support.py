"""Synthetic papers for the review tests, and a client that submits the server's own forms."""

import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import requests
from lxml import html

from tests.support import (
    FIGURE_SECTION_XML,
    build_article_xml,
    build_citation_xml,
    build_pubmed_xml,
    write_file,
)

MARKUP_TITLE = "=cmd()</script><img src=x onerror=alert(1)><!-- 𝛼 {{ 7 * 7 }}"
AWKWARD_DOI = "10.1000/a(b)<c>#d?e;f"
_PARTNERS = [f"{family}{number}" for family in ("ZNF1", "TRIM") for number in range(21, 45)]
ABSTRACTS = {
    2: "In human cells (𝛼|1), BRCA1 interacts directly with BARD1.",
    3: "In contrast, staurosporine caused kinases to act in vacuoles.",
    4: "The transcription factor NF-kappa B was activated in human T cells.",
    5: "Mutations of the p53 protein were frequent in human tumours, by a two-hybrid screen.",
    6: "In human cells, GRB2 did not interact with SOS1. We show that CDK2 binds directly to CDKN1A.",
    7: "The tau protein was abundant in human brains, and so were Ras and actin.",
    8: "We show that human MYC binds directly to MAX and TRRAP.",
    9: " ".join(f"We show that human UBE2I binds directly to {name}." for name in _PARTNERS),
    10: "In mouse cells, murine Mdm2 binds directly to murine Trp53 in a yeast two-hybrid assay.",
}
PAPER_COUNT = len(ABSTRACTS) + 1
EXPECTED_SEARCH_RESULTS = {
    "tau": {"7"},
    "MAPT": {"7"},
    "Ras": {"7"},
    "actin": {"7"},
    "NF-κB": {"4"},
    "nfkappab": {"4"},
    "TP53": {"1", "5", "10"},
    "P04637": {"1", "5", "10"},
    "tumor protein p53 frequent": {"5"},
    "STAUROSPORINE": {"3"},
    '"human brains"': {"7"},
    '"brains human"': set(),
    "PMID: 8": {"8"},
    "PMC77": {"1"},
    "stauro": set(),
}


def write_papers(directory):
    """Paper 1 is a full text, and paper 2 has markup in its title. A paper's year is 2000 + its id."""
    citations = [
        build_citation_xml(pmid, text, year=2000 + pmid) for pmid, text in ABSTRACTS.items()
    ]
    title = MARKUP_TITLE.replace("<", "&lt;")
    article = build_article_xml(
        FIGURE_SECTION_XML.replace("yeast", "human cells"),
        pmid=1,
        pmc=77,
        doi=AWKWARD_DOI.replace("<", "&lt;"),
    )
    write_file(directory / "a.xml", article)
    write_file(directory / "b.xml", build_pubmed_xml(*citations).replace("Title 2<", f"{title}<"))
    return directory


@contextmanager
def run_review_command(queue, ledger, *arguments):
    """Yield the process of `litmine review`, and the URL that it prints."""
    command = [sys.executable, "-m", "litmine_jobs", "review", queue, "--ledger", ledger]
    with subprocess.Popen(
        [*map(str, command), "--no-browser", *arguments], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.terminate()


def list_paper_ids(page):
    return page.xpath("//article//input[@name='id']/@value")


class ReviewClient:
    """One browser's session with the server at `url`, which includes the token."""

    def __init__(self, url, curator=None):
        self.origin = f"http://{urlsplit(url).netloc}"
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.get(url).raise_for_status()
        if curator:
            self.post("/curator", {"name": curator})

    def get(self, path, **parameters):
        return self.session.get(self.origin + path, params=parameters)

    def get_page(self, path="/", **parameters):
        response = self.get(path, **parameters)
        assert response.status_code == 200, response.text
        return html.document_fromstring(response.text)

    def post(self, path, fields, expected_status=200):
        headers = {"Origin": self.origin, "X-Requested-With": "fetch"}
        response = self.session.post(self.origin + path, fields, headers=headers)
        assert response.status_code == expected_status, response.text
        return response.json()

    def submit(self, form, expected_status=200, **changes):
        fields = [item for item in form.form_values() if item[0] not in changes]
        return self.post(form.get("action"), [*fields, *changes.items()], expected_status)

    def get_paper_form(self, paper_id):
        return self.get_page("/paper", id=paper_id).xpath("//*[@id='paper-header']/form")[0]

    def get_pair_form(self, paper_id):
        """Return the decision form of the paper's first pair."""
        return self.get_page("/paper", id=paper_id).xpath("//*[@id='relations']//form")[0]

    def get_correction_form(self, paper_id):
        key = self.get_pair_form(paper_id).fields["key"]
        return self.get_page("/paper/pair-form", id=paper_id, key=key).forms[0]
