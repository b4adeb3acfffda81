"""Unlabelled dependency parsing by beam search over arc-standard transitions.

SHIFT pushes the next token (q0) onto the stack. LEFT makes the top of the stack (s0) the head of
the item below it (s1), and RIGHT does the opposite. Training uses the max-violation perceptron of
Huang, Fayong and Guo (2012): it updates on the prefix at which the best incorrect sequence in the
beam outscores the gold sequence by most.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from litmine.linear_models.averaged_weights import (
    AveragedWeights,
    create_weights,
    quantize_average,
    update_weights,
)
from litmine.linear_models.feature_hashing import compile_templates, gather_atoms, hash_features
from litmine.linear_models.jit import kernel
from litmine.linear_models.minibatches import sample_minibatches
from litmine.syntax.trees import ROOT

SHIFT, LEFT, RIGHT = range(3)
PARSER_ATTRIBUTES = ("w", "t", "c", "k")
"""Word, tag, middle cluster and coarse cluster."""
# The columns of a state: the subtree on top of its stack, the next token to shift, the state with
# the remaining stack, and the previous state and move. _L1, _L2, _R1 and _R2 are the two outermost
# children on each side; _LEFTS and _RIGHTS are the child counts.
_HEAD, _L1, _L2, _R1, _R2, _LEFTS, _RIGHTS, _FIRST, _NEXT, _BELOW, _PREVIOUS, _MOVE = range(12)
_SLOTS = "s0 s1 s2 q0 q1 q2 s0l s0l2 s0r s0r2 s1l s1l2 s1r s1r2 s0a s1z s0z".split()
_EXTRAS = "gap s0lefts s0rights s1lefts s1rights s0open s1open s0size".split()
_FIRST_EXTRA = len(_SLOTS) * len(PARSER_ATTRIBUTES)
_ATOM_COUNT = _FIRST_EXTRA + len(_EXTRAS) + 1
_UPDATE_MARGIN = 100
TEMPLATES = compile_templates(
    """
    s0.w s0.w+s0.t s1.w s1.w+s1.t q0.w+q0.t q1.w s0.c s1.c q0.c
    s0.w+s1.w s0.t+s1.t s0.w+s0.t+s1.t s0.t+s1.w+s1.t s0.c+s1.c s0.w+s1.c s0.c+s1.w s0.k+s1.k+q0.k
    s0.w+q0.w s0.t+q0.w s0.w+q0.t s0.c+q0.c s1.w+q0.w s1.c+q0.c s1.k+s0.t+q0.w
    s0.t+q0.t+q1.t s0.t+s1.t+q0.t s0.w+q0.t+q1.t s0.w+s1.t+q0.t s0.t+s1.t+q0.w s0.t+s1.w+q0.t
    s0.t+s1.t+q0.t+q1.t s0.t+q0.t+q1.t+q2.t s0.t+q0.w+q1.w s0.k+q0.t+q1.k s0.t+q0.w+q1.t+q2.t
    s0.t+s1.t+s2.t s0.w+s1.t+s2.t s0.t+s1.w+s2.t s0.t+s1.t+s2.w s0.t+s1.t+s2.t+q0.t s0.w+s2.w
    s0.w+s1.t+s2.c s0.c+s1.w+s2.c
    s0.t+s1.t+s0l.t s0.t+s1.t+s0r.t s0.t+s1.t+s1l.t s0.t+s1.t+s1r.t
    s0.w+s1.t+s1r.t s0.w+s1.t+s0l.t s0.t+s1.t+s0l.w s0.t+s1.t+s1r.w s0.t+s1.t+s1l.w
    s0.w+s0r.w s0.w+s0r.c+s1.k s0.w+s0r.k+s1.c s0.w+s0r.t+s1.w s0.w+s1r.w s0.w+s0l.w
    s0.t+s0l.t+s0l2.t+s1.t s0.t+s0r.t+s0r2.t+q0.t s1.t+s1l.t+s1l2.t+s0.t s1.t+s1r.t+s1r2.t+s0.t
    s0.t+s0l.t+s1.t+s1l.t s0.t+s0r.t+s1.t+s1r.t s0.t+s0r.t+q0.t+q1.t s0.t+s0l.w+q0.t
    s0.k+s1.k+s1r.t s0.c+s1.c+s1z.t s0.t+s0r.w+q0.w s0.t+s0l2.w+s1.t
    s0.t+s1.t+s0a.t+s1z.t s0.t+s1.t+s1z.w s0.t+s1.t+s0a.w s0.t+s0z.t+q0.t s1.t+s0.t+s0z.w+q0.t
    gap+s0.t+s1.t gap+s0.w+s1.t gap+s0.t+s1.w gap+s0.k+s1.k gap+s0.t+s1.t+q0.t
    s0.t+s0lefts+s1.t s0.w+s0rights s0.t+s0rights+q0.t s0.w+s0lefts s1.w+s1rights
    s1.t+s1rights+s0.t s1.t+s1lefts+s0.t s0size+s0.t+q0.t s0size+s0.t+s1.t
    s0open+s1open+s0.t+s1.t s0open+s1open+q0.t s0open+s0.t+q0.t
    """,
    _SLOTS,
    PARSER_ATTRIBUTES,
    _EXTRAS,
)


class TaggedTokens(NamedTuple):
    tokens: np.ndarray
    """Each token's `PARSER_ATTRIBUTES`, and a last row for an empty slot."""
    bracket_depths: np.ndarray
    """The bracket nesting depth before each token, and after the last."""
    bounds: np.ndarray
    templates: np.ndarray = TEMPLATES


