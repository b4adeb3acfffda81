"""Sentence boundaries on CRAFT and GENIA against BlingFire, on sentences joined by spaces."""

import gzip
import lzma
from itertools import accumulate
from xml.etree import ElementTree

import blingfire

from litmine.text.segmentation import sentence_spans
from tests.benchmarks.harness import ResultRow
from tests.support import DATA_DIRECTORY

GROUP_SIZE = 8


def iter_sentence_groups(split_name):
    """Yield groups of sentences. Omit headings, whose end no punctuation marks."""
    for path in sorted((DATA_DIRECTORY / "craft" / split_name).glob("*.conllu.gz")):
        with gzip.open(path, "rt") as lines:
            sentences = [line[9:].strip() for line in lines if line.startswith("# text = ")]
        sentences = [sentence for sentence in sentences if sentence.endswith((".", "?", "!"))]
        for start in range(0, len(sentences), GROUP_SIZE):
            yield sentences[start : start + GROUP_SIZE]


def iter_genia_abstracts():
    """Yield the sentences of BioScope's odd GENIA abstracts. The even ones are for development."""
    with lzma.open(DATA_DIRECTORY / "relations" / "bioscope-abstracts.xml.xz") as source:
        abstracts = list(ElementTree.parse(source).iter("Document"))
    for abstract in abstracts[1::2]:
        sentences = ["".join(node.itertext()).strip() for node in abstract.iter("sentence")]
        yield [sentence for sentence in sentences if sentence.endswith((".", "?", "!"))]


def find_blingfire_spans(text):
    return blingfire.text_to_sentences_and_offsets(text)[1]


def evaluate_boundaries(find_spans, sentence_groups):
    """Return `(errors, f1)`. Each error is `("missed" or "false", surrounding text)`."""
    errors, correct_count = [], 0
    for group in filter(None, sentence_groups):
        text = " ".join(group)
        gold = set(accumulate(len(sentence) + 1 for sentence in group[:-1]))
        predicted = {start for start, _ in find_spans(text)[1:]}
        correct_count += len(gold & predicted)
        for offset in sorted(gold ^ predicted):
            context = f"{text[max(0, offset - 40) : offset]}|{text[offset : offset + 40]}"
            errors.append(("missed" if offset in gold else "false", context))
    return errors, 2 * correct_count / (2 * correct_count + len(errors))


def run_benchmark(_work_directory, _full_size):
    for name, groups in (
        ("CRAFT test", list(iter_sentence_groups("test"))),
        ("GENIA", list(iter_genia_abstracts())),
    ):
        (litmine_errors, litmine_f1), (peer_errors, peer_f1) = (
            evaluate_boundaries(find_spans, groups)
            for find_spans in (sentence_spans, find_blingfire_spans)
        )
        yield ResultRow(
            f"sentence errors, {name}",
            len(litmine_errors),
            "BlingFire",
            len(peer_errors),
            lower_is_better=True,
        )
        yield ResultRow(
            f"sentence boundary F1, {name}", litmine_f1, "BlingFire", peer_f1, as_ratio=False
        )
