"""How often negated and speculated statements are reported as interactions."""

import csv
import re
import shutil
from collections import defaultdict
from itertools import combinations, product
from xml.sax.saxutils import escape

import litmine
from litmine.classifiers.model import Classifier
from litmine.classifiers.ppi.data import MentionPair, PpiSentence
from litmine.curation.decisions import format_version_1_pair_key
from litmine.extraction.assertion import Assertion, classify_assertions
from litmine.sources.standoff import read_standoff_documents
from litmine.store.location import Location
from litmine.syntax.parser.model import ParserModel
from litmine.text.segmentation import sentence_spans
from tests.benchmarks.harness import ResultRow
from tests.support import DATA_DIRECTORY, build_citation_xml, build_pubmed_xml, write_file

BIONLP_NAMES = ("2009-ge", "2013-ge", "2011-id", "2013-pc")
STATEMENTS_PATH = DATA_DIRECTORY.parent / "cases" / "statements.tsv"
"""Columns: `id`, `text`, and the `expected` pairs as `A|B;A|C`."""


def _iter_sentence_spans(text):
    """Split at line ends too, because a heading has no final period."""
    for line in re.finditer(r".+", text):
        for start, end in sentence_spans(line[0]):
            yield line.start() + start, line.start() + end


def read_bindings(split):
    """Yield `(row, assertion)` for each two Themes of a BioNLP Binding event in one sentence.

    An event with both modifiers is negated. A pair is asserted if any of its events is.
    """
    for name in BIONLP_NAMES:
        archive = Location.from_path(DATA_DIRECTORY / "relations" / f"bionlp-{name}.tar.xz")
        for document in read_standoff_documents([archive]):
            if not document.directory.endswith(f"/{split}"):
                continue
            triggers = {link.trigger for link in document.links.values()}
            spans = {
                key: bound.spans[0]
                for key, bound in document.text_bounds.items()
                if key not in triggers and bound.type not in ("Entity", "Anaphora")
            }
            text, labels = document.text, defaultdict(set)
            for key, link in document.links.items():
                if link.type == "Binding":
                    themes = {target for role, target in link.arguments if role.startswith("Theme")}
                    for pair in combinations(sorted({spans[t] for t in themes & spans.keys()}), 2):
                        labels[pair].add(
                            Assertion.NEGATED
                            if ("Negation", key) in document.modifiers
                            else Assertion.SPECULATED
                            if ("Speculation", key) in document.modifiers
                            else Assertion.ASSERTED
                        )
            for start, end in _iter_sentence_spans(text) if labels else ():
                inside = sorted(
                    {span for span in spans.values() if start <= span[0] < span[1] <= end}
                )
                entities = [((first - start, last - start),) for first, last in inside]
                sentence = PpiSentence(document.name, text[start:end], entities, [])
                for pair, assertions in labels.items():
                    if set(pair) <= set(inside):
                        yield (sentence, MentionPair(*map(inside.index, pair))), min(assertions)


def benchmark_assertion(work_directory, _full_size):
    yield from _score_bindings()
    yield from _score_statements(work_directory)


def _score_statements(work_directory):
    """Mine each statement as a paper. A pair is true if its written names are an expected pair."""
    with STATEMENTS_PATH.open() as source:
        statements = list(csv.DictReader(source, delimiter="\t", quoting=csv.QUOTE_NONE))
    expected_keys = {
        (row["id"], format_version_1_pair_key(*names.split("|")))
        for row in statements
        for names in filter(None, row["expected"].split(";"))
    }
    records = (build_citation_xml(row["id"], escape(row["text"])) for row in statements)
    input_path = write_file(work_directory / "statements.xml", build_pubmed_xml(*records))
    shutil.rmtree(output_directory := work_directory / "statements", ignore_errors=True)
    queue = litmine.mine(input_path, output_directory)

    def count_pairs(*fields):
        reported = {
            frozenset(
                (paper["id"], format_version_1_pair_key(*names))
                for names in product(pair["a"]["written"], pair["b"]["written"])
            )
            for paper in queue
            for field in fields
            for pair in paper[field]
        }
        true_count = len(expected_keys & set().union(*reported))
        return true_count, sum(expected_keys.isdisjoint(keys) for keys in reported)

    for name, count, peer_count in zip(
        (f"true pairs found, of {len(expected_keys)}", "false pairs reported"),
        count_pairs("pairs"),
        count_pairs("pairs", "other_relations"),
        strict=True,
    ):
        yield ResultRow(
            f"Statements: {name}", count, "without assertions", peer_count, as_ratio=False
        )


def _score_bindings():
    """Score the BioNLP development sets, given their entities. The peer has no assertion step."""
    rows, labels = zip(*read_bindings("devel"), strict=True)
    model = Classifier.open("starter:ppi")
    is_positive = model.probabilities(list(rows))[:, 0] >= model.threshold
    results = classify_assertions(rows, ParserModel.open("starter:parser"))
    for label in Assertion:
        indices = [index for index, other in enumerate(labels) if other is label]
        asserted = [index for index in indices if results[index].assertion is Assertion.ASSERTED]
        name = f"Fraction of {len(indices)} {label} bindings"
        yield ResultRow(f"{name} classified as asserted", len(asserted) / len(indices))
        if label is Assertion.NEGATED:
            yield ResultRow(
                f"{name} classified as asserted, as a loss by a mutant or treatment",
                sum(results[index].is_conditional_loss for index in indices) / len(indices),
            )
        yield ResultRow(
            f"{name} reported as interactions",
            is_positive[asserted].sum() / len(indices),
            "starter:ppi alone",
            is_positive[indices].mean(),
            as_ratio=False,
        )
