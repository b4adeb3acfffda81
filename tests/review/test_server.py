"""The review server over HTTP: search, decisions, corrections, conflicts and downloads."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest

import litmine
from litmine.curation.export import LEDGER_FORMATS
from litmine.ledger.log import Ledger
from litmine_review.workspace import Workspace
from tests.fixtures.format_v1.workspace import extract_archive
from tests.review.support import (
    EXPECTED_SEARCH_RESULTS,
    MARKUP_TITLE,
    PAPER_COUNT,
    ReviewClient,
    list_paper_ids,
    run_review_command,
    write_papers,
)
from tests.support import build_citation_xml, build_pubmed_xml, wait_until, write_file


def get_text(page, xpath):
    return " ".join(" ".join(element.text_content() for element in page.xpath(xpath)).split())


def download_rows(client):
    return list(
        csv.DictReader(io.StringIO(client.get("/download/csv").content.decode("utf-8-sig")))
    )


def test_search_matches_whole_words_and_any_name_of_a_protein(client):
    for query, expected_ids in EXPECTED_SEARCH_RESULTS.items():
        page = client.get_page(q=query)
        assert set(list_paper_ids(page)) == expected_ids, query
        assert len(page.xpath("//ul[@class='reasons']")) == len(expected_ids)
    assert "Protein TP53, written as p53" in get_text(client.get_page(q="TP53"), "//ul/li")
    assert "In contrast, staurosporine caused" in get_text(
        client.get_page(q="staurosporine"), "//ul/li"
    )


def test_filters_select_papers_and_say_why(client):
    def filter_papers(**parameters):
        page = client.get_page(**parameters)
        return set(list_paper_ids(page)), get_text(page, "//ul[@class='reasons']")

    assert filter_papers(species=10090)[0] == {"10"}
    assert filter_papers(novelty="known") == ({"2"}, "Known pairs BARD1 + BRCA1")
    assert filter_papers(from_year=2009)[0] == {"9", "10"}
    assert filter_papers(from_year=2003, to_year=2003)[0] == {"3"}
    assert not filter_papers(added_since=date.today() + timedelta(2))[0]
    paper_ids, reasons = filter_papers(method="MI:0018")
    assert paper_ids == {"5", "10"}
    assert "Method two hybrid in Mdm2 + Trp53" in reasons
    assert filter_papers(method="MI:0090")[0] == paper_ids  # its ancestor
    # Paper 5 mentions p53 without this pair, and paper 10 has it in mice.
    assert filter_papers(pair=["ncbigene:7157", "ncbigene:4193"])[0] == {"1", "10"}
    assert list_paper_ids(client.get_page(order="pairs"))[0] == "9"
    assert list_paper_ids(client.get_page(order="year"))[:2] == ["10", "9"]


@pytest.mark.parametrize(
    "path",
    [
        "/?species=x",
        "/?pair=a",
        "/?decision=x",
        "/?from_year=1e9",
        f"/?q={'a' * 201}",
        "/paper",
        "/paper?id=404",
        "/download/x",
    ],
)
def test_invalid_url_gets_a_message(client, path):
    response = client.get(path)
    assert response.status_code in (400, 404)
    assert "This page cannot be shown" in response.text


def test_odd_queries_get_a_result(client):
    for query in [
        '"',
        "1.2E+07",
        "\\",
        "(?",
        "\0",
        " ",
        "a " * 100,
        "-" * 200,
        "ð",
        "½ ㎒",
        "9" * 200,
    ]:
        client.get_page(q=query)
        client.get_page("/protein", name=query)
        assert client.get("/choices/proteins", name=query, species=query).ok
        assert client.get("/choices/methods", name=query).ok


def test_paper_page_highlights_evidence_beside_its_caption(client):
    page = client.get_page("/paper", id="1")
    assert "Mdm2 binds directly to p53 (Fig. 1A)." in get_text(
        page, "//*[@id='reader']//span[@class='evidence']"
    )
    assert {"Mdm2", "p53"} <= set(page.xpath("//*[@id='reader']//mark[@class='protein']/text()"))
    assert "Co-immunoprecipitation" in page.xpath("//*[@id='reader']//mark[@class='method']/text()")
    assert "Lysates were immunoprecipitated" in get_text(page, "//blockquote/p[@class='caption']")
    assert get_text(client.get_page("/paper", id="2"), "//h1") == MARKUP_TITLE
    assert (
        get_text(client.get_page("/paper", id="6"), "//strong[@class='badge negated']") == "negated"
    )


def test_sentence_with_several_pairs_is_quoted_once(client):
    page = client.get_page("/paper", id="8")
    assert len(page.xpath("//*[@id='relations']//*[@data-item]")) >= 2
    assert len(page.xpath("//blockquote")) == 1


def test_decision_leaves_the_queue_and_undo_restores_it(client):
    first_id, second_id, *_ = list_paper_ids(client.get_page())
    result = client.submit(client.get_paper_form(first_id), action="reject", note="<b>no</b>")
    assert result["next"] == f"/paper?id={second_id}"
    assert first_id not in list_paper_ids(client.get_page())
    assert list_paper_ids(client.get_page(decision="rejected")) == [first_id]
    assert (
        get_text(client.get_page("/paper", id=first_id), "//p[@class='note']") == "first: <b>no</b>"
    )
    client.submit(client.get_paper_form(second_id), action="skip")
    assert list_paper_ids(client.get_page(decision="skipped")) == [second_id]
    assert f"1 of {PAPER_COUNT} decided" in get_text(client.get_page("/progress"), "//header")
    client.post("/undo", result["undo"])
    assert list_paper_ids(client.get_page())[0] == first_id


def test_curator_cannot_undo_the_event_of_another(client, review_url):
    result = client.submit(client.get_paper_form("1"), action="accept")
    ReviewClient(review_url, "second").post("/undo", result["undo"], expected_status=404)


def test_correction_changes_only_the_edited_fields(client, workspace):
    form = client.get_correction_form("2")
    assert "No field was changed" in client.submit(form, 400, action="correct")["error"]
    side = "a" if form.fields["a_name"] == "BRCA1" else "b"
    (mouse_key, label), *_ = client.get("/choices/proteins", name="BRCA1", species="mouse").json()
    assert label.startswith("Brca1 · mouse")
    changes = {f"{side}_choice": mouse_key, "type": "MI:0217", "enzyme": side, "method": "MI:0096"}
    client.submit(form, action="accept", **changes)
    (pair,) = workspace.ledger.get_paper("2").pairs.values()
    assert set(pair.corrected_fields) == {side, "type", "type_term", "enzyme", "methods", "method"}
    assert (pair.interaction[side]["taxon"], pair.interaction["type"]) == (10090, "modification")
    assert "phosphorylation reaction by Brca1" in get_text(
        client.get_page("/paper", id="2"), "//*[@id='relations']"
    )
    mitab = client.get("/download/mitab").text
    assert all(text in mitab for text in ("taxid:10090", "MI:0217", "MI:0096"))
    # The form from before the correction would revert it.
    assert "changed after the page showed it" in client.submit(form, 409, action="accept")["error"]


def test_partial_name_is_never_the_default_choice(client):
    choices = client.get("/choices/proteins", name="MAPKAP", species="9606").json()
    assert choices[0] == ["unlinked", "MAPKAP, without an identifier"]
    assert any(label.startswith("MAPKAPK2 · human") for _, label in choices)


def test_added_pair_is_accepted_once(client):
    form = client.get_page("/paper/pair-form", id="3").forms[0]
    fields = {
        "a_name": "p53",
        "a_choice": "ncbigene:7157",
        "b_name": "Zzq9",
        "b_choice": "unlinked",
    }
    assert "needs a name" in client.submit(form, 400)["error"]
    assert "known species" in client.submit(form, 400, **fields, b_species="dragon")["error"]
    client.submit(form, **fields, sentence="They bind.")
    assert "already has the pair" in client.submit(form, 400, **fields)["error"]
    assert "added by a curator" in get_text(
        client.get_page("/paper", id="3"), "//*[@id='relations']"
    )
    assert "Zzq9" in get_text(client.get_page("/protein", name="TP53"), "//tbody/tr/th")
    client.submit(client.get_correction_form("3"), action="accept", negative="on")
    (row,) = download_rows(client)
    assert {"TP53", "Zzq9", "They bind."} <= set(row.values())


def test_conflicts_are_listed_and_resolved(client, review_url):
    second_client = ReviewClient(review_url, "second")
    client.submit(client.get_pair_form("1"), action="accept")
    assert (
        "conflict"
        in second_client.submit(second_client.get_pair_form("1"), action="reject")["message"]
    )
    client.submit(client.get_paper_form("5"), action="accept")
    second_client.submit(second_client.get_paper_form("5"), action="reject")
    client.submit(client.get_pair_form("2"), action="accept")
    second_client.submit(second_client.get_paper_form("2"), action="reject")
    assert not download_rows(client)
    page = client.get_page("/conflicts")
    assert "first accepted the pair. second rejected the whole paper." in get_text(page, "//main")
    accept_forms = page.xpath("//main//form[button/@value='accept']")
    assert len(accept_forms) == 3
    for form in accept_forms:
        client.submit(form, action="accept")
    assert "There are no conflicts" in get_text(client.get_page("/conflicts"), "//main")
    assert len(download_rows(client)) == 2


def test_every_ledger_format_downloads(client, workspace):
    client.submit(client.get_pair_form("2"), action="accept")
    paths = client.get_page("/progress").xpath("//a[@download]/@href")
    assert {path.rpartition("/")[2] for path in paths} == set(LEDGER_FORMATS)
    for path in paths:
        response = client.get(path)
        assert response.headers["Content-Disposition"].startswith("attachment")
        assert response.content
    assert "uniprotkb:P38398" in client.get("/download/mitab").text


def test_protein_page_has_a_table_and_a_network(client):
    assert get_text(client.get_page("/protein", name="p53"), "//h1") == "TP53"
    page = client.get_page("/protein", name="TP53")
    assert {"MDM2", "Mdm2"} <= set(page.xpath("//tbody/tr/th/a/text()"))
    assert {"TP53", "MDM2"} <= set(page.xpath("//svg//text/text()"))


def test_concurrent_writers_lose_no_decision_and_survive_sigkill(
    review_queue, out, tmp_path, serve_workspace
):
    table = write_file(tmp_path / "third.csv", "id,decision\n3,no\n")
    with (
        run_review_command(review_queue.artifact.root, out, "--curator", "second") as (
            process,
            url,
        ),
        serve_workspace(Workspace(review_queue.artifact.root, out)) as other_url,
        ThreadPoolExecutor(4) as pool,
    ):

        def accept_papers(client_url, paper_ids):
            client = ReviewClient(client_url)
            for paper_id in paper_ids:
                client.submit(client.get_paper_form(paper_id), action="accept")

        futures = [
            pool.submit(accept_papers, url, "124"),
            pool.submit(accept_papers, url, "567"),
            pool.submit(accept_papers, other_url, "189"),
            pool.submit(litmine.decide, [table], out),
        ]
        for future in futures:
            future.result()
        assert list_paper_ids(ReviewClient(url).get_page()) == ["10"]
        accept_papers(url, ["10"])
        process.kill()
    ledger = Ledger.open(out)
    assert ledger.position == 11
    assert [state.paper["id"] for state in ledger.iter_papers() if not state.accepted] == ["3"]


def test_server_follows_a_refresh_and_learns_from_decisions(bucket, tmp_path, serve_workspace):
    """Both the queue and the ledger are in S3."""
    queue, ledger = f"{bucket}/queue", f"{bucket}/ledger"
    litmine.mine(write_papers(tmp_path / "papers"), queue)
    with Workspace(queue, ledger) as workspace, serve_workspace(workspace) as url:
        client = ReviewClient(url)
        stale_form = client.get_paper_form("5")
        new_papers = [
            build_citation_xml(pmid, "Osmium vapour stained the lipids.") for pmid in (5, 11)
        ]
        litmine.mine(write_file(tmp_path / "new.xml", build_pubmed_xml(*new_papers)), queue)
        wait_until(lambda: set(list_paper_ids(client.get_page(q="osmium"))) == {"5", "11"})
        client.submit(stale_form, 409, action="accept")
        paper_index = workspace.snapshot.backlog.find_paper("11")
        initial_score = workspace.snapshot.ranking.scores[paper_index]
        client.submit(client.get_paper_form("5"), action="accept")
        client.submit(client.get_paper_form("8"), action="reject")
        wait_until(lambda: "has learned from 2 decisions" in get_text(client.get_page(), "//main"))
        assert workspace.snapshot.ranking.scores[paper_index] > initial_score
        assert "binds +" in get_text(client.get_page("/paper/explanation", id="8"), "//body")
    assert litmine.Artifact.open(ledger).manifest.counts["decisions"] == 2


def test_version_1_queue_and_ledger_open(tmp_path, serve_workspace):
    extract_archive(directory := tmp_path / "v1")
    with serve_workspace(Workspace(directory / "queue", directory / "ledger")) as url:
        client = ReviewClient(url)
        paper_ids = list_paper_ids(client.get_page(decision="any", novelty="any"))
        for paper_id in paper_ids:
            assert client.get_page("/paper", id=paper_id).xpath("//blockquote")
        name = client.get_correction_form(paper_ids[0]).fields["a_name"]
        assert paper_ids[0] in list_paper_ids(client.get_page(q=name, decision="any"))
        client.submit(
            client.get_correction_form(paper_ids[0]), action="accept", type="modification"
        )
        for path in ("/conflicts", "/progress", f"/protein?name={name}"):
            client.get_page(path)
