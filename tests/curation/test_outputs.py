"""Each export, in a reader that is not ours."""

import json

import pandas as pd
from bioc import biocxml, validate

import litmine
from litmine.sources.psi_mi import read_mitab


def export_queue(queue, tmp_path, name):
    litmine.export(queue.artifact, name, tmp_path / name)
    return tmp_path / name


def test_jsonl_and_parquet_match_queue(queue, tmp_path):
    assert [
        json.loads(line) for line in export_queue(queue, tmp_path, "jsonl").read_text().splitlines()
    ] == list(queue)
    assert pd.read_parquet(export_queue(queue, tmp_path, "parquet"))["id"].tolist() == [
        p["id"] for p in queue
    ]


def test_bioc_offsets_count_bytes(queue, tmp_path):
    with export_queue(queue, tmp_path, "bioc").open() as source:
        collection = biocxml.load(source)
    documents = {document.id: document for document in collection.documents}
    collection.documents.remove(documents["2"])
    validate(collection)  # it counts characters, so it suits only plain text
    (passage,) = (item for item in documents["2"].passages if item.annotations)
    for annotation in passage.annotations:
        span = annotation.total_span
        assert (
            passage.text.encode()[span.offset - passage.offset :][: span.length].decode()
            == annotation.text
        )
    assert [node.refid for node in documents["2"].relations[0].nodes] == [
        a.id for a in passage.annotations
    ]


def test_mitab_labels_predictions_as_text_mining(queue, tmp_path):
    table = pd.read_csv(path := export_queue(queue, tmp_path, "mitab"), sep="\t", quoting=3)
    assert table.shape == (sum(len(paper["pairs"]) for paper in queue), 42)
    records = read_mitab(path.read_text().splitlines())
    assert {record.methods for record in records} == {("MI:0110",)}
    (row,) = table[table.iloc[:, 1] == "uniprotkb:P04637"].itertuples(index=False)
    assert (row[8], row[9]) == ('pubmed:1|doi:"10.1000/a(b)"', "taxid:9606")
    assert 'figure legend:Fig. 1A|comment:"predicted method' in row[27]
