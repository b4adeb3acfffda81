"""Selection of the labelled-data reader for each task."""

from collections.abc import Sequence
from functools import partial

from litmine.classifiers.examples import LazyDataset
from litmine.classifiers.method.data import read_method_examples
from litmine.classifiers.ppi.labelled_files import PPI_EXTENSIONS, PpiFiles
from litmine.classifiers.settings import (
    ClassifierSettings,
    MethodSettings,
    PpiSettings,
    TriageSettings,
)
from litmine.classifiers.triage.data import read_triage_examples
from litmine.corpus.lookup import get_corpus_inputs
from litmine.errors import InputError
from litmine.sources.input_discovery import find_files
from litmine.store.artifact import Artifact, fingerprint_file_input
from litmine.store.location import PathLike
from litmine.store.manifest import tag_inputs_with_role
from litmine.syntax.settings import DEFAULT_PARSER

_EXTENSIONS = (".xml", ".json", ".tsv", ".csv", ".txt", ".xlsx", ".tar", ".zip")


def open_labelled_dataset(
    data: Sequence[PathLike],
    settings: ClassifierSettings,
    corpus: Sequence[PathLike] = (),
    groups: PathLike | None = None,
) -> LazyDataset:
    """Return the dataset in the paths `data`, for the task that the type of `settings` selects.

    `corpus` supplies the text for labels that have none. `groups` is a file of PSI-MI code groups.
    """
    artifacts = {path: Artifact.open_if_exists(path) for path in data}
    ledgers = [
        Artifact.open(artifact, "ledger")
        for artifact in artifacts.values()
        if artifact and artifact.manifest.kind != "mirror"
    ]
    file_paths = [path for path, artifact in artifacts.items() if artifact not in ledgers]
    files = find_files(
        file_paths, PPI_EXTENSIONS if isinstance(settings, PpiSettings) else _EXTENSIONS
    )
    inputs = [
        *map(fingerprint_file_input, files),
        *(ledger.to_input() for ledger in ledgers),
        *tag_inputs_with_role("corpus", get_corpus_inputs(corpus)),
    ]
    if isinstance(settings, TriageSettings):
        return LazyDataset(inputs, partial(read_triage_examples, files, ledgers, corpus, settings))
    if isinstance(settings, MethodSettings):
        if ledgers:
            raise InputError(
                f"{ledgers[0].root} is a ledger, which is valid data for ppi and triage, "
                "not for method."
            )
        inputs += [fingerprint_file_input(groups)] if groups else []
        return LazyDataset(inputs, partial(read_method_examples, files, corpus, groups, settings))
    ppi_files = PpiFiles.from_locations(files, ledgers)
    if settings.uses_parser or ppi_files.has_document_labels:
        inputs.append(Artifact.open(DEFAULT_PARSER).to_input())
    return LazyDataset(inputs, ppi_files.read_examples, ppi_files.read_document_ids)
