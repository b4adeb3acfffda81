"""Training the classifier that tells proteins, families and complexes apart."""

import re

import numpy as np

from litmine.entities.features import build_name_inputs
from litmine.entities.lexicon import Lexicon, NameSource
from litmine.entities.mention_types import MentionType
from litmine.entities.tag_encoding import NAME_TYPES, EncodedLabels
from litmine.linear_models.crf import CrfInputs
from litmine.linear_models.multitask_crf import CrfWeights, MultitaskCrfTrainer

_TABLE_SIZE, _EPOCHS = 1 << 18, 10
_COMPLEX_NAME = re.compile(r"(?:\bcomplex(?:es)?|osomes?|proteasomes?|holoenzyme)$")


def fit_type_weights(
    inputs: CrfInputs, labels: EncodedLabels, lexicon: Lexicon, rng: np.random.Generator
) -> CrfWeights:
    """Train on the names of `labels` whose type follows from their annotation or the lexicon."""
    sources = lexicon.find_sources(labels.name_texts)
    types = [
        _resolve_type(name, allowed, sources[name])
        for name, allowed in zip(labels.name_texts, labels.allowed_name_types.tolist(), strict=True)
    ]
    allowed = np.array([[name_type == known for known in NAME_TYPES] for name_type in types], bool)
    allowed = allowed.reshape(-1, len(NAME_TYPES))
    is_resolved = allowed.any(axis=1)
    first, last = labels.names[is_resolved].T
    trainer = MultitaskCrfTrainer(
        build_name_inputs(inputs, first, last),
        allowed[is_resolved],
        np.zeros(len(first), np.int64),
        _TABLE_SIZE,
    )
    trainer.train_epochs([rng.permutation(len(first)) for _ in range(_EPOCHS)])
    return trainer.export_weights(0)


def _resolve_type(name: str, allowed: list[bool], sources: NameSource) -> MentionType | None:
    """Return the type of an annotated name, given which of `NAME_TYPES` its label permits.

    The lexicon has priority, because corpora often label `Akt` or `NF-kappaB` as one gene.
    """
    if NameSource.SYMBOL not in sources:
        if NameSource.COMPLEX in sources or _COMPLEX_NAME.search(name):
            return MentionType.COMPLEX
        if NameSource.FAMILY in sources:
            return MentionType.FAMILY
    if all(allowed):
        return MentionType.PROTEIN if sources & (NameSource.SYMBOL | NameSource.SYNONYM) else None
    return NAME_TYPES[allowed.index(True)]
