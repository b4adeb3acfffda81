"""The exports of bibliographic databases, reference managers and literature services."""

import csv
import io
import zipfile
from contextlib import suppress
from html import escape

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import litmine
from litmine.errors import InputError
from litmine.sources.document import Document, MeshHeading
from litmine.sources.id_search import find_doi
from litmine.sources.markup import add_abstract
from tests.sources.test_readers import get_passage_texts, read_path_documents
from tests.support import build_article_xml, build_citation_xml, build_pubmed_xml, write_file

TITLE, ABSTRACT = "A partner for RILP", 'RAB7A binds RILP at 5 µM; "weakly", we think.'
PMID, DOI, YEAR, JOURNAL = 9930001, "10.5555/made.001", 2023, "J Made Up"
EXPECTED = (PMID, DOI, YEAR, JOURNAL, [("title", TITLE), ("abstract", ABSTRACT)])


@pytest.fixture
def read_content(tmp_path):
    return lambda content, name: read_path_documents(write_file(tmp_path / name, content))


def summarize(document):
    passages = [(passage.kind, passage.text) for passage in document.passages]
    return document.pmid, document.doi, document.year, document.journal, passages


def build_ris(*lines):
    fields = ["TY  - JOUR", f"T1  - {TITLE}", f"N2  - {ABSTRACT}", f"Y1  - {YEAR}//"]
    return "\n".join([*fields, f"JF  - {JOURNAL}", *lines, "ER  - \n"])


def build_csv(rows, delimiter=","):
    csv.writer(buffer := io.StringIO(), delimiter=delimiter).writerows(rows)
    return buffer.getvalue()


