"""A workbook's round trip through LibreOffice, into the ledger that the review page shows."""

import subprocess

import litmine
from tests.review.support import MARKUP_TITLE, list_paper_ids
from tests.support import edit_workbook_rows, require_executable


def test_workbook_saved_by_libreoffice_gives_the_same_decisions(
    review_queue, client, workspace, tmp_path
):
    path = tmp_path / "week.xlsx"
    litmine.export(review_queue.artifact, "xlsx", path)
    edit_workbook_rows(
        path, "Papers", {"2": {"decision": "yes", "note": "=1+1 β"}, "3": {"decision": "no"}}
    )
    edit_workbook_rows(
        path, "Pairs", {"2": {"decision": "yes"}, "1": {"decision": "yes", "method": "pull down"}}
    )
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    options = ["--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "saved"]
    subprocess.run(
        [require_executable("soffice"), profile, *options, path], check=True, capture_output=True
    )
    litmine.decide([tmp_path / "saved" / path.name], tmp_path / "ledger")

    assert list_paper_ids(client.get_page(decision="accepted")) == ["2"]
    assert list_paper_ids(client.get_page(decision="rejected")) == ["3"]
    state = workspace.ledger.get_paper("2")
    assert (state.paper["title"], state.notes[0].note) == (MARKUP_TITLE, "=1+1 β")
    assert [pair.corrected_fields for pair in state.pairs.values()] == [()]
    (row,) = client.get_page("/paper", id="1").xpath("//*[@class='relation accepted']")
    assert row.xpath(".//a[@class='method']/text()") == ["pull down"]
