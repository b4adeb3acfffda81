"""Explain why a paper matches a `PaperFilter`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from litmine.curation.schema import PAIR_LISTS
from litmine.curation.search.filters import PaperFilter
from litmine.curation.search.index import get_method_name, get_method_values
from litmine.curation.search.query import Term, get_ortholog_keys
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.ledger.events import Record

_CONTEXT_LENGTH = 60
_MAX_NAMES = 4


class MatchReason(NamedTuple):
    """The matching text is `prefix + match + suffix`."""

    label: str
    match: str
    prefix: str = ""
    suffix: str = ""


def list_relations(paper: Record) -> list[Record]:
    return [relation for name in PAIR_LISTS for relation in paper[name]]


def list_proteins(paper: Record) -> list[Record]:
    """Return each protein of `paper` once. A version 1 paper has only those of its relations."""
    proteins = [
        *paper["proteins"],
        *(pair[side] for pair in list_relations(paper) for side in "ab"),
    ]
    proteins_by_key: dict[str, Record] = {}
    for protein in proteins:
        proteins_by_key.setdefault(protein["key"], protein)
    return list(proteins_by_key.values())


def iter_search_fields(paper: Record) -> Iterator[tuple[str, str]]:
    """Yield the label and the text of each field whose words are searched."""
    for name in ("title", "abstract", "journal"):
        yield name.capitalize(), paper[name] or ""
    sentences = (
        evidence["text"]
        for relation in list_relations(paper)
        for evidence in relation["evidence"]
        if evidence["kind"] not in ("title", "abstract")
    )
    yield from (("Evidence", sentence) for sentence in dict.fromkeys(sentences))
    yield from (("Name", name) for protein in paper["proteins"] for name in protein["written"])


def format_pair_name(pair: Record) -> str:
    return f"{pair['a']['name']} + {pair['b']['name']}"


def iter_methods(paper: Record) -> Iterator[tuple[str, str, str]]:
    """Yield each method's value in `PaperFilter.method`, its name, and where `paper` has it."""
    for pair in paper["pairs"]:
        for method in pair["methods"]:
            name = get_method_name(method["code"], method["name"])
            yield method["code"] or name, name, format_pair_name(pair)
    for code in paper["named_methods"] or ():
        yield code, get_method_name(code), "the title or abstract"


def _format_names(names: Sequence[str]) -> str:
    distinct_names = list(dict.fromkeys(names))
    return ", ".join(distinct_names[:_MAX_NAMES]) + ", …" * (len(distinct_names) > _MAX_NAMES)


def _explain_term(paper: Record, term: Term) -> MatchReason:
    if proteins := [p for p in list_proteins(paper) if p["key"] in term.protein_keys]:
        names = [protein["name"] for protein in proteins]
        written = [name for protein in proteins for name in protein["written"] if name not in names]
        suffix = f", written as {_format_names(written)}" if written else ""
        pair_names = [
            format_pair_name(pair)
            for pair in paper["pairs"]
            if any(pair[side]["key"] in term.protein_keys for side in "ab")
        ]
        suffix += f", in {_format_names(pair_names)}" if pair_names else ", in no pair"
        return MatchReason("Protein", _format_names(names), suffix=suffix)
    for label, text in iter_search_fields(paper):
        for start, end in term.phrase.iter_spans(text):
            prefix, suffix = text[:start], text[end:]
            if len(prefix) > _CONTEXT_LENGTH:
                prefix = "…" + prefix[-_CONTEXT_LENGTH:].partition(" ")[2]
            if len(suffix) > _CONTEXT_LENGTH:
                suffix = suffix[:_CONTEXT_LENGTH].rpartition(" ")[0] + "…"
            return MatchReason(label, text[start:end], prefix, suffix)
    return MatchReason("Identifier", term.text)


def explain_match(
    dictionary: GeneDictionary, paper: Record, paper_filter: PaperFilter, terms: Sequence[Term]
) -> list[MatchReason]:
    """Return a reason for each condition whose match the paper's own fields do not show."""
    reasons = [_explain_term(paper, term) for term in terms]
    if paper_filter.pair:
        first, second = (get_ortholog_keys(dictionary, key) for key in paper_filter.pair)
        reasons += [
            MatchReason(
                "Pair",
                format_pair_name(pair),
                suffix=f" ({pair['reason']})" if pair.get("reason") else "",
            )
            for pair in list_relations(paper)
            if any(pair[x]["key"] in first and pair[y]["key"] in second for x, y in ("ab", "ba"))
        ]
    if paper_filter.method:
        matches = [
            (name, subject)
            for value, name, subject in iter_methods(paper)
            if paper_filter.method in get_method_values(value)
        ]
        method_names, subjects = zip(*matches, strict=True)
        suffix = f" in {_format_names(subjects)}"
        reasons.append(MatchReason("Method", _format_names(method_names), suffix=suffix))
    if taxon := paper_filter.species:
        proteins = [*paper["proteins"], *(p[side] for p in list_relations(paper) for side in "ab")]
        names = [protein["name"] for protein in proteins if protein["taxon"] == taxon]
        reasons.append(MatchReason("Proteins of this species", _format_names(names)))
    if paper_filter.novelty not in (None, "any"):
        pairs = [pair for pair in paper["pairs"] if pair["novelty"] == paper_filter.novelty]
        label = f"{paper_filter.novelty} pairs".capitalize()
        reasons.append(MatchReason(label, _format_names([*map(format_pair_name, pairs)])))
    return reasons
