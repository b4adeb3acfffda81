"""Labelled relations in any mix of formats: PPI XML, standoff, name pairs, PubTator and ledgers."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from litmine.classifiers.examples import YES, Examples
from litmine.classifiers.ppi.annotated_text import get_document_id
from litmine.classifiers.ppi.data import read_ppi_sentences, rows_of
from litmine.classifiers.ppi.ledger_labels import find_ledger_occurrences, read_ledger_document_ids
from litmine.classifiers.ppi.name_pair_labels import find_name_pair_occurrences
from litmine.classifiers.ppi.occurrence_selection import Occurrence, select_occurrences
from litmine.classifiers.ppi.pair_labels import LabelledRow, PairLabels, build_examples
from litmine.classifiers.ppi.pubtator_labels import (
    find_pubtator_occurrences,
    get_pubtator_document_id,
)
from litmine.classifiers.ppi.relation_types import INTERACTION_CLASSES
from litmine.classifiers.ppi.standoff_labels import label_standoff_documents
from litmine.errors import InputError
from litmine.sources.input_discovery import find_files
from litmine.sources.name_pairs import NamePairDocument, read_name_pair_documents
from litmine.sources.pubtator_relations import read_relation_documents, starts_as_pubtator
from litmine.sources.standoff import STANDOFF_EXTENSIONS, read_standoff_documents
from litmine.sources.streams import get_suffixes
from litmine.store.artifact import Artifact
from litmine.store.location import Location, PathLike

_STANDOFF_EXTENSIONS = (*STANDOFF_EXTENSIONS, ".tar", ".zip")
PPI_EXTENSIONS = (".xml", ".jsonl", ".pubtator", *_STANDOFF_EXTENSIONS)
_XML_LABELS: dict[bool, PairLabels] = {
    True: {YES: True},
    False: dict.fromkeys(INTERACTION_CLASSES, False),
}
"""PPI XML has no types, so only its negatives label the typed classes."""


class PpiFiles(NamedTuple):
    """Data by format. A file with an unknown extension is XML."""

    xml: list[Location]
    name_pairs: list[Location]
    standoff: list[Location]
    pubtator: list[Location]
    ledgers: Sequence[Artifact]

    @classmethod
    def from_locations(
        cls, locations: Sequence[Location], ledgers: Sequence[Artifact] = ()
    ) -> PpiFiles:
        """A `.txt` file without standoff annotations is PubTator if it starts with a title line."""
        files = cls([], [], [], [], ledgers)
        by_extension = dict.fromkeys(_STANDOFF_EXTENSIONS, files.standoff)
        by_extension |= {".jsonl": files.name_pairs, ".pubtator": files.pubtator}
        stem_counts = Counter(map(_get_stem, locations))
        for location in locations:
            extension = get_suffixes(location.name)[0]
            is_single_text = extension == ".txt" and stem_counts[_get_stem(location)] == 1
            if is_single_text and starts_as_pubtator(location):
                extension = ".pubtator"
            by_extension.get(extension, files.xml).append(location)
        return files

    @classmethod
    def from_test_data(
        cls, data: Sequence[PathLike], extensions: Sequence[str] = PPI_EXTENSIONS
    ) -> PpiFiles:
        """Find the files of `data` other than ledgers. They must have one unit of evaluation."""
        artifacts = map(Artifact.open_if_exists, data)
        paths = [
            path
            for path, artifact in zip(data, artifacts, strict=True)
            if not artifact or artifact.manifest.kind != "ledger"
        ]
        files = cls.from_locations(find_files(paths, extensions))
        if files.name_pairs and (other_files := files.xml + files.standoff + files.pubtator):
            raise InputError(
                f"{files.name_pairs[0]} is scored by name pair, and {other_files[0]} by mention "
                "pair. Evaluate them separately."
            )
        return files

    @property
    def has_document_labels(self) -> bool:
        """Whether reading the examples needs the parser, to select occurrences."""
        return bool(self.name_pairs or self.pubtator or self.ledgers)

    def read_name_pairs(self) -> list[NamePairDocument]:
        return [document for path in self.name_pairs for document in read_name_pair_documents(path)]

    def read_examples(self) -> Examples:
        counts, occurrences = Counter[str](), list[Occurrence]()
        for path in self.name_pairs:
            occurrences += find_name_pair_occurrences(read_name_pair_documents(path), path)
        for path in self.pubtator:
            occurrences += find_pubtator_occurrences(read_relation_documents(path), path)
        for ledger in self.ledgers:
            occurrences += find_ledger_occurrences(ledger, counts)
        xml_rows = rows_of(read_ppi_sentences(self.xml))
        labelled_rows = [
            *(LabelledRow(row, _XML_LABELS[row[1].interacts]) for row in xml_rows),
            *select_occurrences(occurrences, counts),
            *label_standoff_documents(read_standoff_documents(self.standoff)),
        ]
        if not (examples := build_examples(labelled_rows, counts)).rows:
            paths = [*self.xml, *self.name_pairs, *self.standoff, *self.pubtator]
            source = paths[0] if paths else self.ledgers[0].root
            raise InputError(f"{source}: no sentence has a pair of protein mentions with a label.")
        return examples

    def read_document_ids(self) -> set[str]:
        """Return the ids of all documents, including those without a labelled pair."""
        return {
            *(sentence.document for sentence in read_ppi_sentences(self.xml)),
            *(get_document_id(document.id, document.text) for document in self.read_name_pairs()),
            *(
                get_document_id(document.name, document.text)
                for document in read_standoff_documents(self.standoff)
            ),
            *(
                get_pubtator_document_id(document)
                for path in self.pubtator
                for document, _ in read_relation_documents(path)
            ),
        }.union(*map(read_ledger_document_ids, self.ledgers))


def _get_stem(location: Location) -> str:
    return str(location)[: -len("".join(get_suffixes(location.name))) or None]
