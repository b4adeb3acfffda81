"""`litmine annotate`, and `evaluate` of linking."""

import json

import pytest
from bioc import biocxml

import litmine
from litmine.errors import InputError, LitmineError
from litmine.extraction import annotate as annotate_module
from litmine.extraction.annotate import annotate
from tests.support import build_citation_xml, build_pubmed_xml, run_litmine, write_file

TITLE = "Über  β-catenin\u00a0and 𝛼 cells"
ABSTRACT = " In HeLa\u2009cells,\tMDM2 binds directly to p53.  BRCA1 does not bind AKT. "
PUBTATOR = f"007|t|{TITLE}\n007|a|{ABSTRACT}\n"
BIOC = {
    "documents": [
        {
            "id": "007",
            "passages": [
                {"infons": {"type": "title"}, "offset": 5, "text": TITLE},
                {"infons": {"type": "abstract"}, "offset": 100, "text": f"A\r\n{ABSTRACT}"},
            ],
        }
    ]
}
INPUTS = {
    "a.pubtator": PUBTATOR,
    "a.json": json.dumps(BIOC),
    "a.txt": f"  {TITLE}. {ABSTRACT}\r\n".replace("\t", " "),
}


def annotate_content(tmp_path, name, content, output_format):
    annotate(write_file(tmp_path / name, content), output_format, tmp_path / "out")
    return (tmp_path / "out").read_bytes().decode()


def parse_pubtator(output):
    title, abstract, *lines = output.rstrip("\n").split("\n")
    text = f"{title.split('|', 2)[2]} {abstract.split('|', 2)[2]}"
    rows = [line.split("\t")[1:] for line in lines]
    mentions = [row for row in rows if row[0].isdecimal() and len(row) > 4]
    assert all(text[int(start) : int(end)] == name for start, end, name, *_ in mentions)
    return text, {row[2]: row[3:] for row in mentions}, [row for row in rows if row not in mentions]


def test_command_writes_pubtator_with_the_input_text(tmp_path):
    output = run_litmine("annotate", write_file(tmp_path / "a.pubtator", PUBTATOR)).stdout
    assert output.startswith(PUBTATOR)
    _, mentions, relations = parse_pubtator(output)
    assert mentions["p53"] == ["Gene", "7157", "9606"]
    assert mentions["AKT"] == ["FamilyName", "famplex:AKT", "9606"]
    assert mentions["HeLa"] == ["CellLine", "-"]
    assert [row[:3] for row in relations] == [
        ["Bind", "4193", "7157"],
        ["Negated_Bind", "famplex:AKT", "672"],
    ]


@pytest.mark.parametrize("name", INPUTS)
def test_offsets_slice_out_each_mention_in_every_format(tmp_path, name):
    text, mentions, _ = parse_pubtator(annotate_content(tmp_path, name, INPUTS[name], "pubtator"))
    assert mentions["β-catenin"][:2] == ["Gene", "1499"]
    assert name != "a.txt" or INPUTS[name].startswith(text.rstrip())

    (document,) = biocxml.loads(annotate_content(tmp_path, name, INPUTS[name], "bioc")).documents
    texts_by_id = {}
    for passage in document.passages:
        for annotation in passage.annotations:
            start, length = annotation.locations[0].offset, annotation.locations[0].length
            content = passage.text.encode()[start - passage.offset :][:length]
            texts_by_id[annotation.id] = content.decode()
            assert texts_by_id[annotation.id] == annotation.text
    assert [texts_by_id[node.refid] for node in document.relations[0].nodes] == ["MDM2", "p53"]
    assert name != "a.json" or [passage.offset for passage in document.passages] == [5, 100]

    record = json.loads(annotate_content(tmp_path, name, INPUTS[name], "jsonl"))
    assert [passage["text"] for passage in record["passages"]] == [
        p.text for p in document.passages
    ]
    assert list(texts_by_id.values()) == [
        passage["text"][mention["start"] : mention["end"]]
        for passage in record["passages"]
        for mention in passage["mentions"]
    ]


def test_input_annotations_are_kept(tmp_path):
    content = (
        "1|t|Mdm2 binds p53 and Fas in asthma\n1|a|Then p53 rises.\nA stray line\n"
        "1\t11\t14\tp53\tGene\t22059\n1\t19\t22\tFas\tGene\t355;14102\n1\t26\t32\tasthma\tDisease\tD001249\n"
    )
    output = annotate_content(tmp_path, "a.pubtator", content, "pubtator")
    assert output.count("p53\tGene\t22059\t10090") == 2
    _, mentions, _ = parse_pubtator(output)
    assert (mentions["Fas"][1], mentions["asthma"]) == ("355;14102", ["Disease", "D001249"])


def test_documents_stream_in_order_with_their_mesh_species(tmp_path, monkeypatch):
    monkeypatch.setattr(annotate_module, "_BATCH_CHARACTERS", 1)
    citations = [
        build_citation_xml(pmid, "Mdm2 binds p53.", mesh=[("D1", heading)])
        for pmid, heading in [(3, "Rats"), (1, "Mice"), (2, "Humans")]
    ]
    source = write_file(tmp_path / "in" / "a.xml", build_pubmed_xml(*citations))
    litmine.build_corpus([source], tmp_path / "corpus")
    for path in (source, tmp_path / "corpus"):
        assert annotate(path, out=tmp_path / "out.jsonl")["documents"] == 3
        records = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
        taxa = {record["id"]: record["passages"][-1]["mentions"][0]["taxon"] for record in records}
        assert taxa == {"3": 10116, "1": 10090, "2": 9606}


def test_failure_leaves_files_unchanged(tmp_path):
    source, out = write_file(tmp_path / "a.pubtator", PUBTATOR), write_file(tmp_path / "out", "old")
    with pytest.raises(LitmineError, match="is one of the inputs"):
        annotate(source, out=source)
    with pytest.raises(InputError, match=r"b\.xml"):
        annotate([source, write_file(tmp_path / "b.xml", "<collection><document>")], out=out)
    assert (source.read_text(), out.read_text()) == (PUBTATOR, "old")


def test_evaluate_scores_gene_ids_from_raw_text(tmp_path):
    content = (
        "1|t|MDM2 binds p53 and BRCA1\n1|a|\n"
        "1\t0\t4\tMDM2\tGene\t4193\n1\t11\t14\tp53\tGene\t22059(Tax:10090)\n"
    )
    metrics = litmine.evaluate("starter:genes", write_file(tmp_path / "a.pubtator", content))
    assert (metrics["precision"], metrics["recall"]) == pytest.approx((1 / 3, 1 / 2))
    assert (metrics["human_recall"], metrics["documents"]) == (1, 1)
    with pytest.raises(InputError, match="no annotation has the type Gene"):
        litmine.evaluate("starter:genes", write_file(tmp_path / "b.pubtator", PUBTATOR))
