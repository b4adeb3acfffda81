"""The fixed input of the interaction models' feature signatures.

Editing it changes those signatures, and so invalidates every stored `ppi` model.
"""

import re
from itertools import pairwise

import numpy as np
import pyarrow as pa

from litmine.classifiers.ppi.data import MentionPair, MentionSpans, PpiRow, PpiSentence, rows_of
from litmine.syntax.trees import Token, Trees
from litmine.text.offsets import compute_offsets

_PROBE_TEXT = (
    "In these purified extracts the ligase Mdm2 binds p53 and the IL-2 receptor but only after "
    "phosphorylation of Mdm2 by a p53-dependent kinase that was first isolated together with the "
    "Arp2/3 complex from cells which had been treated for two days with BMP4 and then lysed in "
    "cold buffer so that we could show by immunoprecipitation that neither Ras nor its effector "
    "kinase like Raf1-A is required for the recruitment of anti-Src to membranes in living cells"
)
_MENTION_PATTERN = r"Mdm2|p53|IL-2 receptor|Arp2|Ras|Raf|Src"
_PROBE_LIST = " ".join(f"Smad{index % 7}" for index in range(70))
"""Every token is a mention, so that pairs can reach the first token and the deepest subtrees."""
_PROBE_LIST_PAIRS = [
    MentionPair(0, 1),
    MentionPair(1, 3),
    MentionPair(13, 26),
    MentionPair(31, 32),
    MentionPair(35, 46),
    MentionPair(47, 68),
]
_LABELS = "nsubj conj dobj appos prep compound pobj nmod amod part advcl dep ccomp".split()


class ProbeParser:
    """Return a binary tree for any sentence, so that a signature depends on no parser's weights."""

    def parse(self, words: pa.DictionaryArray, lengths: np.ndarray, threads: int = 1) -> Trees:
        strings = words.dictionary_decode().to_pylist()
        return Trees.from_sentences(
            [
                [
                    Token(
                        word, word.lower(), word.upper(), index // 2, _LABELS[index % len(_LABELS)]
                    )
                    for index, word in enumerate(strings[start:end], 1)
                ]
                for start, end in pairwise(compute_offsets(lengths))
            ]
        )


def create_probe_rows() -> list[PpiRow]:
    """Return pairs of adjacent, distant, repeated, nested and discontinuous mentions."""
    nested, discontinuous = _PROBE_TEXT.index("IL-2"), _PROBE_TEXT.index("Arp2/3")
    entities = sorted(
        [
            *((match.span(),) for match in re.finditer(_MENTION_PATTERN, _PROBE_TEXT)),
            ((nested, nested + 4),),
            ((discontinuous, discontinuous + 3), (discontinuous + 5, discontinuous + 6)),
        ]
    )
    pairs = [MentionPair(0, index) for index in range(2, len(entities))]
    pairs += [MentionPair(*indices) for indices in pairwise(range(len(entities)))]
    list_entities: list[MentionSpans] = [
        (match.span(),) for match in re.finditer(r"\S+", _PROBE_LIST)
    ]
    return rows_of(
        [
            PpiSentence("probe", _PROBE_TEXT, entities, pairs),
            PpiSentence("probe", _PROBE_LIST, list_entities, _PROBE_LIST_PAIRS),
        ]
    )