def build_workbook(rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


TAGGED_EXPORTS = {
    "embase.ris": build_ris(f"C5  - {PMID}", "DB  - Embase", "DB  - Medline", f"DO  - {DOI}"),
    "scopus.ris": build_ris(f"C2  - {PMID}", "DB  - Scopus", f"DO  - {DOI}   LK  - https://a.org"),
    "cochrane.ris": "Record #1 of 1\n\n"
    + build_ris("AN  - CN-0001", f"C3  - PUBMED {PMID},EMBASE 7", f"DO  - {DOI} [doi]"),
    "ebsco.ris": build_ris(
        f"N2  - Copyright of {JOURNAL} is the property of its publisher.",
        f"N1  - Accession Number: 17. PMID: NLM{PMID}.",
        f"L3  - {DOI}",
        "DP  - EBSCOhost",
    ),
    "ovid.ris": build_ris(
        "DB  - Ovid MEDLINE(R)",
        f"ID  - {PMID}",
        f"UR  - https://dx.doi.org/{DOI.replace('/', '%2F')}",
    ),
    "savedrecs.txt": f"FN Web of Science\nVR 1.0\nPT J\nAU Doe, J\nTI A partner\n   for RILP\n"
    f"SO {JOURNAL}\nAB {ABSTRACT}\nPY {YEAR}\nDI {DOI}\nPM {PMID}\nER\n\nEF\n",
    "endnote.enw": f"%0 Journal Article\n%T {TITLE}\n%X {ABSTRACT}\n%J {JOURNAL}\n%D {YEAR}\n"
    f"%R {DOI}\n%M {PMID}\n",
    "refworks.txt": f"RT Journal Article\nT1 {TITLE}\nAB {ABSTRACT}\nJF {JOURNAL}\nYR {YEAR}\n"
    f"DO {DOI}\nPMID {PMID}\n",
}
TABLE_VALUES = [TITLE, ABSTRACT, DOI, YEAR, JOURNAL]
TABLE_EXPORTS = {
    "scopus": (["Title", "Abstract", "DOI", "Year", "Source title", "PubMed ID"], [PMID]),
    "zotero": (
        ["Title", "Abstract Note", "DOI", "Publication Year", "Publication Title", "Extra"],
        [f"Publisher: X PMID: {PMID}"],
    ),
    "refworks": (
        ["Title Primary", "Abstract", "DOI", "Pub Year", "Periodical Full", "PMID", "ID"],
        [f"{PMID}.0", 1],
    ),
    "europe_pmc": (
        ["TITLE", "ABSTRACT", "DOI", "PUBLICATION_YEAR", "JOURNAL", "SOURCE", "EXTERNAL_ID"],
        ["MED", PMID],
    ),
    "web_of_science": (["TI", "AB", "DI", "PY", "SO", "PM"], [f'="{PMID}"']),
}
EUROPE_PMC_XML = f"""<responseWrapper><hitCount>1</hitCount><resultList><result><id>{PMID}</id>
<source>MED</source><doi>{DOI}</doi><title>{escape("A partner for <i>RILP</i>")}</title>
<journalInfo><journal><title>{JOURNAL}</title></journal></journalInfo><pubYear>{YEAR}</pubYear>
<abstractText>{escape(f"<h4>Aim</h4>{ABSTRACT}")}</abstractText><license>cc by-nc</license>
<meshHeadingList><meshHeading><majorTopic_YN>N</majorTopic_YN><descriptorName>Actins</descriptorName>
<meshQualifierList><meshQualifier><qualifierName>genetics</qualifierName><majorTopic_YN>Y</majorTopic_YN>
</meshQualifier></meshQualifierList></meshHeading></meshHeadingList></result></resultList></responseWrapper>"""
TEI_XML = f"""<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc><titleStmt><title>{TITLE}</title>
</titleStmt><publicationStmt><date when="2023-04-01"/></publicationStmt><sourceDesc><biblStruct>
<idno type="DOI">{DOI}</idno></biblStruct></sourceDesc></fileDesc><profileDesc><abstract><div><p>Short.</p></div>
</abstract></profileDesc></teiHeader><text><body><div><head>Results</head></div><div><head>Binding</head>
<p><s>RILP binds p53<ref type="bibr">12</ref> (Fig. <ref type="figure">1</ref>).</s><s>It is stable.</s></p></div>
<figure><head>Figure 1 .</head><label>1</label><figDesc>Figure 1. A blot.</figDesc></figure></body><back><div type="references">
<listBibl><biblStruct><idno type="DOI">10.5555/other</idno></biblStruct></listBibl></div></back></text></TEI>"""


@pytest.mark.parametrize("name", TAGGED_EXPORTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_tagged_exports_yield_ids_and_abstract_in_any_encoding(read_content, name, encoding):
    content = TAGGED_EXPORTS[name].replace("\n", "\r\n").encode(encoding)
    assert [*map(summarize, read_content(content, name))] == [EXPECTED]


@pytest.mark.parametrize(
    "lines",
    [
        ["AN  - 2004567", "DB  - Embase", "DB  - Medline"],
        ["M1  - Doe, J. (2001). A cited paper. PMID: 1234567"],
        ["N1  - Comment in: J Made Up. 2024. PMID: 1234567"],
        ["C2  - 2019"],
    ],
)
def test_read_ris_ignores_numbers_that_are_not_the_papers_pmid(read_content, lines):
    assert read_content(build_ris(*lines), "a.ris")[0].pmid is None


@pytest.mark.parametrize("export", TABLE_EXPORTS)
def test_table_exports_are_read_by_heading_in_any_container(read_content, export):
    headings, id_cells = TABLE_EXPORTS[export]
    rows = [["SEARCH QUERY", "rilp"], [], headings, TABLE_VALUES + id_cells]
    files = {
        "comma.csv": build_csv(rows).encode("utf-8-sig"),
        "semicolon.csv": build_csv(rows, ";").encode("windows-1252"),
        "unicode.txt": build_csv(rows, "\t").encode("utf-16"),
        "sheet.xlsx": build_workbook(
            [*rows[:-1], [*TABLE_VALUES, *(str(cell).strip('="') for cell in id_cells)]]
        ),
    }
    for name, content in files.items():
        assert [*map(summarize, read_content(content, name))] == [EXPECTED], name


@pytest.mark.parametrize(
    "content",
    [
        "id\ttitle\ttext\t\n12345.0\tT\tOne two.\t\n",
        'id\ttitle\ttext\n12345\tT\t"One\ntwo."\n\t\t\n',
    ],
)
def test_tsv_is_read_as_spreadsheets_save_it(read_content, content):
    (document,) = read_content(content, "a.tsv")
    assert (document.pmid, document.passages[-1].text.split()) == (12345, ["One", "two."])


def test_table_distinguishes_abstract_from_text_and_row_number_from_pmid(read_content):
    for heading, kind in (("abstract", "abstract"), ("text", "paragraph")):
        for name, separator in (("a.tsv", "\t"), ("a.csv", ",")):
            content = build_csv([["id", "title", heading], [12, "T", "X."]], separator)
            (document,) = read_content(content, name)
            assert (document.pmid, document.passages[-1].kind) == (12, kind)
    (document,) = read_content(f"ID,Title,Abstract,DOI\n1,T,X.,{DOI}\n", "numbered.csv")
    assert document.id == f"doi:{DOI}"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (
            "<h4>Results</h4><i>RAB7A</i> binds p150<sup>Glued</sup> (P &lt; 0.01).<h4>End</h4>Yes.",
            [(("Results",), "RAB7A binds p150Glued (P < 0.01)."), (("End",), "Yes.")],
        ),
        (
            "<jats:title>Abstract</jats:title><jats:p>10<jats:sup>6</jats:sup> cells</jats:p>",
            [((), "10^6 cells")],
        ),
        ("CO<inf>2</inf> &amp;lt;i&amp;gt;in&lt;/i&gt; <odd>R&D</odd>", [((), "CO2 in R&D")]),
        ("p < 0.05, a<b and c>d, <LOD> &notes", [((), "p < 0.05, a<b and c>d, <LOD> &notes")]),
    ],
)
def test_add_abstract_removes_markup_and_keeps_comparisons(markup, expected):
    add_abstract(document := Document(), markup)
    assert [(passage.section, passage.text) for passage in document.passages] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(doi:10.1016/S0092-8674(00)81683-9).", "10.1016/s0092-8674(00)81683-9"),
        ("10.1002/(SICI)1:6<1::AID-A>3.0.CO;2-X [doi]", "10.1002/(sici)1:6<1::aid-a>3.0.co;2-x"),
        ("https://doi.org/10.5555/a?via=b", "10.5555/a"),
        ("3.10.5555/a", None),
    ],
)
def test_find_doi_trims_surrounding_text(text, expected):
    assert find_doi(text) == expected


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        (
            "a.txt",
            "J. 2023;4:1.\n\nA title.\n\nText.\n\nPMID: 1 [Indexed for MEDLINE]\n",
            "'PubMed'",
        ),
        ("a.txt", "Doe J. A title. J. 2020. PMID: 123; PMCID: PMC1.\n", "'PubMed'"),
        ("a.txt", "PMC1\n10.5555/a\n", "'PubMed'"),
        ("a.txt", "@article{doe,\n title={A}\n}\n", "as RIS"),
        ("a.txt", "RECORD 1\nTITLE\n  A title\nAUTHOR NAMES\n  Doe J.\n", "as RIS"),
        ("a.txt", "Record #1 of 1\nID: CN-1\nAU: Doe J\nTI: A title\n", "as RIS"),
        ("a.txt", "<1>\nUI  - 12\nTI  - A title\nAB  - Text.\n", "as RIS"),
        ("a.txt", "Scopus\nEXPORT DATE: 1 May 2024\n\nA title\nABSTRACT: Text.\n", "as RIS"),
        ("a.csv", "pmid,decision,note\n1,yes,fine\n", "with abstracts"),
        ("a.csv", "Title,Abstract,DOI\nOne, two,Text,10.5555/a\n", "line 2 has 4 fields"),
        ("a.csv", 'Title,Abstract\n"One,Text\nTwo,"More" text\n', "line 2 opens a quote"),
        ("a.ris", build_ris("AU  - Müller").encode() + b"\xff", "as UTF-8"),
        ("a.xml", "<responseWrapper><rdf:RDF/></responseWrapper>", "resultType=core"),
        ("a.pdf", "<html>Sign in</html>", "not a PDF"),
        (
            "a.xml",
            "<OAI-PMH><GetRecord><record><metadata><dc/></metadata></record></GetRecord></OAI-PMH>",
            "metadataPrefix=pmc",
        ),
    ],
    ids=lambda value: "",
)
def test_unreadable_exports_are_refused_with_a_remedy(read_content, name, content, remedy):
    with pytest.raises(InputError, match=f"{name}: .*{remedy}"):
        read_content(content, name)