class _SearchBuffers(NamedTuple):
    """Preallocated arrays for the search over one sentence. State 0 has an empty stack."""

    states: np.ndarray
    scores: np.ndarray
    slots: np.ndarray
    atoms: np.ndarray
    features: np.ndarray


@kernel
def _allocate_search(tagged_tokens: TaggedTokens, start: int, state_count: int) -> _SearchBuffers:
    states = np.zeros((state_count, 12), np.int64)
    states[0] = -1
    states[0, _FIRST], states[0, _NEXT], states[0, _BELOW] = start, start, 0
    slots, atoms = np.empty(17, np.int64), np.zeros(_ATOM_COUNT, np.uint64)
    features = np.empty(len(tagged_tokens.templates), np.uint32)
    return _SearchBuffers(states, np.zeros(state_count), slots, atoms, features)


@kernel
def bucket_count(count: int) -> int:
    """Return `count` if it is below 5, and otherwise its bucket: 5 (5-7), 6 (8-13) or 7."""
    return count if count < 5 else 5 if count < 8 else 6 if count < 14 else 7


@kernel
def _compute_state_features(
    tagged_tokens: TaggedTokens, end: int, search: _SearchBuffers, state: int, table_size: int
) -> None:
    """Write the feature offsets of `state` to `search.features`."""
    states, slots, atoms = search.states, search.slots, search.atoms
    below = states[state, _BELOW]
    first_token, next_token = states[state, _FIRST], states[state, _NEXT]
    slots[0], slots[1] = states[state, _HEAD], states[below, _HEAD]
    slots[2] = states[states[below, _BELOW], _HEAD]
    for lookahead in range(3):
        slots[3 + lookahead] = next_token + lookahead if next_token + lookahead < end else -1
    for child in range(4):
        slots[6 + child], slots[10 + child] = states[state, _L1 + child], states[below, _L1 + child]
    slots[14], slots[15], slots[16] = first_token, first_token - 1 if below else -1, next_token - 1
    gather_atoms(tagged_tokens.tokens, slots, atoms)
    atoms[_FIRST_EXTRA] = bucket_count(slots[0] - slots[1]) if below else 0
    for side in range(2):
        atoms[_FIRST_EXTRA + 1 + side] = min(states[state, _LEFTS + side], 5)
        atoms[_FIRST_EXTRA + 3 + side] = min(states[below, _LEFTS + side], 5) + 1
    atoms[_FIRST_EXTRA + 5] = (
        np.sign(
            tagged_tokens.bracket_depths[next_token] - tagged_tokens.bracket_depths[first_token]
        )
        + 1
    )
    atoms[_FIRST_EXTRA + 6] = (
        np.sign(
            tagged_tokens.bracket_depths[first_token]
            - tagged_tokens.bracket_depths[states[below, _FIRST]]
        )
        + 1
    )
    atoms[_FIRST_EXTRA + 7] = bucket_count(next_token - first_token)
    hash_features(atoms, tagged_tokens.templates, table_size, search.features)


