"""Builders and readers that the curation tests share."""

import csv
import io
import re

import openpyxl

import litmine
from litmine.curation.export import LEDGER_FORMATS
from litmine.ledger.log import Ledger
from tests.support import build_citation_xml, build_pubmed_xml, write_file

BINDS = "Human BRCA1 interacts directly with BARD1."
_MITAB_VALUE = r'(?:"(?:[^"\\]|\\.)*"|[^|():"\t]+)'
_MITAB_FIELD = re.compile(rf"({_MITAB_VALUE}):({_MITAB_VALUE})(?:\(({_MITAB_VALUE})\))?(?:\||$)")


def write_abstracts(path, abstracts):
    """Write PubMed XML. `abstracts` maps each PMID to its text."""
    return write_file(path, build_pubmed_xml(*(build_citation_xml(*a) for a in abstracts.items())))


def get_ids(papers):
    return sorted(paper["id"] for paper in papers)


def get_decisions(ledger):
    """Return the decision on each paper that has a vote. It is None for a conflict."""
    states = Ledger.open(ledger).iter_papers()
    return {state.paper["id"]: state.accepted for state in states if state.votes}


def decide_text(path, text, ledger, **options):
    return litmine.decide(write_file(path, text), ledger, **options)


def export_text(artifact, directory, format_name, **options):
    litmine.export(artifact, format_name, path := directory / f"export.{format_name}", **options)
    text = path.read_text()
    path.unlink()
    return text


def read_accepted_rows(ledger):
    LEDGER_FORMATS["csv"](Ledger.open(ledger), sink := io.BytesIO())
    return list(csv.DictReader(io.StringIO(sink.getvalue().decode())))


def read_sheet(path, sheet_name):
    header, *rows = openpyxl.load_workbook(path)[sheet_name].values
    return [dict(zip(header, row, strict=True)) for row in rows]


def append_sheet_row(path, sheet_name, cells):
    workbook = openpyxl.load_workbook(path)
    sheet = workbook[sheet_name]
    sheet.append([cells.get(heading.value) for heading in sheet[1]])
    workbook.save(path)


def parse_mitab(text):
    """Parse MITAB 2.7 by its published grammar, sharing no code with litmine's reader.

    Return a dict for each line, from the column's 1-based number to its `(database, value)` fields.
    """
    rows = []
    for line in text.splitlines()[1:]:
        cells = line.split("\t")
        assert len(cells) == 42
        row = {}
        for number, cell in enumerate(cells, 1):
            if number in (31, 32, 36):
                assert re.fullmatch(r"-|\d{4}/\d\d/\d\d" if number < 36 else "true|false", cell)
                row[number] = cell
                continue
            matches = [] if cell == "-" else list(_MITAB_FIELD.finditer(cell))
            assert "".join(match[0] for match in matches) == cell.removeprefix("-"), cell
            values = (re.sub(r'^"|"$', "", match[2]).replace('\\"', '"') for match in matches)
            row[number] = [(match[1], value) for match, value in zip(matches, values, strict=True)]
        rows.append(row)
    return rows
