"""Fuzz tests: each label and table reader parses a mutated file or raises LitmineError."""

import io
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from litmine import ParserModel
from litmine.classifiers.datasets import open_labelled_dataset
from litmine.classifiers.method.groups import read_method_groups
from litmine.classifiers.ppi.data import read_ppi_examples
from litmine.classifiers.ppi.preprocessing import build_candidate_pairs
from litmine.classifiers.settings import MethodSettings, TriageSettings
from litmine.corpus.lookup import pmcids_of
from litmine.corpus.mesh import find_subtree_descriptors
from litmine.curation.corrections import PairParser
from litmine.curation.table_events import read_table_events
from litmine.embeddings.formats import load_vectors
from litmine.embeddings.similarity import read_word_pairs
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.training_data import read_annotated_sentences
from litmine.errors import LitmineError
from litmine.sources.gold import iter_gold_files
from litmine.sources.identifiers import extract_paper_ids
from litmine.sources.table_reader import read_sheets
from litmine.sources.table_writer import Sheet, build_sheet_columns, write_workbook
from litmine.store.location import Location
from litmine.syntax.bags import DEFAULT_BAGS_PATH, read_label_rules
from litmine.syntax.conllu import read_conllu
from litmine.verbs.classes import VerbClass, read_candidates, read_classes
from litmine.verbs.review import read_review
from litmine_jobs.pipeline import read_pipeline
from tests.support import HGNC_TSV, PROJECT_ROOT, build_conllu_text, build_mitab_row, write_file

PPI = (
    '<corpus><document origId="1"><sentence id="s" text="Mdm2 binds p53-A."><entity id="a" charOffset="0-3"/>'
    '<entity id="b" charOffset="11-13,15-15" text="p53 A"/><pair e1="a" e2="b" interaction="True"/></sentence></document></corpus>'
)
PSI_MI = (
    '<entrySet><entry><experimentList><experimentDescription id="1"><bibref><xref><primaryRef db="pubmed" id="7"/></xref></bibref>'
    '<interactionDetectionMethod><xref><primaryRef id="MI:0018"/></xref></interactionDetectionMethod></experimentDescription>'
    "</experimentList><interactionList><interaction><experimentList><experimentRef>1</experimentRef></experimentList>"
    '<attributeList><attribute name="figure legend">1A</attribute></attributeList></interaction></interactionList></entry></entrySet>'
)
MESH = (
    "<DescriptorRecordSet><DescriptorRecord><DescriptorUI>D000001</DescriptorUI><DescriptorName><String>A</String></DescriptorName>"
    "<TreeNumberList><TreeNumber>D12.1</TreeNumber></TreeNumberList></DescriptorRecord></DescriptorRecordSet>"
)
OBO = "[Term]\nid: MI:0001\nname: a\n\n[Term]\nid: MI:0004\nname: b\nis_a: MI:0001 ! a\n"
REVIEW = (
    "verb,proposed class,decision,to class,new name\nbind,1,reassign,2,\ncut,2,new subclass,,x\n"
)


def build_decisions_workbook():
    sheet = Sheet(
        "Papers", build_sheet_columns({"pmid": 9, "decision": 9}), [[1, "yes"], ["2", "no"]]
    )
    write_workbook([sheet], sink := io.BytesIO())
    return sink.getvalue()


@cache
def load_starter_parser():
    return ParserModel.open("starter:parser")


def read_ppi_candidates(path):
    return build_candidate_pairs(read_ppi_examples([path]).rows, load_starter_parser())


def read_interaction_file(path):
    files = (
        file
        for file in iter_gold_files(Location.from_path(path))
        if file.format in ("mitab", "psi-mi")
    )
    return [record for file in files for record in file.read_interactions()]


def read_decision_file(path):
    return read_table_events(Location.from_path(path), PairParser(), "ann")


