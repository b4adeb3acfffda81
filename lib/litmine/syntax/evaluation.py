"""Attachment scores (LAS and UAS) against a treebank, excluding punctuation."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from litmine.store.location import PathLike
from litmine.syntax.conllu import find_treebanks, read_conllu
from litmine.syntax.parsed import PUNCTUATION_LABEL
from litmine.syntax.retokenize import retokenize_sentences
from litmine.syntax.trees import ROOT, Parser, Trees
from litmine.text.offsets import compute_offsets
from litmine.text.segmentation import segment_passages


def score_parser(
    parser: Parser, data: Sequence[PathLike], retokenize: bool = True
) -> dict[str, float]:
    """Return attachment scores and tag and lemma accuracies for `parser` on the treebank `data`.

    `las` uses the gold sentence boundaries. `las_raw_text` is the F1 of labelled arcs after litmine
    splits and tokenizes the text. `baseline_uas` attaches each token to the next.
    """
    sentences = [sentence for file in find_treebanks(data) for sentence in read_conllu(file)]
    gold = Trees.from_sentences(
        retokenize_sentences(sentences)
        if retokenize
        else [sentence.tokens for sentence in sentences]
    )
    predicted = parser.parse(gold.tokens["word"].combine_chunks(), gold.lengths)
    is_scored = _get_lowercased(gold, "label") != PUNCTUATION_LABEL
    is_correct = {
        name: _get_lowercased(predicted, name) == _get_lowercased(gold, name)
        for name in ("tag", "lemma", "label")
    }
    is_head_correct = predicted.heads == gold.heads
    is_alphabetic = np.array([lemma.isalpha() for lemma in _get_lowercased(gold, "lemma")])

    paragraph_ids = np.cumsum([sentence.starts_paragraph for sentence in sentences])
    paragraphs = groupby(zip(paragraph_ids, sentences, strict=True), key=lambda pair: pair[0])
    segmented = segment_passages(
        pa.array(
            [" ".join(sentence.text for _, sentence in paragraph) for _, paragraph in paragraphs]
        )
    )
    gold_arcs, predicted_arcs = (
        _get_character_arcs(gold),
        _get_character_arcs(parser.parse(segmented.tokens, np.diff(segmented.sentence_tokens))),
    )
    return {
        "las": float((is_head_correct & is_correct["label"])[is_scored].mean()),
        "uas": float(is_head_correct[is_scored].mean()),
        "las_raw_text": 2
        * len(gold_arcs & predicted_arcs)
        / max(len(gold_arcs) + len(predicted_arcs), 1),
        "tag_accuracy": float(is_correct["tag"].mean()),
        "lemma_accuracy": float(
            is_correct["lemma"][is_alphabetic].sum() / max(is_alphabetic.sum(), 1)
        ),
        "baseline_uas": float((gold.heads == np.arange(len(is_scored)) + 1)[is_scored].mean()),
        "tokens": int(is_scored.sum()),
    }


def _get_lowercased(trees: Trees, column: str) -> np.ndarray:
    return np.array([string.lower() for string in trees.decode_column(column)], object)


def _get_character_arcs(trees: Trees) -> set[tuple[int, int, int, str]]:
    """Return `(start, end, head_start, label)` tuples, to compare arcs across tokenizations."""
    char_offsets = compute_offsets(np.array([len(word) for word in _get_lowercased(trees, "word")]))
    heads = np.where(trees.heads == ROOT, ROOT, char_offsets[trees.heads])
    arcs = zip(
        char_offsets[:-1].tolist(),
        char_offsets[1:].tolist(),
        heads.tolist(),
        _get_lowercased(trees, "label"),
        strict=True,
    )
    return {arc for arc in arcs if arc[3] != PUNCTUATION_LABEL}
