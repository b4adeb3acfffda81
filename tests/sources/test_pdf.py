import io
from collections import Counter
from contextlib import suppress

import pytest
import typst
from hypothesis import given, settings
from hypothesis import strategies as st

import litmine
from litmine.errors import InputError
from litmine.sources.document import Passage
from litmine.sources.line_joining import LineJoiner
from litmine.sources.pdf.characters import find_symbol_fonts
from litmine.sources.pdf.reader import read_pdf
from tests.benchmarks.pdf import typeset_article
from tests.support import build_article_xml, write_file


def build_paragraph(number):
    return (
        f"In experiment {number}, coimmunoprecipitation demonstrated that endogenous NF-κB "
        f"associates with the phosphorylated actin-binding protein RAB{number}A [{number},20]. "
        "Characterization of the immunofluorescence micrographs subsequently confirmed the "
        "colocalization, notwithstanding considerable heterogeneity between transfections."
    )


PASSAGES = [
    Passage("title", (), "A phosphorylated partner of an endosomal adaptor protein"),
    Passage("abstract", (), "Pull-down assays showed that RAB7A binds RILP in every cell line."),
    Passage("heading", ("Results",), "Results"),
    *(Passage("paragraph", ("Results",), build_paragraph(number)) for number in range(1, 9)),
    Passage(
        "caption", ("Results",), "RILP binds VPS41. (A) Lysates were blotted.", label="Figure 1"
    ),
    Passage("heading", ("Results", "RILP recruits VPS41"), "RILP recruits VPS41"),
    *(
        Passage("paragraph", ("Results", "RILP recruits VPS41"), build_paragraph(number))
        for number in range(9, 20)
    ),
]


def build_pdf(*page_streams, form_stream=""):
    """Return a PDF with one page per content stream. `/F1` is Helvetica and `/X1` is a form."""

    def build_stream(content, entries=""):
        return f"<<{entries}/Length {len(content)}>>\nstream\n{content}\nendstream"

    page_ids = range(5, 5 + 2 * len(page_streams), 2)
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{' '.join(f'{i} 0 R' for i in page_ids)}]/Count {len(page_ids)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        build_stream(form_stream, "/Subtype/Form/BBox[0 0 612 792]"),
    ]
    for page_id, stream in zip(page_ids, page_streams, strict=True):
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {page_id + 1} 0 R"
            "/Resources<</Font<</F1 3 0 R>>/XObject<</X1 4 0 R>>>>>>",
            build_stream(stream),
        ]
    output, offsets = io.StringIO(), []
    output.write("%PDF-1.4\n")
    for object_id, body in enumerate(objects, 1):
        offsets.append(f"{output.tell():010} 00000 n \n")
        output.write(f"{object_id} 0 obj\n{body}\nendobj\n")
    return (
        f"{output.getvalue()}xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{''.join(offsets)}"
        f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{output.tell()}\n%%EOF\n"
    ).encode()


def draw_text(x, y, text, size=10):
    return f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET\n"


def read_texts(content):
    return [passage.text for passage in read_pdf(content, "a.pdf").passages]


@pytest.mark.parametrize(("paper", "column_count"), [("a5", 2), ("a5", 1), ("a4", 3)])
def test_read_pdf_recovers_typeset_passages(paper, column_count):
    document = read_pdf(typeset_article(PASSAGES, "10.5555/Made.001", paper, column_count), "a.pdf")
    captions, expected_captions = (
        [(passage.label, passage.text) for passage in passages if passage.kind == "caption"]
        for passages in (document.passages, PASSAGES)
    )
    assert captions == expected_captions
    assert [passage for passage in document.passages if passage.kind != "caption"] == [
        passage for passage in PASSAGES if passage.kind != "caption"
    ]
    assert document.doi == "10.5555/made.001"


def test_read_pdf_orders_columns_that_are_drawn_row_by_row():
    left = ["Pull-down assays in human cells showed", "that the small GTPase RAB7A strongly inter-"]
    left += [
        "acts with RILP under all of the conditions",
        "that we tested, and that the tether protein",
    ]
    right = ["VPS41 binds the same adaptor protein", "through its amino terminus, as does the"]
    right += ["motor protein dynein in a separate set", "of experiments."]
    stream = "".join(
        draw_text(72, 700 - 12 * row, left[row]) + draw_text(290, 700 - 12 * row, right[row])
        for row in range(4)
    )
    assert read_texts(build_pdf(stream)) == [" ".join(left + right).replace("- ", "")]


def test_read_pdf_drops_line_numbers_and_margin_stamps_of_a_manuscript():
    source = f"""#set par(leading: 1.6em, spacing: 3em)
#set par.line(numbering: "1")
#set page(background: place(left + horizon, rotate(-90deg)[Downloaded by a library]))
{build_paragraph(1)}

About 10#super(typographic: false)[6] cells took up Ca#super(typographic: false)[2+] ions."""
    assert read_texts(typst.compile(source.encode(), ignore_system_fonts=True)) == [
        build_paragraph(1),
        "About 10^6 cells took up Ca2+ ions.",
    ]


