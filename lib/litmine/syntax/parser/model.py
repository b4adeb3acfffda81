"""The trained parser, which predicts tags, heads, labels and lemmas, in that order."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.linear_models.crf import CrfInputs, predict_crf
from litmine.linear_models.word_features import WordFeaturizer, get_token_attributes
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.feature_signature import check_signature
from litmine.store.location import PathLike
from litmine.store.manifest import File
from litmine.syntax.parser.labeller import build_labeller_inputs
from litmine.syntax.parser.lemmatizer import Lemmatizer
from litmine.syntax.parser.signature import compute_parser_signature
from litmine.syntax.parser.tagger import build_tagger_inputs
from litmine.syntax.parser.token_attributes import build_tagged_tokens, compute_bracket_deltas
from litmine.syntax.parser.transitions import find_heads
from litmine.syntax.trees import ROOT, Trees, is_verb
from litmine.text.offsets import batch_sentences, compute_offsets

_BEAM_MARGIN = 400.0
"""Prune a beam state that scores this much below the best, in units of the quantized weights."""


@dataclass(frozen=True)
class ParserModel:
    featurizer: WordFeaturizer
    lemmatizer: Lemmatizer
    tags: list[str]
    labels: list[str]
    weights: dict[str, np.ndarray]
    """The weight tables, with the keys `tags`, `moves` and `labels`."""
    beam_width: int

    @classmethod
    def open(cls, uri: PathLike) -> ParserModel:
        artifact = Artifact.open(uri, "parser")
        check_signature(artifact, compute_parser_signature())
        files, stored_files = artifact.files, artifact.manifest.files
        names = files.read_json(stored_files["names"])
        return cls(
            WordFeaturizer(artifact.table("clusters")),
            Lemmatizer(**names["lemmas"]),
            names["tags"],
            names["labels"],
            files.read_arrays(stored_files["weights"]),
            artifact.manifest.settings["beam"],
        )

    def write_files(self, files: BlobStore) -> dict[str, File]:
        names = {"tags": self.tags, "labels": self.labels, "lemmas": asdict(self.lemmatizer)}
        return {
            "clusters": files.put_table("clusters.parquet", self.featurizer.cluster_table),
            "names": files.put_json("names.json", names, indent=None),
            "weights": files.put_arrays("weights.npz", self.weights),
        }

    def parse(self, words: pa.DictionaryArray, lengths: np.ndarray, threads: int = 1) -> Trees:
        word_ids, bounds = words.indices.to_numpy(), compute_offsets(lengths)
        word_attributes, bracket_deltas = (
            self.featurizer.compute_attributes(words.dictionary),
            compute_bracket_deltas(words.dictionary),
        )
        tags, heads, labels = (np.empty(len(word_ids), np.int32) for _ in range(3))
        is_verb_tag = is_verb(self.tags)

        def parse_batch(batch: tuple[slice, np.ndarray]) -> None:
            rows, batch_bounds = batch
            tokens = get_token_attributes(word_attributes, word_ids[rows])
            tags[rows] = self._predict_classes("tags", build_tagger_inputs(tokens, batch_bounds))
            tagged_tokens = build_tagged_tokens(
                tokens, tags[rows], bracket_deltas[word_ids[rows]], batch_bounds
            )
            head_rows = find_heads(
                tagged_tokens, self.weights["moves"], self.beam_width, _BEAM_MARGIN
            )
            labels[rows] = self._predict_classes(
                "labels", build_labeller_inputs(tagged_tokens, head_rows, is_verb_tag[tags[rows]])
            )
            heads[rows] = np.where(
                head_rows == ROOT,
                0,
                head_rows + 1 - np.repeat(batch_bounds[:-1], np.diff(batch_bounds)),
            )

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(parse_batch, batch_sentences(bounds)))
        columns = {
            "word": words,
            "lemma": self._lemmatize_tokens(words.dictionary, word_ids, tags),
            "tag": pa.DictionaryArray.from_arrays(tags, self.tags),
            "head": heads,
            "label": pa.DictionaryArray.from_arrays(labels, self.labels),
        }
        return Trees(pa.table(columns), lengths)

    def _predict_classes(self, table_name: str, inputs: CrfInputs) -> np.ndarray:
        return predict_crf(
            inputs, self.weights[table_name], np.zeros(len(getattr(self, table_name)), np.float32)
        )

    @cached_property
    def _vocabulary(self) -> set[str]:
        return {*self.featurizer.cluster_table["word"].to_pylist(), *self.lemmatizer.words.values()}

    def _lemmatize_tokens(
        self, words: pa.StringArray, word_ids: np.ndarray, tags: np.ndarray
    ) -> pa.DictionaryArray:
        """Return each token's lemma, computed once per distinct `(word, tag)` pair."""
        lowercased, tag_count = pc.utf8_lower(words).to_pylist(), len(self.tags)
        pair_keys = pa.array(word_ids.astype(np.int64) * tag_count + tags).dictionary_encode()
        inflected_tags, lemmatize = self.lemmatizer.inflected_tags, self.lemmatizer.lemmatize_word
        pairs = (
            (lowercased[key // tag_count], self.tags[key % tag_count])
            for key in pair_keys.dictionary.to_pylist()
        )
        lemmas = [
            lemmatize(word, tag, self._vocabulary) if tag in inflected_tags else word
            for word, tag in pairs
        ]
        return pa.array(lemmas, pa.string()).dictionary_encode().take(pair_keys.indices)
