"""Running the relation model on one batch of papers, with a bound on its expensive stage."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import batched

import numpy as np

from litmine.classifiers.calibration import to_probabilities
from litmine.classifiers.model import Classifier
from litmine.classifiers.ppi.data import PpiRow
from litmine.extraction import cues

MAX_REFINED_PER_PAPER = 150
MAX_REFINED_PER_PROTEIN_PAIR = 3
"""The encoder scores at most this many mention pairs of the same two proteins in a paper."""
_PAIRS_PER_BATCH = 2048
"""Bounds memory, because the features of a batch's pairs are held at once."""


def score_rows(
    rows: Sequence[PpiRow],
    groups: Sequence[tuple[int, Hashable]],
    model: Classifier,
    counts: Counter[str],
) -> np.ndarray:
    """Return class probabilities. `groups` has each row's paper index and pair of protein keys.

    The probability of an interaction is 0 in a sentence without a `cues.PHYSICAL_CUE`. An uncertain
    row that exceeds a limit keeps its first-stage probabilities, but cannot outscore the best row
    of its group that the encoder did score.
    """
    batches = batched(rows, _PAIRS_PER_BATCH, strict=False)
    logits = np.concatenate([model.compute_first_stage_logits(batch) for batch in batches])
    texts = {sentence.text for sentence, _ in rows}
    texts_without_cue = {text for text in texts if not cues.PHYSICAL_CUE.search(text)}
    logits[[sentence.text in texts_without_cue for sentence, _ in rows], 0] = -np.inf
    if len(model.stages) > 1:
        uncertain_indices = model.find_uncertain_rows(logits)
        ranking = uncertain_indices[np.argsort(-logits[uncertain_indices, 0], kind="stable")]
        selected_indices, skipped_indices = _apply_limits(ranking.tolist(), groups)
        counts["pairs_scored_by_encoder"] += len(selected_indices)
        logits[selected_indices] = model.refine_logits(
            [rows[index] for index in selected_indices], logits[selected_indices]
        )
        max_logits: dict[Hashable, float] = {}
        for index in selected_indices:
            max_logits[groups[index]] = max(
                logits[index, 0], max_logits.get(groups[index], -np.inf)
            )
        for index in skipped_indices:
            logits[index, 0] = min(logits[index, 0], max_logits.get(groups[index], np.inf))
    return to_probabilities(logits, model.classes.exclusive)


def _apply_limits(
    ranking: Sequence[int], groups: Sequence[tuple[int, Hashable]]
) -> tuple[list[int], list[int]]:
    """Split the row indices `ranking` into the first that fit the limits, and the others."""
    selected_indices, skipped_indices = list[int](), list[int]()
    group_counts, paper_counts = Counter[Hashable](), Counter[int]()
    for index in ranking:
        group = groups[index]
        if (
            group_counts[group] < MAX_REFINED_PER_PROTEIN_PAIR
            and paper_counts[group[0]] < MAX_REFINED_PER_PAPER
        ):
            group_counts[group] += 1
            paper_counts[group[0]] += 1
            selected_indices.append(index)
        else:
            skipped_indices.append(index)
    return selected_indices, skipped_indices
