"""Resolving the value of --parser to a parser, which each process loads once."""

from functools import lru_cache
from typing import NamedTuple

from litmine.store.artifact import Artifact
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import Location, PathLike
from litmine.store.manifest import Input
from litmine.syntax.parser.model import ParserModel
from litmine.syntax.spacy_parser import SpacyParser
from litmine.syntax.trees import Parser


class ParserReference(NamedTuple):
    """A reference to a parser that is small enough to serialize with each task."""

    name: str
    input: Input
    is_spacy: bool

    @classmethod
    def from_uri(cls, uri: PathLike) -> ParserReference:
        if artifact := Artifact.open_if_exists(uri):
            return cls(Artifact.open(artifact, "parser").name, artifact.to_input(), is_spacy=False)
        # A spaCy directory can be retrained under the same name and version, so hash file stats.
        file_stats = [
            (entry.size, entry.version_tag)
            for entry in sorted(Location.from_path(uri).iter_files())
        ]
        name = Location.from_path(uri).uri if file_stats else str(uri)
        parser_fingerprint = compute_fingerprint(
            SpacyParser(name).get_pipeline_metadata(), file_stats
        )
        return cls(name, Input(uri=name, fingerprint=parser_fingerprint), is_spacy=True)

    def load_parser(self) -> Parser:
        return _load_parser(self)


@lru_cache(maxsize=1)
def _load_parser(reference: ParserReference) -> Parser:
    return SpacyParser(reference.name) if reference.is_spacy else ParserModel.open(reference.name)