def test_read_europe_pmc_parses_metadata_and_escaped_markup(read_content):
    (document,) = read_content(EUROPE_PMC_XML, "result.xml")
    assert (summarize(document), document.license) == (EXPECTED, "CC BY-NC")
    assert document.mesh == [MeshHeading(None, "Actins", True, ("genetics",))]


def test_read_tei_parses_sections_captions_and_citations(read_content):
    (document,) = read_content(TEI_XML, "paper.tei.xml")
    assert (document.doi, document.year, document.left_out) == (DOI, YEAR, {"reference": 1})
    assert [passage[:4] for passage in document.passages[1:]] == [
        ("abstract", (), "Short.", None),
        ("heading", ("Results",), "Results", None),
        ("heading", ("Results", "Binding"), "Binding", None),
        ("paragraph", ("Results", "Binding"), "RILP binds p53 [12] (Fig. 1). It is stable.", None),
        ("caption", (), "A blot.", "Figure 1"),
    ]


def test_read_jats_recovers_paragraphs_of_scanned_text(read_content):
    text = """
      RESULTS
      Mdm2 binds p53 in vivo, as shown by coimmuno-
      precipitation from the lysates of several kinds

      of cells.
      Paxillin interacts with vinculin in focal adhesions.

      REFERENCES
      1. Doe, J. 1990. Actin binds myosin. J. Ex. 1:1-9."""
    body = (
        f'<preformat preformat-type="pmc-ocr-text">{text}</preformat><preformat>x = 1</preformat>'
    )
    (document,) = read_content(build_article_xml(body), "a.xml")
    assert get_passage_texts(document, "paragraph") == [
        "Mdm2 binds p53 in vivo, as shown by coimmunoprecipitation from the lysates of several kinds of cells.",
        "Paxillin interacts with vinculin in focal adhesions.",
    ]
    assert document.passages[-1].section == ("RESULTS",)
    assert document.left_out == {"reference_list": 1, "code": 1}


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("5×10{6} and 1.5 × 10{−3} and 2{-ΔCt}", "5×10^6 and 1.5 × 10^−3 and 2^-ΔCt"),
        ("p53{12}, Smad{3} and IL-2{4,5}", "p53^12, Smad^3 and IL-2^4,5"),
        ("binds p53.{12} It", "binds p53. [12] It"),
        ("Ca{2+} p27{Kip1} p53{-/-} CD4{+} IL-2{−/−}", "Ca2+ p27Kip1 p53-/- CD4+ IL-2−/−"),
        ("Ser{473} cm{2} min{-1} 5{th} 37{o}C [γ-{32}P]", "Ser473 cm2 min-1 5th 37oC [γ-32P]"),
        ("<bold>10</bold>{<italic>n</italic>}", "10^n"),
        (
            "<mml:math><mml:msup><mml:mn>10</mml:mn><mml:mn>6</mml:mn></mml:msup><mml:mo>+</mml:mo>"
            "<mml:mfrac><mml:mn>1</mml:mn><mml:mn>2</mml:mn></mml:mfrac></mml:math>",
            "10^6+1/2",
        ),
    ],
)
def test_superscripts_change_no_number_or_name(read_content, markup, expected):
    markup = markup.replace("{", "<sup>").replace("}", "</sup>")
    for content in (
        build_article_xml(f"<p>{markup}</p>"),
        build_pubmed_xml(build_citation_xml(1, markup)),
    ):
        assert read_content(content, "a.xml")[0].passages[-1].text == expected


