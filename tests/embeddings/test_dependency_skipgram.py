import shutil

import numpy as np
import pytest

import litmine
from litmine.embeddings.dependency_skipgram import DependencyTrainer
from litmine.embeddings.pair_dataset import encode_pairs
from litmine.errors import InputError
from litmine.store.blob_store import BlobStore
from litmine.store.location import Location
from litmine.syntax.pair_store import ContextPairs

SMALL_SETTINGS = {"algorithm": "deps", "dim": 16, "sample": 0, "threads": 1}


@pytest.mark.parametrize("bags", [(), ("prep", "advcl", "window")])
def test_deps_learns_verb_similarity_reproducibly(sample, sample_pairs, tmp_path, bags):
    for name in "ab":
        artifact = litmine.embed(
            sample_pairs, tmp_path / name, litmine.EmbedSettings(**SMALL_SETTINGS, bags=bags)
        )
    assert litmine.evaluate(tmp_path / "b", [sample / "lemmas.tsv"])["spearman"] > 0.5
    assert artifact.manifest.files == litmine.Artifact.open(tmp_path / "a").manifest.files


def test_deps_reads_only_selected_bags(sample_pairs, tmp_path):
    shutil.copytree(sample_pairs, pairs_directory := tmp_path / "pairs")
    for file in (pairs_directory / "data").iterdir():
        if not file.name.startswith(("amod", "words", "vocabulary", "pieces")):
            file.unlink()
    vectors = litmine.load_vectors(
        litmine.embed(
            pairs_directory, tmp_path / "V", litmine.EmbedSettings(**SMALL_SETTINGS, bags=["amod"])
        )
    )
    assert "nuclear" in vectors
    assert "whereas" not in vectors
    with pytest.raises(InputError, match=r"no bag object\. Available bags: .*obj"):
        litmine.embed(
            pairs_directory,
            tmp_path / "V",
            litmine.EmbedSettings(**SMALL_SETTINGS, bags=["object"]),
        )


def test_combine_averages_cosines_of_sources(sample_pairs, tmp_path):
    paths = [tmp_path / name for name in ("sgns", "deps")]
    for path in paths:
        litmine.embed(
            sample_pairs, path, litmine.EmbedSettings(**SMALL_SETTINGS | {"algorithm": path.name})
        )

    def compute_combined_cosine(sources, output_directory):
        return dict(
            litmine.load_vectors(litmine.combine(sources, output_directory)).neighbours("bind", 999)
        )["inhibit"]

    single_source_cosines = [
        compute_combined_cosine([paths[0], *[path] * 99], tmp_path / f"mostly-{path.name}")
        for path in paths
    ]
    assert compute_combined_cosine(paths, tmp_path / "both") == pytest.approx(
        np.mean(single_source_cosines), abs=0.02
    )


def test_oversized_context_vector_is_clipped(sample_pairs, tmp_path):
    """Without the limit, the default settings diverge on 130M tokens of full text."""
    settings = litmine.EmbedSettings(**SMALL_SETTINGS, bags=["obj"])
    files = BlobStore(Location.from_path(tmp_path))
    encoded = encode_pairs(ContextPairs.open(sample_pairs), files, settings.bags, 1)
    trainer = DependencyTrainer(encoded.load_pair_dataset(settings.bags, 1), settings)
    contexts, rng = trainer.state["contexts"], np.random.default_rng(0)
    context_id = trainer.dataset.context_counts.argmax()
    contexts[context_id] = 10
    for unit in trainer.shuffle_units(rng):
        trainer.train_unit(unit, rng, (0.9, 1))
    assert 1 < np.linalg.norm(contexts[context_id]) < 11
