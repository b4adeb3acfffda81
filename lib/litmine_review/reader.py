"""A paper's text, with its proteins, methods, evidence sentences and search terms highlighted."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from litmine.corpus.stored_document import DocumentContent
from litmine.curation.report.evidence import find_method_highlights
from litmine.curation.report.highlights import Highlight, Segment, split_segments
from litmine.curation.search.matches import list_proteins, list_relations
from litmine.curation.search.query import Term
from litmine.ledger.events import Record
from litmine.text.passage import SegmentedPassage


class TextRun(NamedTuple):
    anchor: str
    """The element id of an evidence sentence, or empty for other text."""
    segments: list[Segment]


class ReaderPassage(NamedTuple):
    passage: SegmentedPassage
    new_headings: Sequence[str]
    """The headings of the sections that start here, unless a `heading` passage has shown them."""
    runs: list[TextRun]


def get_sentence_anchor(evidence: Record) -> str:
    return f"sentence-{evidence['passage']}-{evidence['start']}"


class _Highlighter:
    def __init__(self, paper: Record, terms: Sequence[Term]) -> None:
        self._terms = terms
        search_keys = frozenset[str]().union(*(term.protein_keys for term in terms))
        self._styles_by_name = {
            name: ("protein match" if protein["key"] in search_keys else "protein", protein["name"])
            for protein in reversed(list_proteins(paper))
            for name in protein["written"]
            if name
        }
        names = "|".join(map(re.escape, sorted(self._styles_by_name, key=len, reverse=True)))
        self._name_pattern = re.compile(rf"(?<![^\W_])(?:{names or '(?!)'})(?![^\W_])")

    def split_text(self, text: str, offset_highlights: Sequence[Highlight] = ()) -> list[Segment]:
        highlights = [
            Highlight(*match.span(), *self._styles_by_name[match[0]])
            for match in self._name_pattern.finditer(text)
        ]
        spans = (span for term in self._terms for span in term.phrase.iter_spans(text))
        highlights += [Highlight(start, end, "match") for start, end in spans]
        return split_segments(
            text, [*highlights, *offset_highlights, *find_method_highlights(text)]
        )


def _locate_sentence(
    passages: Sequence[SegmentedPassage], evidence: Record
) -> tuple[int, int] | None:
    """Return the passage index and the offset. A version 1 queue's stored ones do not apply."""
    index, start, text = evidence["passage"], evidence["start"], evidence["text"]
    if index < len(passages) and passages[index].text.startswith(text, start):
        return index, start
    offsets = enumerate(passage.text.find(text) for passage in passages)
    return next((location for location in offsets if location[1] >= 0), None)


def iter_reader_passages(
    paper: Record, document: DocumentContent, terms: Sequence[Term]
) -> Iterator[ReaderPassage]:
    evidence_by_location = defaultdict[int, defaultdict[int, list[Record]]](
        lambda: defaultdict(list)
    )
    for relation in list_relations(paper):
        for evidence in relation["evidence"]:
            if location := _locate_sentence(document.passages, evidence):
                evidence_by_location[location[0]][location[1]].append(evidence)
    highlighter, shown_headings = _Highlighter(paper, terms), set[str]()
    for passage_index, passage in enumerate(document.passages):
        runs, offset = [], 0
        for start, records in sorted(evidence_by_location[passage_index].items()):
            if start >= offset:
                text = records[0]["text"]
                spans = (item[side] for item in records for side in "ab")
                mentions = [Highlight(span[0], span[1], "protein") for span in spans]
                runs.append(TextRun("", highlighter.split_text(passage.text[offset:start])))
                runs.append(
                    TextRun(get_sentence_anchor(records[0]), highlighter.split_text(text, mentions))
                )
                offset = start + len(text)
        runs.append(TextRun("", highlighter.split_text(passage.text[offset:])))
        if passage.kind == "heading":
            shown_headings.add(passage.text)
        new_headings = [heading for heading in passage.section if heading not in shown_headings]
        shown_headings.update(new_headings)
        yield ReaderPassage(passage, new_headings, runs)