@kernel
def _score_moves(features: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    shift = left = right = weights[0] - weights[0]
    for feature in features:
        offset = np.uint64(feature)
        shift += weights[offset]
        left += weights[offset + np.uint64(1)]
        right += weights[offset + np.uint64(2)]
    return float(shift), float(left), float(right)


@kernel
def _apply_move(states: np.ndarray, state: int, move: int, new_state: int) -> None:
    """Write the result of applying `move` to `state` into row `new_state` of `states`."""
    below = states[state, _BELOW]
    parent, child = (state, below) if move == LEFT else (below, state)
    for field in range(_NEXT):
        states[new_state, field] = states[parent, field] if move else -1
    states[new_state, _PREVIOUS], states[new_state, _MOVE] = state, move
    states[new_state, _NEXT] = states[state, _NEXT] + (move == SHIFT)
    if move == SHIFT:
        states[new_state, _HEAD] = states[new_state, _FIRST] = states[state, _NEXT]
        states[new_state, _LEFTS], states[new_state, _RIGHTS], states[new_state, _BELOW] = (
            0,
            0,
            state,
        )
    else:
        outer_field, count_field = (_L1, _LEFTS) if move == LEFT else (_R1, _RIGHTS)
        states[new_state, outer_field + 1], states[new_state, outer_field] = (
            states[new_state, outer_field],
            states[child, _HEAD],
        )
        states[new_state, count_field] += 1
        states[new_state, _FIRST], states[new_state, _BELOW] = (
            states[below, _FIRST],
            states[below, _BELOW],
        )


def trace_features(
    tagged_tokens: TaggedTokens, moves: Sequence[int], table_size: int
) -> np.ndarray:
    """Return the features of the state after each of `moves`. `tagged_tokens` is one sentence."""
    search, features = _allocate_search(tagged_tokens, 0, len(moves) + 1), []
    for state, move in enumerate(moves, 1):
        _apply_move(search.states, state - 1, move, state)
        _compute_state_features(tagged_tokens, tagged_tokens.bounds[-1], search, state, table_size)
        features.append(search.features.copy())
    return np.array(features)


@kernel
def _run_beam_search(
    tagged_tokens: TaggedTokens,
    start: int,
    end: int,
    weights: np.ndarray,
    beam_width: int,
    beam_margin: float,
) -> _SearchBuffers:
    """Search one sentence. The beam of step n starts at state `1 + n * beam_width`, best first.

    States that score more than `beam_margin` below the best are pruned, so unambiguous steps are
    fast.
    """
    step_count = 2 * (end - start) - 1
    search = _allocate_search(tagged_tokens, start, 1 + step_count * (beam_width + 1))
    states, scores = search.states, search.scores
    _apply_move(states, 0, SHIFT, 1)
    candidates, live_count = np.empty(beam_width + 1, np.int64), 1
    for step in range(1, step_count):
        base, candidate_count = 1 + step * beam_width, 0
        for state in range(base - beam_width, base - beam_width + live_count):
            _compute_state_features(tagged_tokens, end, search, state, len(weights))
            move_scores = _score_moves(search.features, weights)
            for move in range(states[state, _NEXT] == end, 3 if states[state, _BELOW] else 1):
                score, rank = scores[state] + move_scores[move], candidate_count
                while rank and scores[base + rank - 1] < score:
                    if rank < beam_width:
                        scores[base + rank], candidates[rank] = (
                            scores[base + rank - 1],
                            candidates[rank - 1],
                        )
                    rank -= 1
                if rank < beam_width:
                    scores[base + rank], candidates[rank] = score, state * 3 + move
                    candidate_count = min(candidate_count + 1, beam_width)
        live_count = 0
        while (
            live_count < candidate_count and scores[base + live_count] >= scores[base] - beam_margin
        ):
            _apply_move(
                states, candidates[live_count] // 3, candidates[live_count] % 3, base + live_count
            )
            live_count += 1
    return search


@kernel
def find_heads(
    tagged_tokens: TaggedTokens, weights: np.ndarray, beam_width: int, beam_margin: float
) -> np.ndarray:
    """Return the token index of each token's head, or `ROOT`."""
    heads = np.full(tagged_tokens.bounds[-1], ROOT)
    for sentence in range(len(tagged_tokens.bounds) - 1):
        start, end = tagged_tokens.bounds[sentence], tagged_tokens.bounds[sentence + 1]
        if end - start < 2:
            continue
        states = _run_beam_search(
            tagged_tokens, start, end, weights, beam_width, beam_margin
        ).states
        state = 1 + (2 * (end - start) - 2) * beam_width
        while state:
            if states[state, _MOVE] != SHIFT:
                child = states[state, _L1 if states[state, _MOVE] == LEFT else _R1]
                heads[child] = states[state, _HEAD]
            state = states[state, _PREVIOUS]
    return heads


@kernel
def compute_oracle_moves(heads: np.ndarray, start: int, end: int) -> np.ndarray:
    """Return the moves that build `heads[start:end]`; empty if the tree is non-projective."""
    unattached_children = np.zeros(end - start, np.int64)
    for head in heads[start:end]:
        if head != ROOT:
            unattached_children[head - start] += 1
    moves, stack = np.empty(2 * (end - start) - 1, np.int64), np.empty(end - start, np.int64)
    depth, next_token = 0, start
    for step in range(len(moves)):
        top, below = stack[max(depth - 1, 0)], stack[max(depth - 2, 0)]
        if depth > 1 and heads[below] == top and not unattached_children[below - start]:
            moves[step], stack[depth - 2] = LEFT, top
        elif depth > 1 and heads[top] == below and not unattached_children[top - start]:
            moves[step] = RIGHT
        elif next_token < end:
            moves[step], stack[depth] = SHIFT, next_token
            depth, next_token = depth + 1, next_token + 1
            continue
        else:
            return moves[:0]
        depth -= 1
        unattached_children[stack[depth - 1] - start] -= 1
    return moves


@kernel
def _train_minibatch(
    tagged_tokens: TaggedTokens,
    heads: np.ndarray,
    sentence_indices: np.ndarray,
    beam_width: int,
    table: AveragedWeights,
) -> None:
    """Apply one max-violation update per projective sentence."""
    table_size = len(table.weights)
    for sentence in sentence_indices:
        start, end = tagged_tokens.bounds[sentence], tagged_tokens.bounds[sentence + 1]
        moves = compute_oracle_moves(heads, start, end)
        if len(moves) < 2:
            continue
        search = _run_beam_search(tagged_tokens, start, end, table.weights, beam_width, np.inf)
        states, scores = search.states, search.scores
        gold_base = 1 + len(moves) * beam_width  # the gold states follow the beam's
        _apply_move(states, 0, SHIFT, gold_base)
        gold_in_beam, max_violation, gold_state, violating_state = 1, -_UPDATE_MARGIN * 1.0, 0, 0
        for step in range(1, len(moves)):
            state, beam_start = gold_base + step, 1 + step * beam_width
            _compute_state_features(tagged_tokens, end, search, state - 1, table_size)
            scores[state] = (
                scores[state - 1] + _score_moves(search.features, table.weights)[moves[step]]
            )
            _apply_move(states, state - 1, moves[step], state)
            # `gold_in_beam` is the beam's copy of the gold state, or -1 once it is pruned.
            previous_gold, gold_in_beam, best_incorrect = gold_in_beam, -1, -1
            for candidate in range(beam_start + beam_width - 1, beam_start - 1, -1):
                if (
                    states[candidate, _PREVIOUS] == previous_gold
                    and states[candidate, _MOVE] == moves[step]
                ):
                    gold_in_beam = candidate
                elif states[candidate, _PREVIOUS] > 0:
                    best_incorrect = candidate
            if best_incorrect > 0 and scores[best_incorrect] - scores[state] >= max_violation:
                max_violation, gold_state, violating_state = (
                    scores[best_incorrect] - scores[state],
                    state,
                    best_incorrect,
                )
        for last_state, delta in ((gold_state, 1.0), (violating_state, -1.0)):
            state = last_state
            while state and states[state, _PREVIOUS]:
                _compute_state_features(
                    tagged_tokens, end, search, states[state, _PREVIOUS], table_size
                )
                update_weights(table, search.features, states[state, _MOVE], delta)
                state = states[state, _PREVIOUS]
        table.step[0] += 1


def train_transitions(
    tagged_tokens: TaggedTokens,
    heads: np.ndarray,
    epoch_orders: list[np.ndarray],
    beam_width: int,
    table_size: int,
) -> np.ndarray:
    """Return quantized, averaged weights. `epoch_orders` has each epoch's sentence indices."""
    table = create_weights(table_size)
    for templates, sentences in sample_minibatches(tagged_tokens.templates, epoch_orders):
        _train_minibatch(
            tagged_tokens._replace(templates=templates), heads, sentences, beam_width, table
        )
    return quantize_average(table)
