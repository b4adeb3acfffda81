"""The scorer of `--network`: an ensemble of networks over word embeddings, and a linear SVM."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from litmine.classifiers.architecture import (
    Architecture,
    Network,
    NetworkSpec,
    TokenizedItem,
    group_by_text,
)
from litmine.classifiers.architecture_registry import ARCHITECTURES
from litmine.classifiers.embedding_table import EmbeddingTable
from litmine.classifiers.linear import HashedTfidfVectorizer, compute_margins
from litmine.classifiers.settings import ClassifierSettings
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File
from litmine.syntax.trees import Parser
from litmine.training.batches import batch_by_token_count

_TOKENS_PER_BATCH, _MAX_ITEMS_PER_BATCH = 4096, 256


@dataclass(frozen=True, eq=False)
class NetworkEnsemble:
    spec: NetworkSpec
    parser: Parser | None
    members: Sequence[Network] = ()
    linear_model: tuple[HashedTfidfVectorizer, np.ndarray] | None = None
    """`(vectorizer, svm_weights)`, if the architecture has a linear model."""

    @classmethod
    def open(
        cls,
        artifact: Artifact,
        settings: ClassifierSettings,
        class_count: int,
        parser: Parser | None,
    ) -> NetworkEnsemble:
        blob_store, files, linear_model = artifact.files, artifact.manifest.files, None
        spec = NetworkSpec(settings, class_count, EmbeddingTable.open(artifact))
        factory = ARCHITECTURES[settings.kind, settings.network].network_factory
        members = [
            factory.load_network(spec, blob_store, files[f"member{index}"])
            for index in range(settings.members)
        ]
        if "linear" in files:
            arrays = blob_store.read_arrays(files["linear"])
            vectorizer = HashedTfidfVectorizer(arrays["keys"], arrays["idf"])
            linear_model = vectorizer, arrays["weights"].astype(np.float32)
        return cls(spec, parser, members, linear_model)

    def write_files(self, blob_store: BlobStore) -> dict[str, File]:
        files = self.spec.embedding_table.write_files(blob_store)
        for index, member in enumerate(self.members):
            files[f"member{index}"] = member.write_file(blob_store)
        if self.linear_model:
            vectorizer, svm_weights = self.linear_model
            arrays = {**asdict(vectorizer), "weights": svm_weights.astype(np.float16)}
            files["linear"] = blob_store.put_arrays("linear.npz", arrays)
        return files

    def get_weights(self) -> list[np.ndarray]:
        return [array for member in self.members for array in member.get_weights()]

    @property
    def architecture(self) -> Architecture:
        return ARCHITECTURES[self.spec.settings.kind, self.spec.settings.network]

    def compute_scores(self, rows: Sequence[Any]) -> np.ndarray:
        """Return the networks' logits and the SVM's margins, stacked on the last axis."""
        items = self.architecture.prepare_items(rows, self.parser)
        scores = [self.compute_network_logits(items)]
        extract_features = self.architecture.extract_features
        if self.linear_model and extract_features:
            vectorizer, svm_weights = self.linear_model
            tfidf = vectorizer.transform([extract_features(item) for item in items])
            scores.append(compute_margins(tfidf, svm_weights))
        return np.stack(scores, axis=-1)

    def compute_network_logits(self, items: Sequence[TokenizedItem]) -> np.ndarray:
        """Return the mean of the members' logits, with shape `(item_count, class_count)`."""
        logits = np.zeros((len(items), self.spec.class_count), np.float32)
        groups, token_counts = group_by_text(items)
        for batch in batch_by_token_count(token_counts, _TOKENS_PER_BATCH):
            batch_indices = np.concatenate([groups[index] for index in batch])
            chunk_count = len(batch_indices) // _MAX_ITEMS_PER_BATCH + 1
            for indices in np.array_split(batch_indices, chunk_count):
                inputs = self.architecture.build_inputs(
                    [items[index] for index in indices], self.spec.embedding_table
                )
                logits[indices] = np.mean(
                    [member.compute_logits(inputs) for member in self.members], axis=0
                )
        return logits