def test_read_pdf_separates_summary_box_and_finds_doi_of_figure():
    introduction = ["The small GTPase RAB7A is known to regulate", "the late endosomes of cells."]
    stream = (
        draw_text(72, 740, "A partner of RILP", 18)
        + draw_text(72, 700, "Introduction", 12)
        + draw_text(72, 680, introduction[0] + " the transport and the fusion of all")
        + draw_text(72, 600, "Author Summary", 12)
        + draw_text(72, 580, "We found that RAB7A binds the protein RILP.", 9)
        + draw_text(72, 100, "doi:10.5555/journal.0000001.g001", 7)
    )
    document = read_pdf(build_pdf(stream, draw_text(72, 700, introduction[1])), "a.pdf")
    assert document.doi == "10.5555/journal.0000001"
    assert [(passage.kind, passage.section) for passage in document.passages[-2:]] == [
        ("paragraph", ("Introduction",)),
        ("abstract", ("Author Summary",)),
    ]
    assert document.passages[-2].text.endswith("fusion of all the late endosomes of cells.")


def test_read_pdf_keeps_embedded_text_only_if_it_is_the_content():
    sentences = ["The small GTPase RAB7A binds the adaptor protein RILP in human cells."] * 3
    own_stream = "".join(draw_text(72, 700 - 12 * row, text) for row, text in enumerate(sentences))
    form_stream = draw_text(72, 694, "This sentence is hidden in a cropped figure.")
    assert read_texts(build_pdf("", own_stream + "/X1 Do", form_stream=form_stream)) == [
        " ".join(sentences)
    ]
    assert read_texts(build_pdf("/X1 Do", form_stream=own_stream)) == [" ".join(sentences)]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["phospho-", "rylation"], "phosphorylation"),
        (["Apaf-", "1 and IL-", "2"], "Apaf-1 and IL-2"),
        (["actin-", "binding"], "actin-binding"),
        (["N-", "and C-terminal"], "N- and C-terminal"),
        (["a pull-down, a pull-", "down"], "a pull-down, a pull-down"),
        (["unbound, un-", "bound"], "unbound, unbound"),
        (["Smad1/", "5", "binds"], "Smad1/5 binds"),
    ],
)
def test_line_joiner_keeps_only_spelled_hyphens(lines, expected):
    assert LineJoiner(lines).join_lines(lines) == expected


def test_find_symbol_fonts_excludes_text_ligature_and_panel_fonts():
    font_runs = [("AdvP1", "TNF-binding"), ("AdvP2", "a"), ("AdvOT1+fb", "fi"), ("AdvP3", "c")]
    assert find_symbol_fonts([*font_runs, ("Symbol", "b"), ("Times-Italic", "n")]) == {
        "AdvP2",
        "Symbol",
    }


def test_corpus_prefers_jats_and_reports_pdf_without_text(tmp_path, caplog):
    pdf = build_pdf(draw_text(72, 700, "This is the text of the PDF edition."))
    write_file(tmp_path / "papers" / "PMC7" / "a.nxml", build_article_xml("<p>JATS.</p>", pmc=7))
    for name in ("PMC7/b.pdf", "PMID8.pdf"):
        write_file(tmp_path / "papers" / name, pdf)
    scan = write_file(tmp_path / "papers" / "scan.pdf", build_pdf("0 0 9 9 re f"))
    corpus = litmine.build_corpus(tmp_path / "papers", tmp_path / "corpus")
    assert Counter(paper["passages"][-1]["text"] for paper in corpus.documents()) == {
        "JATS.": 1,
        "This is the text of the PDF edition.": 1,
    }
    counts = litmine.Artifact.open(tmp_path / "corpus").manifest.counts
    assert counts["skipped_files.pdf_without_text"] == 1
    assert "scan.pdf: this PDF has no text" in caplog.text
    with pytest.raises(InputError, match=r"scan\.pdf: this PDF has no text.*OCR"):
        litmine.build_corpus(scan, tmp_path / "other")


@settings(max_examples=150)
@given(st.data())
def test_read_pdf_parses_mutated_file_or_raises_input_error(data):
    content = build_pdf(draw_text(72, 700, "RAB7A binds RILP in all of the cells.") * 2)
    offset = data.draw(st.integers(0, len(content)))
    replacement = data.draw(st.sampled_from([b"", b" 0 ", b"-", b"9" * 40, b"(", b"\\377", b"."]))
    with suppress(InputError):
        mutated = content[:offset] + replacement + content[offset + data.draw(st.integers(0, 4)) :]
        assert all(text.encode() for text in read_texts(mutated))
