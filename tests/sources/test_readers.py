import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from collections import Counter
from contextlib import suppress
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from litmine.errors import InputError
from litmine.sources import chunking, format_detection, streams
from litmine.sources.document import MeshHeading
from litmine.sources.input_discovery import find_inputs
from litmine.sources.licenses import parse_license_code
from tests.support import (
    build_article_xml,
    build_citation_xml,
    build_deletion_xml,
    build_pubmed_xml,
    write_file,
)


def read_path_documents(path):
    return [
        document
        for source in find_inputs([path]).sources
        for chunk in format_detection.iter_record_chunks(source, Counter())
        for document in format_detection.read_chunk_documents(source, chunk)
    ]


@pytest.fixture
def read_content(tmp_path):
    return lambda content, name="file.xml": read_path_documents(
        write_file(tmp_path / name, content)
    )


def get_passage_texts(document, kind=None):
    return [passage.text for passage in document.passages if kind in (None, passage.kind)]


def get_mention_texts(document):
    return [
        passage.text[mention.start : mention.end]
        for passage in document.passages
        for mention in passage.mentions
    ]


def build_tar(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


NBIB = """PMID- 11
DP  - 1999 Dec-2000 Jan
TI  - A long
      title.
LID - 10.1000/ABC [doi]
AB  - Text.
PT  - Retracted Publication
MH  - Actins/*metabolism/genetics
PMC - PMC5

PMID- 12
TI  - Second.
"""
RIS = """TY  - JOUR
TI  - First.
AB  - Some
text.
PY  - 2021/03/01
AN  - 13
DB  - PubMed
ER  - \n
TY  - JOUR
T1  - Second.
AN  - 2004567
DB  - Embase
DO  - https://doi.org/10.1000/X
ER  - \n"""
PUBTATOR = (
    "7|t|β-actin binds\n7|a|Ünï p53 too.\n7\t0\t7\tβ-actin\tGene\t60\n7\t18\t21\tp53\tGene\t-\n\n"
)
BIOC = """<collection><source>x</source><document><id>7</id><passage><infon key="type">title</infon>
<offset>10</offset><text>αβ p53</text><annotation><infon key="type">Gene</infon>
<location offset="{}" length="3"/><text>p53</text></annotation></passage></document></collection>"""
SAMPLES = {
    "a.nbib": NBIB,
    "a.ris": RIS,
    "a.pubtator": PUBTATOR,
    "bioc.xml": BIOC.format(15),
    "bioc.json": json.dumps(
        {"documents": [{"id": "7", "passages": [{"text": "Hi.", "offset": 0}]}]}
    ),
    "a.tsv": "PMC1\tTitle\tText.\ndoi:10.1000/x\t\tMore.\n",
    "pubmed.xml": build_pubmed_xml(
        build_citation_xml(1, "D<sub>3</sub>", mesh=[("D1", "A")]),
        build_citation_xml(2),
        build_deletion_xml(3),
    ),
    "jats.xml": build_article_xml(
        '<sec><title>T</title><p>p53<xref ref-type="bibr">1</xref></p></sec>', pmc=4
    ),
}


class TestPubMed:
    def test_reader_strips_inline_markup_without_adding_spaces(self, read_content):
        text = "D<sub>3</sub> <i>in</i> <b>vi<odd>v</odd>o</b> &amp; <mml:math>\n<mml:mi>x</mml:mi>\n<mml:mn>2</mml:mn></mml:math>&#x3b1;&beta; end"
        assert get_passage_texts(
            read_content(build_pubmed_xml(build_citation_xml(1, text)))[0], "abstract"
        ) == ["D3 in vivo & x2αβ end"]

    def test_reader_parses_medline_dates_and_book_records(self, read_content):
        dated_record = build_citation_xml(1).replace(
            "<Year>2020</Year>", "<MedlineDate>Winter 1998-1999</MedlineDate>"
        )
        book = (
            "<PubmedBookArticle><BookDocument><PMID>2</PMID><Book><BookTitle>Genes</BookTitle><PubDate>"
            '<Year>1993</Year></PubDate></Book><Abstract><AbstractText Label="AIM">A.</AbstractText>'
            "</Abstract></BookDocument></PubmedBookArticle>"
        )
        first, second = read_content(build_pubmed_xml(dated_record, book))
        assert (first.year, second.year, get_passage_texts(second)) == (1998, 1993, ["Genes", "A."])
        assert second.passages[1].section == ("AIM",)

    def test_reader_parses_mesh_qualifiers_and_concepts(self, read_content):
        record = build_citation_xml(1, mesh=[("D1", "Actins")]).replace(
            "</DescriptorName>",
            '</DescriptorName><QualifierName MajorTopicYN="Y">genetics</QualifierName>',
        )
        concept = '<SupplMeshList><SupplMeshName UI="C9">Rare</SupplMeshName></SupplMeshList>'
        (document,) = read_content(
            build_pubmed_xml(record.replace("</Article>", f"</Article>{concept}"))
        )
        assert document.mesh == [MeshHeading("D1", "Actins", True, ("genetics",))]
        assert document.concepts == [MeshHeading("C9", "Rare")]

    def test_reader_ignores_ids_of_cited_references(self, read_content):
        reference_list = '<ReferenceList><Reference><ArticleIdList><ArticleId IdType="pmc">PMC9</ArticleId></ArticleIdList></Reference></ReferenceList>'
        (document,) = read_content(
            build_pubmed_xml(
                build_citation_xml(1).replace("</PubmedData>", f"{reference_list}</PubmedData>")
            )
        )
        assert document.pmcid is None

    def test_reader_decodes_declared_encoding(self, read_content):
        content = build_pubmed_xml(build_citation_xml(1, "café")).replace(
            '"1.0"', '"1.0" encoding="ISO-8859-1"'
        )
        assert get_passage_texts(read_content(content.encode("latin-1"))[0], "abstract") == ["café"]

    @given(st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn", "Z"]), min_size=1))
    def test_reader_round_trips_unicode_text(self, read_content, text):
        assert get_passage_texts(
            read_content(build_pubmed_xml(build_citation_xml(1, f"<i>{escape(text)}</i>.")))[0],
            "abstract",
        ) == [f"{text}."]


class TestJats:
    def test_reader_records_section_path_of_nested_paragraphs(self, read_content):
        body = (
            "<sec><title>Results</title><sec><title>Binding</title><p>One.</p><list><list-item><p>Two."
            "</p></list-item></list><boxed-text><caption><title>Box</title></caption><p>Three.</p>"
            "</boxed-text></sec></sec>"
        )
        back = "<back><app-group><app><title>Appendix</title><p>Four.</p></app></app-group><ref-list><ref/><ref/></ref-list></back>"
        (document,) = read_content(build_article_xml(body, after=back))
        assert [
            (passage.section, passage.text)
            for passage in document.passages
            if passage.kind == "paragraph"
        ] == [
            (("Results", "Binding"), "One."),
            (("Results", "Binding"), "Two."),
            (("Results", "Binding", "Box"), "Three."),
            (("Appendix",), "Four."),
        ]
        assert get_passage_texts(document, "heading") == ["Results", "Binding", "Box", "Appendix"]
        assert document.left_out == {"reference": 2}

    def test_reader_separates_figures_and_tables_from_paragraph_text(self, read_content):
        body = (
            "<p>Before<fig><label>Figure 1</label><caption><p>Blot.</p></caption></fig>after"
            "<table-wrap><table><tbody><tr><td>a</td><td>b<sub>1</sub></td></tr></tbody></table></table-wrap>.</p>"
        )
        floats = "<floats-group><fig/><fig><caption><p>Stain.</p></caption></fig></floats-group>"
        (document,) = read_content(build_article_xml(body, after=floats))
        assert [
            (passage.kind, passage.text, passage.label) for passage in document.passages[2:]
        ] == [
            ("paragraph", "Before after .", None),
            ("caption", "Blot.", "Figure 1"),
            ("table", "a\tb1", None),
            ("caption", "Stain.", None),
        ]

    def test_reader_emits_one_rendering_per_formula(self, read_content):
        tex = r"<tex-math>\documentclass{minimal}\begin{document}$x$\end{document}</tex-math>"
        alternatives = f"<alternatives>{tex}<mml:math><mml:mi>x</mml:mi></mml:math></alternatives>"
        body = f"<p>If <inline-formula>{alternatives}</inline-formula> or <inline-formula>{tex}</inline-formula>:<disp-formula>{alternatives}</disp-formula></p>"
        assert get_passage_texts(read_content(build_article_xml(body))[0], "paragraph") == [
            "If x or [formula] : [formula]"
        ]

    @pytest.mark.parametrize(
        ("markup", "expected"),
        [
            ("p53<sup>{12}</sup> and Ca<sup>2+</sup>", "p53 [12] and Ca2+"),
            ("p53<sup>{12},{13}</sup>.", "p53 [12,13]."),
            ("p53{<sup>12</sup>}<sup>,</sup>{<sup>13</sup>}.", "p53 [12,13]."),
            ("p53{12} binds", "p53 [12] binds"),
            ("p53 [{12}] ({Smith, 2001})", "p53 [12] (Smith, 2001)"),
        ],
    )
    def test_reader_separates_citation_markers_from_words(self, read_content, markup, expected):
        body = markup.replace("{", '<xref ref-type="bibr">').replace("}", "</xref>")
        assert get_passage_texts(
            read_content(build_article_xml(f"<p>{body}</p>"))[0], "paragraph"
        ) == [expected]

    @pytest.mark.parametrize(
        ("statement", "expected_code"),
        [
            ("http://creativecommons.org/licenses/by-nc-nd/4.0/", "CC BY-NC-ND"),
            (
                "Creative Commons Attribution License. The Public Domain Dedication waiver applies to data",
                "CC BY",
            ),
            ("Creative Commons Attribution-Noncommercial-Share Alike 3.0", "CC BY-NC-SA"),
            ("https://creativecommons.org/publicdomain/zero/1.0/", "CC0"),
            ("All rights reserved", "other"),
        ],
    )
    def test_parse_license_code_normalizes_statements(self, statement, expected_code):
        assert parse_license_code(statement) == expected_code


def test_read_medline_parses_ids_text_and_mesh(read_content):
    first, second = read_content(NBIB, "export.txt")
    assert (first.pmid, first.pmcid, first.doi, first.year) == (11, "PMC5", "10.1000/abc", 1999)
    assert (get_passage_texts(first), first.retracted, second.pmid) == (
        ["A long title.", "Text."],
        True,
        12,
    )
    assert first.mesh == [MeshHeading(None, "Actins", True, ("metabolism", "genetics"))]


def test_read_ris_ignores_non_pubmed_accession_numbers(read_content):
    first, second = read_content(RIS, "export.ris")
    assert (first.pmid, first.year, get_passage_texts(first)) == (
        13,
        2021,
        ["First.", "Some text."],
    )
    assert (second.pmid, second.doi) == (None, "10.1000/x")


def test_readers_align_mention_offsets_with_passage_text(read_content):
    assert get_mention_texts(read_content(PUBTATOR, "a.txt")[0]) == ["β-actin", "p53"]
    with_byte_offsets, with_character_offsets, misaligned = (
        read_content(BIOC.format(offset))[0] for offset in (15, 13, 11)
    )
    assert (
        get_mention_texts(with_byte_offsets) == get_mention_texts(with_character_offsets) == ["p53"]
    )
    assert (get_mention_texts(misaligned), misaligned.left_out) == ([], {"misplaced_annotation": 1})


def test_bioc_json_reader_matches_xml_reader(read_content):
    annotation = {
        "infons": {"type": "Gene"},
        "text": "p53",
        "locations": [{"offset": 15, "length": 3}],
    }
    passage = {
        "infons": {"type": "title"},
        "offset": 10,
        "text": "αβ p53",
        "annotations": [annotation],
    }
    document = {"id": "7", "passages": [passage]}
    for payload in (
        {"documents": [document]},
        [{"documents": [document]}],
        {"PubTator3": [document]},
    ):
        assert read_content(json.dumps(payload), "a.json") == read_content(BIOC.format(15))


def test_plain_text_readers_parse_tables_and_lines(read_content):
    table = read_content(
        'id\ttitle\ttext\nPMC1\tT\t"Say ""hi""."\n\n12\t\tX.\nmine\tT\tY.\n', "a.tsv"
    )
    assert [(document.pmcid, document.pmid, document.name) for document in table] == [
        ("PMC1", None, None),
        (None, 12, None),
        (None, None, "mine"),
    ]
    assert get_passage_texts(table[0]) == ["T", 'Say "hi".']
    spreadsheet_export = (
        'Export of 2 May;;\n\nID;Title;Text\nPMC1;T;"Say ""hi""."\n12;;X.\nmine;T;Y.\n'
    )
    assert (
        read_content(spreadsheet_export, "a.csv")
        == read_content(spreadsheet_export.replace(";", "\t"), "saved.txt")
        == table
    )
    assert read_content("text\tnote\tPMID\ttitle\nX.\tseen\t12\t\n", "a.tsv") == table[1:2]
    lines = read_content("<i>E. coli</i> grows.\nSame.\nSame.\n", "a.txt")
    assert len({document.name for document in lines}) == 3


@pytest.mark.parametrize("name", SAMPLES)
def test_readers_are_invariant_to_newlines_compression_and_chunk_size(
    read_content, monkeypatch, name
):
    content = SAMPLES[name].encode()
    expected = read_content(content, name)
    assert read_content(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"), name.upper()) == expected
    assert (
        read_content(lzma.compress(content), f"{name}.xz")
        == read_content(bz2.compress(content), f"{name}.bz2")
        == expected
    )
    with zipfile.ZipFile(zip_buffer := io.BytesIO(), "w") as archive:
        archive.writestr(f"directory/{name}.gz", gzip.compress(content))
        archive.writestr("__MACOSX/._junk.xml", "junk")
    assert (
        read_content(zip_buffer.getvalue(), "a.zip")
        == read_content(build_tar({name: content, "x.png": b"%"}), "a.tar.gz")
        == expected
    )
    for chunk_size in (60, 97, 200):
        monkeypatch.setattr(format_detection, "RECORD_CHUNK_BYTES", chunk_size)
        monkeypatch.setattr(chunking, "RECORD_CHUNK_BYTES", chunk_size // 7)
        assert read_content(content, name) == expected


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.xml", b"", "empty"),
        ("blank.txt", b"\n \n", "empty"),
        (
            "short.xml",
            build_pubmed_xml(build_citation_xml(1), build_citation_xml(2))[:-30],
            "cut short",
        ),
        ("short-jats.xml", build_article_xml()[:-30], "cut.short"),
        (
            "short.xml.xz",
            lzma.compress(build_pubmed_xml(build_citation_xml(1)).encode())[:-20],
            "cut short",
        ),
        ("short.tar", build_tar({"a.txt": b"a", "b.txt": b"b"})[:1100], "cut short"),
        ("short.nbib", "PMID- 1\nTI  - A.\nSO  - J.\n\nPMID- 2\nTI  - B.\nAB  - Ha", "truncated"),
        ("short.ris", RIS[:-9], "truncated"),
        (
            "broken.xml",
            build_pubmed_xml(
                build_citation_xml(1), build_citation_xml(2, "<i>x</b>"), build_citation_xml(3)
            ),
            "line 4: mismatched",
        ),
        ("ampersand.xml", build_pubmed_xml(build_citation_xml(1, "R&D")), "line 3"),
        ("page.xml", "<html><body>503</body></html>", "<html>"),
        ("paper.pdf", "%PDF-1.4", "damaged or cut short"),
        ("paper.docx", "text", "not a format"),
        ("wide.txt", "text".encode("utf-16-le"), "UTF-8"),
        ("other.json", '{"a": 1}', "not BioC"),
        ("two.tsv", "a\tb\n", "line 1 has 2"),
        ("fake.zip", "text", "damaged"),
        (
            "laughs.xml",
            '<!DOCTYPE article [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]>'
            + build_article_xml("<p>&b;</p>"),
            "entity",
        ),
        (
            "external.xml",
            '<!DOCTYPE article [<!ENTITY a SYSTEM "secret.txt">]>'
            + build_article_xml("<p>&a;</p>"),
            "entity",
        ),
        ("deep.xml", build_article_xml("<sec>" * 50_000 + "</sec>" * 50_000), "nested deeper"),
        (
            "deep-inline.xml",
            build_pubmed_xml(build_citation_xml(1, "<i>" * 50_000 + "</i>" * 50_000)),
            "nested deeper",
        ),
        ("deep.json", '{"documents": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_read_errors_report_file_name_and_cause(read_content, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_content(content, name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("csv-set.csv", "PMID,Title,Authors,Citation,First Author\n1,T,A,C,F\n"),
        ("pmid-set.txt", "123\r\n456\r\n"),
        (
            "abstract-set.txt",
            "1. J. 2020;1:2.\n\nA title.\n\nText.\n\nPMID: 123 [Indexed for MEDLINE]\n",
        ),
        ("summary-set.txt", "1: Doe J. A title. J. 2020. PMID: 123; PMCID: PMC1.\n"),
    ],
)
def test_unsupported_pubmed_export_error_recommends_pubmed_format(read_content, name, content):
    with pytest.raises(InputError, match="with the format 'PubMed'"):
        read_content(content, name)


def test_readers_enforce_decompression_and_record_size_limits(read_content, monkeypatch):
    monkeypatch.setattr(streams, "MIN_DECOMPRESSION_LIMIT_BYTES", 1 << 20)
    with pytest.raises(InputError, match="bomb"):
        read_content(build_tar({"a.txt": b"a\n" * 5_000_000}), "a.tar.gz")
    monkeypatch.setattr(chunking, "MAX_RECORD_BYTES", 1 << 20)
    with pytest.raises(InputError, match="longer than the limit"):
        read_content(b"a" * 5_000_000, "a.txt")


@settings(max_examples=600)
@given(st.sampled_from(list(SAMPLES)), st.data())
def test_readers_parse_mutated_file_or_raise_input_error(read_content, name, data):
    content = SAMPLES[name].encode()
    offset, length = data.draw(st.integers(0, len(content))), data.draw(st.integers(0, 12))
    replacement = data.draw(
        st.binary(max_size=3)
        | st.sampled_from([b"<", b'"', b"&#0;", b"&#xD800;", b"\n", b"9" * 30, b"null"])
    )
    with suppress(InputError):
        for document in read_content(
            content[:offset] + replacement + content[offset + length :], name
        ):
            assert all(passage.text.encode() for passage in document.passages)


def test_readers_yield_expected_counts_on_real_data(data):
    records = [
        document for document in read_path_documents(data / "pubmed") if not document.deleted
    ]
    assert (len(records), len({document.pmid for document in records})) == (8555, 7845)
    articles = read_path_documents(data / "pmc")
    assert len(articles) == 968
    assert not any(
        "\\documentclass" in text for document in articles for text in get_passage_texts(document)
    )
    assert (
        sum(
            len(get_mention_texts(document))
            for document in read_path_documents(data / "proteins" / "BioRED_Test.PubTator.gz")
        )
        == 3535
    )
