"""The recipe of `starter:mentions`."""

import zlib
from pathlib import Path

import litmine
from infra.starters.install import RUNS_DIRECTORY, Scores
from infra.starters.mention_lexicon import build_lexicon
from infra.starters.ppi import extract_split
from litmine.entities.gold_mentions import AnnotatedSentence
from litmine.entities.training_data import find_mention_files, read_annotated_sentences
from litmine.store.artifact import STARTER_VECTORS, Artifact

_BIONLP_DATASETS = ("2009-ge", "2011-epi", "2011-id", "2013-ge", "2013-pc")
_EPOCHS = 15
_CAPTION_PARTS = 8
"""The CRF is trained on one part of SourceData's papers. The others are in the lexicon."""
_HELD_OUT_PMID_DIVISOR = 5
"""Multiples of it in RegulaTome and GNormPlus are left for tuning the models that use the tags."""


def build_mentions(data_directory: Path) -> tuple[Artifact, Scores]:
    genes, relations = data_directory / "genes", data_directory / "relations"
    bc2gm, sourcedata = (
        data_directory / "proteins/bc2gm",
        data_directory / "methods/sourcedata.tar.gz",
    )
    archives = [relations / f"bionlp-{name}.tar.xz" for name in _BIONLP_DATASETS]
    partly_held_out = [
        relations / "regulatome-train.jsonl.xz",
        genes / "GNormPlus_Train.PubTator.xz",
    ]
    test_paths = {
        "NLM-Gene test": genes / "NLMgene_Test.PubTator.xz",
        "BioRED test": genes / "BioRED_Test.PubTator.xz",
        "RegulaTome devel": relations / "regulatome-devel.jsonl.xz",
    }
    held_out = _read_sentences(
        *test_paths.values(),
        genes / "BioRED_Dev.PubTator.xz",
        *(extract_split(archive, "devel") for archive in archives),
    ) + [
        sentence
        for sentence in _read_sentences(*partly_held_out)
        if int(sentence.document) % _HELD_OUT_PMID_DIVISOR == 0
    ]
    lexicon_captions = [
        caption
        for caption in _read_sentences(sourcedata)
        if zlib.crc32(caption.document.encode()) % _CAPTION_PARTS
    ]
    model = litmine.train_mentions(
        [
            *partly_held_out,
            genes / "NLMgene_Train.PubTator.xz",
            genes / "BioRED_Train.PubTator.xz",
            *(extract_split(archive, "train") for archive in archives),
            bc2gm / "train.tsv.gz",
            bc2gm / "devel.tsv.gz",
            sourcedata,
        ],
        RUNS_DIRECTORY / "mentions",
        litmine.MentionSettings(epochs=_EPOCHS),
        clusters=litmine.WordClusters(STARTER_VECTORS),
        lexicon=build_lexicon(data_directory, lexicon_captions),
        excluded_documents={sentence.document for sentence in (*held_out, *lexicon_captions)},
    )
    test_paths["BC2GM test"] = bc2gm / "test.tsv.gz"
    return model, {name: litmine.evaluate(model.root, [path]) for name, path in test_paths.items()}


def _read_sentences(*paths: Path) -> list[AnnotatedSentence]:
    return read_annotated_sentences(find_mention_files(paths))