READERS = {
    "ppi.xml": (PPI, read_ppi_candidates),
    "psi-mi.xml": (PSI_MI, read_interaction_file),
    "mitab.txt": (build_mitab_row(1, "0018", "0113", "1A") * 2, read_interaction_file),
    "triage.csv": (
        'pmid,decision,title,abstract\n1,yes,T,"A, b"\nPMC2,no,T,B\n',
        lambda path: open_labelled_dataset([path], TriageSettings()).read_examples(),
    ),
    "methods.tsv": (
        "id\tlabel\ttext\n1\tMI:0018|blot\tA text\n",
        lambda path: open_labelled_dataset([path], MethodSettings()).read_examples(),
    ),
    "decisions.csv": ("id;decision;full text\n1;yes;no\n10.1000/a;n;\n", read_decision_file),
    "decisions.xlsx": (build_decisions_workbook(), read_decision_file),
    "ids.txt": ("1\nPMC2\n10.1000/a\n", lambda path: extract_paper_ids(read_sheets(path)[0], path)),
    "pmcids.txt": ("PMC1\nPMC2.1\n", pmcids_of),
    "pairs.tsv": ("a\tb\t1.5\nb\tc\t2\na\tc\t1e1\nc\td\t3\n", read_word_pairs),
    "classes.tsv": ("class\tname\tverbs\n1\tA\tbind, cut\n2\tB\tsee\n", read_classes),
    "candidates.txt": ("verb\nbind\ncut\n", read_candidates),
    "review.csv": (
        REVIEW,
        lambda path: read_review(path, {class_id: VerbClass(class_id) for class_id in "12"}),
    ),
    "trees.conllu": (build_conllu_text("a/NN/2/nsubj b/VBZ/0/root", "c/NN/0/root"), read_conllu),
    "names.iob": (
        "p53\tB-GENE\ngene\tI-GENE\n.\tO\n",
        lambda path: read_annotated_sentences([Location.from_path(path)]),
    ),
    "hgnc.tsv": (HGNC_TSV, lambda path: GeneDictionary([Location.from_path(path)], None)),
    "terms.obo": (OBO, read_method_groups),
    "groups.tsv": ("code\tgroup\twestern_blot\nMI:0113\tblot\tyes\n", read_method_groups),
    "mtrees.bin": (
        "Proteins;D12\nActins;D12.776\n",
        lambda path: find_subtree_descriptors(["D12"], path),
    ),
    "desc.xml": (MESH, lambda path: find_subtree_descriptors(["D12"], path)),
    "bags.tsv": (Location.from_path(DEFAULT_BAGS_PATH).read(), read_label_rules),
    "vectors.txt": ("2 2\na 0.5 1\nb 1 -2\n", load_vectors),
    "run.toml": (
        (PROJECT_ROOT / "conf" / "cluster.toml").read_bytes(),
        lambda path: read_pipeline(str(path)),
    ),
}
REPLACEMENTS = [
    *(bytes([byte]) for byte in b'\x00\t\n\r "#&,-./019:;<=>[]|\xff'),
    *(text.encode() for text in ("", "é", "²", "٣", "\ufeff", "\u2028", "9" * 30, "9" * 5000)),
]


@pytest.mark.parametrize("name", READERS)
@given(
    edits=st.lists(
        st.tuples(st.integers(0, 999), st.integers(0, 30), st.sampled_from(REPLACEMENTS)),
        max_size=3,
    )
)
def test_readers_parse_mutated_file_or_raise_litmine_error(tmp_path, name, edits):
    sample, read_file = READERS[name]
    content = sample.encode() if isinstance(sample, str) else sample
    for position_seed, length_seed, replacement in edits:
        offset = position_seed * 7919 % 1000 * len(content) // 1000
        content = content[:offset] + replacement + content[offset + length_seed**2 // 30 :]
    with suppress(*([LitmineError] if edits else [])):
        read_file(write_file(tmp_path / name, content))
