"""Explaining a triage score by occlusion: its decrease when a passage or word is removed."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from litmine.arguments import OneOrMany, to_list, to_nonempty_list
from litmine.classifiers.model import Classifier
from litmine.classifiers.settings import TriageSettings
from litmine.classifiers.text_cnn import tokenize_rows
from litmine.classifiers.triage.text_fields import get_triage_texts
from litmine.corpus.lookup import find_documents, open_or_build_corpus
from litmine.corpus.stored_document import StoredDocument
from litmine.errors import InputError
from litmine.sources.identifiers import normalize_paper_id
from litmine.store.location import PathLike

_TOP_PASSAGE_COUNT, _TOP_WORD_COUNT = 3, 10
_MAX_CANDIDATE_WORDS = 200


def explain_passages(model: Classifier, passages: Sequence[str]) -> dict[str, Any]:
    """Return the `score`, and the `passages` and `words` with the largest absolute effects.

    An effect is a change in log-odds, which applies equally to every architecture.
    """
    (text,) = tokenize_rows([passages])
    row = list(passages)
    full_logit, *occluded_logits = model.compute_logits(
        [row, *(row[:index] + row[index + 1 :] for index in range(len(row)))]
    )[:, 0]
    passage_effects = full_logit - np.array(occluded_logits)
    top_indices = np.argsort(-np.abs(passage_effects), kind="stable")[:_TOP_PASSAGE_COUNT]
    candidate_words = (
        word.lower() for index in top_indices for word in text.passages[index] if word[0].isalnum()
    )
    words = list(dict.fromkeys(candidate_words))[:_MAX_CANDIDATE_WORDS]

    def remove_word(word: str | None) -> list[str]:
        remaining = (
            [token for token in tokens if token.lower() != word] for tokens in text.passages
        )
        return [" ".join(tokens) for tokens in remaining if tokens]

    # Joining tokens changes the spacing, so the reference is the joined text with all its words.
    word_logits = model.compute_logits([remove_word(word) for word in (None, *words)])[:, 0]
    word_effects = word_logits[0] - word_logits[1:]
    return {
        "score": float(1 / (1 + np.exp(-full_logit))),
        "passages": {passages[index]: float(passage_effects[index]) for index in top_indices},
        "words": {
            words[index]: float(word_effects[index])
            for index in np.argsort(-np.abs(word_effects))[:_TOP_WORD_COUNT]
        },
    }


def explain(
    model: PathLike, papers: OneOrMany[PathLike], ids: OneOrMany[str] = (), limit: int = 20
) -> dict[str, Any]:
    """Return explanations by document id, for `ids` or else for the first `limit` of `papers`."""
    papers = to_nonempty_list(papers, "papers")
    ids = to_list(ids)
    classifier = Classifier.open(model, "triage")
    field = classifier.get_settings(TriageSettings).text

    def explain_document(document: StoredDocument) -> dict[str, Any]:
        return explain_passages(classifier, get_triage_texts(field, document))

    with open_or_build_corpus(papers) as corpus:
        if not ids:
            return {
                document.id: explain_document(document)
                for document in islice(corpus.iter_documents(unindexed=True), limit)
            }
        explanations = find_documents(corpus, [*map(normalize_paper_id, ids)], explain_document)
    if missing_ids := [
        requested_id for requested_id in ids if normalize_paper_id(requested_id) not in explanations
    ]:
        raise InputError(f"These ids are not in the input papers: {', '.join(missing_ids)}.")
    return dict(explanations.values())
