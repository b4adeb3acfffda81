"""Training the link scorer of `starter:genes` on abstracts with annotated gene ids."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_names import normalize_gene_name
from litmine.entities.link_candidates import (
    NON_GENE_MEANING,
    UNLINKED_MEANING,
    CandidateFinder,
    NameUsage,
)
from litmine.entities.link_queries import LinkQuery, PaperInput, build_paper_queries
from litmine.entities.link_scorer import LinkScorer, compute_softmax
from litmine.entities.mention_types import MentionType
from litmine.entities.name_mentions import NameMention
from litmine.entities.tagger import MentionTagger
from litmine.extraction.linking_evaluation import (
    GENE_ANNOTATION_TYPE,
    parse_gold_genes,
    segment_raw_text,
)
from litmine.extraction.mentions import build_paper_input, list_sentences
from litmine.sources.document import Document, EntityAnnotation

_HIDDEN_UNITS, _ENSEMBLE_SIZE = 12, 4
_L2_PENALTY = 8.0
_MAX_ITERATIONS = 120
_USAGE_FOLDS = 5
_PARTIAL_WEIGHT = 0.5


class TrainingPaper(NamedTuple):
    document_id: str
    paper: PaperInput
    annotations: list[list[EntityAnnotation]]
    """The gold genes and families of each sentence, with offsets into it."""
    is_complete: bool
    """False if a gene may have no annotation."""


def tag_training_papers(
    documents: Sequence[Document], completeness: Sequence[bool], tagger: MentionTagger
) -> list[TrainingPaper]:
    """Tag `documents`, which `tagger` must not have trained on: the scorer learns its errors."""
    contents = segment_raw_text(documents)
    sentences_by_paper = list(map(list_sentences, contents))
    spans_by_paper = tagger.tag_documents([[s.text for s in paper] for paper in sentences_by_paper])
    return [
        TrainingPaper(
            document.id,
            build_paper_input(content, sentences, spans),
            [
                [
                    mention._replace(start=mention.start - start, end=mention.end - start)
                    for mention in document.passages[passage_index].mentions
                    if start <= mention.start < end
                    and (
                        GENE_ANNOTATION_TYPE.fullmatch(mention.type) or mention.type == "FamilyName"
                    )
                ]
                for passage_index, start, end, *_ in sentences
            ],
            is_complete,
        )
        for document, is_complete, content, sentences, spans in zip(
            documents, completeness, contents, sentences_by_paper, spans_by_paper, strict=True
        )
    ]


def train_linker(
    papers: Sequence[TrainingPaper], dictionary: GeneDictionary
) -> tuple[NameUsage, LinkScorer]:
    """Return the usage of names in `papers`, and a scorer.

    A paper's features use the usage in the other folds only, as those of a new paper do.
    """
    finder = CandidateFinder(dictionary, {})
    meanings = [_find_meanings(paper, finder, dictionary) for paper in papers]
    rows, starts, targets = [], [], []
    for fold in range(_USAGE_FOLDS):
        other_folds = [m for index, m in enumerate(meanings) if index % _USAGE_FOLDS != fold]
        finder = CandidateFinder(dictionary, _count_usage(other_folds))
        for paper in papers[fold::_USAGE_FOLDS]:
            for query, labels in _iter_labelled_queries(paper, finder, dictionary):
                if query.candidates and labels:
                    weight = (1 if paper.is_complete else _PARTIAL_WEIGHT) / len(labels)
                    row_counts = Counter(row for row, _ in labels)
                    starts.append(len(rows))
                    rows += query.rows
                    targets += [weight * row_counts[row] for row in range(len(query.rows))]
    arrays = np.array(rows, np.float32), np.array(starts), np.array(targets, np.float32)
    scorers = [fit_link_scorer(*arrays, seed) for seed in range(_ENSEMBLE_SIZE)]
    return _count_usage(meanings), _average_scorers(scorers)


def _average_scorers(scorers: Sequence[LinkScorer]) -> LinkScorer:
    """Return one network whose logits are the mean of those of `scorers`."""
    linear, kernel, bias, output = zip(*scorers, strict=True)
    return LinkScorer(
        np.mean(linear, axis=0),
        np.hstack(kernel),
        np.hstack(bias),
        np.hstack(output) / len(scorers),
    )


def _find_meanings(
    paper: TrainingPaper, finder: CandidateFinder, dictionary: GeneDictionary
) -> set[tuple[str, str]]:
    return {
        (normalize_gene_name(query.name), meaning)
        for query, labels in _iter_labelled_queries(paper, finder, dictionary)
        for _, meaning in labels
        if meaning and (query.candidates or meaning.startswith("ncbigene:"))
    }


def _count_usage(meanings: Sequence[set[tuple[str, str]]]) -> NameUsage:
    usage = defaultdict[str, Counter[str]](Counter)
    for paper_meanings in meanings:
        for name, meaning in sorted(paper_meanings):
            usage[name][meaning] += 1
    return usage


def _iter_labelled_queries(
    paper: TrainingPaper, finder: CandidateFinder, dictionary: GeneDictionary
) -> Iterator[tuple[LinkQuery, list[tuple[int, str]]]]:
    for group in build_paper_queries(paper.paper, finder, dictionary).groups:
        for query in group.queries:
            labels = [
                label
                for mention in query.mentions
                for label in _label_mention(mention, query, paper, dictionary)
            ]
            yield query, labels


def _label_mention(
    mention: NameMention, query: LinkQuery, paper: TrainingPaper, dictionary: GeneDictionary
) -> list[tuple[int, str]]:
    """Return the correct rows of `query` for `mention`, each with its meaning if that is known.

    Corpora annotate `Akt` as AKT1. The correct row is then that of the family.
    """
    annotations = [
        annotation
        for annotation in paper.annotations[mention.sentence_index]
        if annotation.start < mention.end and mention.start < annotation.end
    ]
    if not annotations:
        return [(0, NON_GENE_MEANING)] if paper.is_complete else []
    genes = [annotation for annotation in annotations if annotation.type != "FamilyName"]
    keys = {gene.key for annotation in genes for gene in parse_gold_genes(annotation.identifier)}
    entries = list(filter(None, map(dictionary.get_entry, keys)))
    human_ids = {str(entry.human_gene_id) for entry in entries}
    rows = list(enumerate((candidate.entry for candidate in query.candidates), 1))
    if labels := [(row, entry.ortholog_key) for row, entry in rows if entry.key in keys]:
        return labels
    for row, entry in rows:
        is_other_species = bool(keys) and not any(e.human_gene_id for e in entries)
        if not entry.taxon and (not genes or is_other_species or human_ids & set(entry.members)):
            return [(row, entry.key)]
    if any(str(entry.human_gene_id) in human_ids - {"0"} for _, entry in rows):
        return []  # the right gene, in a species that the text excludes
    is_whole_name = any(annotation[:2] == (mention.start, mention.end) for annotation in genes)
    is_protein = mention.type is MentionType.PROTEIN
    if is_whole_name and is_protein and len(entries) == 1 and entries[0].human_gene_id:
        return [(0, entries[0].ortholog_key)]  # a name that the dictionary lacks
    return [(0, "" if keys and not entries else UNLINKED_MEANING)]


def fit_link_scorer(
    rows: np.ndarray, starts: np.ndarray, targets: np.ndarray, seed: int
) -> LinkScorer:
    """Minimize the cross-entropy with `targets` by L-BFGS, with an L2 penalty.

    `targets` has a value for each row. Their sum within a query is that query's weight.
    """
    shapes = [(rows.shape[1],), (rows.shape[1], _HIDDEN_UNITS), (_HIDDEN_UNITS,), (_HIDDEN_UNITS,)]
    sizes = [int(np.prod(shape)) for shape in shapes]
    weights = np.add.reduceat(targets, starts).repeat(np.diff(starts, append=len(rows)))

    def unpack_parameters(vector: np.ndarray) -> LinkScorer:
        parts = np.split(vector.astype(np.float32), np.cumsum(sizes)[:-1])
        return LinkScorer(*(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)))

    def compute_loss(vector: np.ndarray) -> tuple[float, np.ndarray]:
        scorer = unpack_parameters(vector)
        hidden = np.maximum(rows @ scorer.kernel + scorer.bias, 0)
        probabilities = compute_softmax(rows @ scorer.linear + hidden @ scorer.output, starts)
        loss = -np.sum(targets * np.log(probabilities + 1e-30), dtype=np.float64)
        logit_gradient = weights * probabilities - targets
        hidden_gradient = np.outer(logit_gradient, scorer.output) * (hidden > 0)
        gradient = np.concatenate(
            [
                logit_gradient @ rows,
                (rows.T @ hidden_gradient).ravel(),
                hidden_gradient.sum(axis=0),
                logit_gradient @ hidden,
            ]
        )
        return loss + _L2_PENALTY * (vector @ vector) / 2, gradient + _L2_PENALTY * vector

    initial = np.random.default_rng(seed).normal(0, 0.1, sum(sizes))
    result = minimize(
        compute_loss, initial, jac=True, method="L-BFGS-B", options={"maxiter": _MAX_ITERATIONS}
    )
    return unpack_parameters(result.x)