def test_corpus_reads_envelopes_and_counts_what_it_skips(tmp_path, caplog):
    papers = tmp_path / "papers"
    oai_records = (
        '<record><header status="deleted"/></record><record><header/>'
        f"<metadata>{build_article_xml(pmc=1)}</metadata></record>"
    )
    write_file(papers / "oai.xml", f"<OAI-PMH><ListRecords>{oai_records}</ListRecords></OAI-PMH>")
    write_file(
        papers / "efetch.xml",
        f'<pmc-articleset><error id="9">Gone</error>{build_article_xml(pmc=2)}</pmc-articleset>',
    )
    with zipfile.ZipFile(papers / "preprint.meca", "w") as archive:
        archive.writestr("manifest.xml", "<manifest/>")
        archive.writestr("transfer.xml", "<transfer/>")
        archive.writestr("content/1.xml", build_article_xml(pmc=3))
        archive.writestr("content/1.pdf", "%PDF-")
        archive.writestr("content/supplements/model.xml", "<sbml/>")
    write_file(papers / "embase.ris", TAGGED_EXPORTS["embase.ris"])
    write_file(papers / "ebsco.ris", build_ris(f"L3  - {DOI}"))
    workbook = build_workbook(
        [["id", "rank", "curator", "title", "abstract"], [5, 1, "", "T", "A"]]
    )
    write_file(papers / "queue.xlsx", workbook)
    write_file(papers / "notes.docx", "x")

    corpus = litmine.build_corpus(papers, tmp_path / "corpus")
    paper_ids = {paper["pmcid"] or paper["id"] for paper in corpus.documents()}
    assert paper_ids == {"PMC1", "PMC2", "PMC3", str(PMID)}
    counts = litmine.Artifact.open(tmp_path / "corpus").manifest.counts
    assert {name: count for name, count in counts.items() if name.startswith("skipped")} == {
        "skipped_files.not_literature": 1,
        "skipped_files.other_extension": 1,
        "skipped_records.deleted": 1,
        "skipped_records.error": 1,
    }
    assert "queue.xlsx: this is a curation workbook" in caplog.text


MUTATED_SAMPLES = {
    **TAGGED_EXPORTS,
    "table.csv": build_csv([TABLE_EXPORTS["refworks"][0], [*TABLE_VALUES, PMID, 1]]),
    "result.xml": EUROPE_PMC_XML,
    "tei.xml": TEI_XML,
}


@settings(max_examples=300)
@given(st.sampled_from(list(MUTATED_SAMPLES)), st.data())
def test_export_readers_parse_mutated_file_or_raise_input_error(read_content, name, data):
    content = MUTATED_SAMPLES[name].encode()
    offset, length = data.draw(st.integers(0, len(content))), data.draw(st.integers(0, 12))
    replacement = data.draw(
        st.binary(max_size=3) | st.sampled_from([b"<sup>", b'"', b"&#xD800;", b"\n", b"9" * 30])
    )
    with suppress(InputError):
        for document in read_content(
            content[:offset] + replacement + content[offset + length :], name
        ):
            assert all(passage.text.encode() for passage in document.passages)
