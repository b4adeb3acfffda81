"""Selecting the models of an extraction: the user's, and a starter for each other kind."""

from collections.abc import Sequence
from typing import NamedTuple

from litmine.classifiers.ppi.stored_parser import open_parser
from litmine.entities.gene_dictionary import STARTER_GENES
from litmine.entities.gene_files import find_gene_tables
from litmine.errors import InputError
from litmine.extraction.ranker import STARTER_RANKER
from litmine.store.artifact import STARTER_PREFIX, Artifact, fingerprint_file_input
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import Location, PathLike
from litmine.store.manifest import Input

_EVIDENCE_KINDS = "mentions", "ppi", "method"
_STARTERS = *_EVIDENCE_KINDS, "triage"
DEFAULT_PARSER = STARTER_PREFIX + "parser"
"""Parses sentences for their assertions if the `ppi` model has no parser."""


class ModelSelection(NamedTuple):
    """The URIs of pinned model versions, which any worker can open."""

    mentions: str
    ppi: str
    method: str
    triage: str
    tables: tuple[Location, ...]
    taxon: int | None
    inputs: tuple[Input, ...]
    """The models and tables that determine a paper's interactions."""
    ranker: Input
    """The triage model, which determines only a paper's `score`."""

    @classmethod
    def from_uris(
        cls,
        model_uris: Sequence[PathLike] = (),
        tables: Sequence[PathLike] = (),
        taxon: int | None = None,
        pinned_uris: Sequence[str] = (),
    ) -> ModelSelection:
        """A model URI without a version takes its version in `pinned_uris`, if it has one."""
        versions = {uri.rpartition("@")[0]: uri for uri in pinned_uris}
        user_models: dict[str, Artifact] = {}
        for uri in model_uris:
            artifact = Artifact.open(versions.get(Location.from_path(uri).uri, uri), *_STARTERS)
            if user_models.setdefault(artifact.manifest.kind, artifact) != artifact:
                raise InputError(
                    f"Two {artifact.manifest.kind} models were given. Give one of each kind."
                )
        models = {
            kind: Artifact.open(STARTER_PREFIX + kind)
            for kind in _STARTERS
            if kind not in user_models
        } | user_models
        parser = open_parser(models["ppi"]) or Artifact.open(DEFAULT_PARSER)
        evidence_models = [
            *(models[kind] for kind in _EVIDENCE_KINDS),
            parser,
            Artifact.open(STARTER_GENES),
            Artifact.open(STARTER_RANKER),
        ]
        table_locations = find_gene_tables(tables)
        return cls(
            mentions=models["mentions"].name,
            ppi=models["ppi"].name,
            method=models["method"].name,
            triage=models["triage"].name,
            tables=tuple(table_locations),
            taxon=taxon,
            inputs=(
                *(artifact.to_input() for artifact in evidence_models),
                *map(fingerprint_file_input, table_locations),
            ),
            ranker=models["triage"].to_input(),
        )

    @property
    def names(self) -> list[str]:
        return [self.mentions, self.ppi, self.method, self.triage]

    @property
    def ranker_version(self) -> str:
        return self.ranker.fingerprint

    @property
    def version(self) -> str:
        return compute_fingerprint([item.fingerprint for item in self.inputs], self.taxon)
