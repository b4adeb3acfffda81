"""The recipe of `starter:genes`: the dictionary, then the link scorer that is trained with it."""

from pathlib import Path

import pyarrow as pa

import litmine
from infra.starters.gene_sources import read_dictionary_entries, read_organism_names
from infra.starters.install import RUNS_DIRECTORY, Scores
from infra.starters.link_training import TrainingPaper, tag_training_papers, train_linker
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_table import GeneTable
from litmine.entities.tagger import MentionTagger
from litmine.extraction.linking_evaluation import iter_annotated_documents
from litmine.store.artifact import STARTER_VECTORS, Artifact, fingerprint_file_input
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction

STAGE_VERSION = 1
_GNORMPLUS, _NLM_GENE_TEST = "genes/GNormPlus_Train.PubTator.xz", "genes/NLMgene_Test.PubTator.xz"
_TAGGER_FILES = (_GNORMPLUS, "genes/NLMgene_Train.PubTator.xz", "genes/BioRED_Train.PubTator.xz")
_PARTLY_ANNOTATED_FILE = "relations/PMtask_Relations_TrainingSet.xml.xz"
_TRAINING_FILES = (
    *_TAGGER_FILES,
    "genes/BioRED_Dev.PubTator.xz",
    "genes/BioRED_Test.PubTator.xz",
    _PARTLY_ANNOTATED_FILE,
)
"""A PMID in several files is taken from the first."""
_HELD_OUT_PMID_DIVISOR = 5
_TAGGER_FOLDS, _TAGGER_EPOCHS = 2, 5


def build_genes(data_directory: Path) -> tuple[Artifact, Scores]:
    dictionary = GeneDictionary(genes=build_dictionary(data_directory))
    model = build_linker(dictionary, build_training_papers(data_directory), data_directory)
    return model, {
        "GNormPlus, held out": litmine.evaluate(model.root, [data_directory / _GNORMPLUS]),
        "NLM-Gene test": litmine.evaluate(model.root, [data_directory / _NLM_GENE_TEST]),
    }


def build_dictionary(data_directory: Path) -> Artifact:
    directory = data_directory / "genes/dictionary"
    mesh_path = data_directory / "mesh/mtrees2022.bin.gz"
    inputs = list(map(fingerprint_file_input, [*sorted(directory.iterdir()), mesh_path]))
    transaction = ArtifactTransaction(
        RUNS_DIRECTORY / "genes-dictionary", BuildSpec("genes", STAGE_VERSION, {}, inputs)
    )
    if artifact := transaction.get_up_to_date_artifact():
        return artifact
    entries, organisms = read_dictionary_entries(directory), read_organism_names(mesh_path)
    files = GeneTable.from_entries(entries).save(transaction.files)
    files["organisms"] = transaction.files.put_table("organisms.parquet", organisms)
    return transaction.commit(files, counts={"entries": len(entries)})


def build_training_papers(data_directory: Path) -> list[TrainingPaper]:
    """Return all abstracts but NLM-Gene's test set and a fifth of GNormPlus, tagged.

    `starter:mentions` is trained on most of them, and makes too few errors there. So each fold is
    tagged by a smaller model that is trained without it.
    """

    def read_pmids(name: str) -> set[int]:
        return {document.pmid for document in iter_annotated_documents([data_directory / name])}

    held_out = read_pmids(_NLM_GENE_TEST)
    held_out |= {pmid for pmid in read_pmids(_GNORMPLUS) if pmid % _HELD_OUT_PMID_DIVISOR == 0}
    documents_by_pmid = {}
    for name in _TRAINING_FILES:
        for document in iter_annotated_documents([data_directory / name]):
            if document.pmid not in held_out:
                documents_by_pmid.setdefault(
                    document.pmid, (document, name != _PARTLY_ANNOTATED_FILE)
                )
    tagger_data = [
        *_TAGGER_FILES,
        "relations/regulatome-train.jsonl.xz",
        "proteins/bc2gm/train.tsv.gz",
    ]
    papers = []
    for fold in range(_TAGGER_FOLDS):
        pmids = [pmid for pmid in documents_by_pmid if pmid % _TAGGER_FOLDS == fold]
        tagger = litmine.train_mentions(
            [data_directory / name for name in tagger_data],
            RUNS_DIRECTORY / f"genes-tagger-{fold}",
            litmine.MentionSettings(epochs=_TAGGER_EPOCHS),
            clusters=litmine.WordClusters(STARTER_VECTORS),
            excluded_documents=set(map(str, [*pmids, *held_out])),
        )
        documents, completeness = zip(*map(documents_by_pmid.__getitem__, pmids), strict=True)
        papers += tag_training_papers(documents, completeness, MentionTagger.open(tagger))
    return papers


def build_linker(
    dictionary: GeneDictionary, papers: list[TrainingPaper], data_directory: Path
) -> Artifact:
    """Return an artifact with the files of `dictionary`, and a scorer trained on `papers`."""
    source = dictionary.artifact
    inputs = [
        *source.manifest.inputs,
        *(fingerprint_file_input(data_directory / name) for name in _TRAINING_FILES),
    ]
    transaction = ArtifactTransaction(
        RUNS_DIRECTORY / "genes", BuildSpec("genes", STAGE_VERSION, {}, inputs)
    )
    usage, scorer = train_linker(papers, dictionary)
    usage_rows = [
        {"name": name, "meaning": meaning, "count": count}
        for name in sorted(usage)
        for meaning, count in sorted(usage[name].items())
    ]
    store, document_ids = transaction.files, sorted(paper.document_id for paper in papers)
    files = {
        name: store.copy_file(file, source.files) for name, file in source.manifest.files.items()
    }
    files["usage"] = store.put_table("usage.parquet", pa.Table.from_pylist(usage_rows))
    files["weights"] = store.put_arrays("weights.npz", scorer._asdict())
    files["documents"] = store.put_json("documents.json", document_ids, indent=None)
    return transaction.commit(files, counts=source.manifest.counts | {"documents": len(papers)})
