"""The recipe of `starter:vectors`."""

from pathlib import Path

import litmine
from infra.starters.install import RUNS_DIRECTORY, Scores
from litmine.embeddings.vectors import quantize_rows
from litmine.store.artifact import Artifact
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction

_MAX_WORDS = 60_000


def build_vectors(data_directory: Path) -> tuple[Artifact, Scores]:
    corpus = litmine.build_corpus([data_directory / "text"], RUNS_DIRECTORY / "corpus")
    settings = litmine.EmbedSettings(dim=100, lowercase=True, epochs=10)
    trained = litmine.embed(corpus, RUNS_DIRECTORY / "all-vectors", settings)
    full_vectors, output_directory = litmine.load_vectors(trained), RUNS_DIRECTORY / "vectors"
    transaction = ArtifactTransaction(
        output_directory,
        BuildSpec("vectors", 1, trained.manifest.settings, trained.manifest.inputs),
    )
    matrix = quantize_rows(full_vectors.matrix[:_MAX_WORDS])
    compact_vectors = litmine.Vectors(
        full_vectors.words[:_MAX_WORDS], matrix, full_vectors.counts[:_MAX_WORDS]
    )
    model = transaction.commit(
        compact_vectors.write_files(transaction.files), counts={"words": len(compact_vectors)}
    )
    names = ("Bio-SimVerb", "Bio-SimLex")
    return model, {
        name: litmine.evaluate(output_directory, [data_directory / f"similarity/{name}.txt"])
        for name in names
    }
