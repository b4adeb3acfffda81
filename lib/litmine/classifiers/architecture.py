"""The interface between a task's network and the shared training and scoring code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from litmine.classifiers.embedding_table import EmbeddingTable
from litmine.classifiers.settings import ClassifierSettings
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File
from litmine.syntax.trees import Parser
from litmine.training.batches import NetworkInputs


class TokenizedItem(Protocol):
    """A preprocessed example."""

    @property
    def passages(self) -> Sequence[Sequence[str]]:
        """The tokens of each passage. Consecutive items that share this object are encoded once."""


class Network(Protocol):
    """A trained member of an ensemble."""

    def compute_logits(self, inputs: NetworkInputs) -> np.ndarray: ...

    def get_weights(self) -> list[np.ndarray]: ...

    def write_file(self, blob_store: BlobStore) -> File: ...


class NetworkSpec(NamedTuple):
    """What determines the shapes of a network's weights."""

    settings: ClassifierSettings
    class_count: int
    embedding_table: EmbeddingTable


class TrainableNetwork(NamedTuple):
    model: Any
    """The Keras model, which maps inputs to logits."""
    optimizer: Any
    batch_size: int
    export_network: Callable[[], Network]
    """Returns the model's current weights in the form that is stored and scored."""


class NetworkFactory(Protocol):
    def load_network(self, spec: NetworkSpec, blob_store: BlobStore, file: File) -> Network: ...

    def create_trainable(
        self, spec: NetworkSpec, sample_inputs: NetworkInputs, seed: int, text_count: int
    ) -> TrainableNetwork:
        """Return an untrained network, for a training split of `text_count` distinct texts."""


@dataclass(frozen=True)
class Architecture:
    preprocess: Callable[..., Sequence[Any]]
    """Maps a task's rows, and the parser if the network uses one, to items."""
    build_inputs: Callable[[Sequence[Any], EmbeddingTable], NetworkInputs]
    network_factory: NetworkFactory
    extract_features: Callable[[Any], list[str]] | None = None
    """Maps an item to feature strings, if the ensemble includes a linear SVM."""
    svm_cost: float = 1
    """The `C` parameter of that SVM."""
    feature_inputs: tuple[str, ...] = ()
    """The network inputs whose values are feature ids. The feature signature covers them."""

    def prepare_items(self, rows: Sequence[Any], parser: Parser | None) -> Sequence[Any]:
        return self.preprocess(rows, parser) if parser else self.preprocess(rows)


def group_by_text(items: Sequence[TokenizedItem]) -> tuple[list[np.ndarray], np.ndarray]:
    """Return `(item_indices, token_counts)` for each run of `items` that share `passages`."""
    starts = [
        index
        for index, item in enumerate(items)
        if not index or item.passages is not items[index - 1].passages
    ]
    token_counts = np.array([sum(map(len, items[start].passages)) for start in starts], np.int64)
    return np.split(np.arange(len(items)), starts[1:])[: len(starts)], token_counts
