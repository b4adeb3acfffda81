"""Arrange a paper's relations under their evidence, so that each sentence is quoted once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from litmine.classifiers.method.name_matching import find_method_mentions
from litmine.curation.labels import format_location
from litmine.curation.report.highlights import Highlight, Segment, split_segments
from litmine.ledger.events import Record
from litmine.ledger.state import PairState


@dataclass
class Quote:
    """A sentence that is evidence for at least one relation."""

    anchor: str
    """Its element id, which is unique in a page of several papers."""
    evidence: Record
    protein_spans: set[tuple[int, int]] = field(default_factory=set)

    @property
    def location(self) -> str:
        return format_location(self.evidence)

    @property
    def segments(self) -> list[Segment]:
        text = self.evidence["text"]
        highlights = [Highlight(start, end, "protein") for start, end in self.protein_spans]
        return split_segments(text, [*highlights, *find_method_highlights(text)])

    @property
    def caption_segments(self) -> list[Segment]:
        """The cited panels' caption, or nothing if the sentence is all of it."""
        caption = self.evidence["caption"]
        if not caption or caption == self.evidence["text"]:
            return []
        return split_segments(caption, find_method_highlights(caption))


@dataclass
class RelationRow:
    pair: Record
    """The relation, with any corrections."""
    key: str = ""
    """The pair's key in a ledger."""
    state: PairState | None = None
    quotes: list[Quote] = field(default_factory=list)


@dataclass
class EvidenceGroup:
    quote: Quote | None
    """The best sentence of each of `rows`. An added pair may have none."""
    rows: list[RelationRow] = field(default_factory=list)
    other_quotes: list[Quote] = field(default_factory=list)
    """The further sentences of `rows` that no other group quotes."""


def find_method_highlights(text: str) -> list[Highlight]:
    return [
        Highlight(start, end, "method", code) for start, end, code in find_method_mentions(text)
    ]


def group_by_evidence(
    rows: Sequence[RelationRow], anchor_prefix: str, max_sentences: int | None = None
) -> list[EvidenceGroup]:
    """Set each row's `quotes`, to at most `max_sentences`, and group the rows by their first."""
    quotes: dict[str, Quote] = {}
    groups: dict[str | int, EvidenceGroup] = {}
    for row_index, row in enumerate(rows):
        for evidence in _select_distinct_evidence(row.pair["evidence"])[:max_sentences]:
            quote = quotes.setdefault(
                evidence["text"], Quote(f"{anchor_prefix}{len(quotes)}", evidence)
            )
            quote.protein_spans.update(tuple(evidence[side]) for side in "ab" if evidence[side])
            row.quotes.append(quote)
        best_quote = next(iter(row.quotes), None)
        group_key = best_quote.anchor if best_quote else row_index
        groups.setdefault(group_key, EvidenceGroup(best_quote)).rows.append(row)
    quoted_anchors = set(groups)
    for group in groups.values():
        for quote in (quote for row in group.rows for quote in row.quotes):
            if quote.anchor not in quoted_anchors:
                quoted_anchors.add(quote.anchor)
                group.other_quotes.append(quote)
    return list(groups.values())


def _select_distinct_evidence(evidence: Iterable[Record]) -> list[Record]:
    evidence_by_text: dict[str, Record] = {}
    for item in evidence:
        evidence_by_text.setdefault(item["text"], item)
    return [item for text, item in evidence_by_text.items() if text]
