import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from litmine.linear_models import crf


@given(st.integers(1, 5), st.integers(0, 2**32 - 1))
def test_crf_kernels_match_exhaustive_enumeration(token_count, seed):
    rng = np.random.default_rng(seed)
    scores, transitions = (
        rng.normal(0, 2, shape).astype(np.float32) for shape in ((token_count, 3), (3, 3))
    )
    paths = np.array(list(np.ndindex(*[3] * token_count)))
    path_scores = scores[range(token_count), paths].sum(axis=1) + transitions[
        paths[:, :-1], paths[:, 1:]
    ].sum(axis=1)
    probabilities = np.exp(path_scores) / np.exp(path_scores).sum()
    marginals, pair_counts = crf.compute_marginals(
        crf.exponentiate_scores(scores), np.exp(transitions)
    )
    np.testing.assert_allclose(
        marginals, np.einsum("p,ptc->tc", probabilities, np.eye(3)[paths]), atol=1e-4
    )
    assert pair_counts[0, 1] == pytest.approx(
        probabilities @ ((paths[:, :-1] == 0) & (paths[:, 1:] == 1)).sum(axis=1), abs=1e-4
    )
    crf.decode_viterbi(
        scores.copy(),
        transitions,
        float(np.ptp(transitions, axis=0).max()),
        best_path := np.empty(token_count, np.int32),
    )
    assert best_path.tolist() == paths[path_scores.argmax()].tolist()


def test_window_slots_stop_at_sentence_boundaries():
    slots = crf.build_window_slots(np.array([0, 2, 3]), 1)
    assert slots.tolist() == [[-1, 0, 1], [0, 1, -1], [-1, 2, -1]]
