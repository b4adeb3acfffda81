"""The stored weights that score a paper's interactions and their methods: `starter:ranker`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from math import exp

from litmine.errors import InputError
from litmine.store.artifact import STARTER_PREFIX, Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.location import PathLike
from litmine.store.manifest import File

STARTER_RANKER = f"{STARTER_PREFIX}ranker"
INTERCEPT = "intercept"

type Features = dict[str, float]
type Weights = dict[str, float]
"""The weight of each feature of a logistic regression by name, and its `INTERCEPT`."""


@dataclass(frozen=True)
class Ranker:
    full_text: Weights
    """For the features of an interaction in a paper with a long body."""
    abstract: Weights
    """For those of an interaction in any other paper."""
    method: Weights
    min_support: float
    """An interaction is weak if its relevance, apart from its proteins' identity, is below this."""

    @classmethod
    def open(cls, uri: PathLike = STARTER_RANKER) -> Ranker:
        artifact = Artifact.open(uri, "ranker")
        return cls(**artifact.files.read_json(artifact.manifest.files["weights"]))

    def write_files(self, blob_store: BlobStore) -> dict[str, File]:
        return {"weights": blob_store.put_json("weights.json", asdict(self))}


def compute_probability(features: Mapping[str, float], weights: Weights) -> float:
    if unknown_names := features.keys() - weights.keys():
        raise InputError(
            f"The ranker has no weight for the feature '{min(unknown_names)}'. "
            f"Rebuild {STARTER_RANKER} with this version of litmine."
        )
    logit = weights[INTERCEPT] + sum(weights[name] * value for name, value in features.items())
    return 1 / (1 + exp(min(-logit, 700)))
