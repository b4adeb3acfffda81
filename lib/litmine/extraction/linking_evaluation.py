"""Scoring linking from raw text: each document's set of NCBI Gene ids against the annotated set."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

from litmine.corpus.stored_document import DocumentContent
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_entry import HUMAN_TAXON, normalize_identifier
from litmine.entities.tagger import MentionTagger
from litmine.errors import InputError
from litmine.extraction.mentions import MentionSentence, extract_mentions
from litmine.extraction.segmentation import segment_documents
from litmine.sources.document import Document
from litmine.sources.format_detection import iter_record_chunks, read_chunk_documents
from litmine.sources.input_discovery import find_inputs
from litmine.store.location import PathLike
from litmine.training.metrics import compute_overlap_metrics

GENE_ANNOTATION_TYPE = re.compile(r"(?i)gene(?:[_ ]?or[_ ]?gene[_ ]?product)?|protein|ggp")
_GOLD_IDENTIFIER = re.compile(r"([^,;|(]+)(?:\((?i:tax):(\d+)\))?")
_BATCH_SIZE = 256


class GoldGene(NamedTuple):
    key: str
    taxon: int | None
    """From a suffix such as `(Tax:10090)`, which GNormPlus gives the genes that are not human."""


def parse_gold_genes(identifier: str | None) -> list[GoldGene]:
    """Return the NCBI Gene ids in an annotation's `identifier`, such as `4086,4090`."""
    return [
        GoldGene(key, int(taxon) if taxon else None)
        for text, taxon in _GOLD_IDENTIFIER.findall(identifier or "")
        if (key := normalize_identifier(text)) and key.startswith("ncbigene:")
    ]


def iter_annotated_documents(data: Sequence[PathLike]) -> Iterator[Document]:
    for source in find_inputs(data).sources:
        for chunk in iter_record_chunks(source, Counter()):
            yield from read_chunk_documents(source, chunk)


def segment_raw_text(documents: Sequence[Document]) -> list[DocumentContent]:
    """Return the sentences of `documents`, without their annotations."""
    return segment_documents(
        [
            replace(document, passages=[p._replace(mentions=()) for p in document.passages])
            for document in documents
        ]
    )


def score_linking(
    dictionary: GeneDictionary, tagger: MentionTagger, data: Sequence[PathLike]
) -> dict[str, float]:
    """Return precision, recall and F1, pooled over the documents that the linker did not train on.

    If it trained on all of them, all are scored. The baseline links each tagged name to the first
    human gene of `GeneDictionary.find_entries`.
    """
    documents, artifact = list(iter_annotated_documents(data)), dictionary.artifact
    if not any(map(_get_gold_genes, documents)):
        raise InputError(
            f"{data[0]}: no annotation has the type Gene and an NCBI Gene id. "
            "Give a PubTator or BioC file that has both."
        )
    training_ids = set(artifact.files.read_json(artifact.manifest.files["documents"]))
    unseen = [document for document in documents if document.id not in training_ids]
    scored = unseen or documents
    predictions = (
        sentences
        for batch in batched(scored, _BATCH_SIZE, strict=False)
        for sentences in extract_mentions(segment_raw_text(batch), tagger, dictionary, Counter())
    )
    return compute_linking_metrics(scored, predictions, dictionary) | {
        "documents": len(scored),
        "documents_seen_in_training": len(scored) - len(unseen),
    }


def compute_linking_metrics(
    documents: Sequence[Document],
    predictions: Iterable[Sequence[MentionSentence]],
    dictionary: GeneDictionary,
) -> dict[str, float]:
    gold_by_document = list(map(_get_gold_genes, documents))
    has_taxon_suffixes = any(gene.taxon for genes in gold_by_document for gene in genes)

    def is_human(gene: GoldGene) -> bool:
        entry = dictionary.get_entry(gene.key)
        return entry.taxon == HUMAN_TAXON if entry else has_taxon_suffixes and not gene.taxon

    totals = {prefix: [0, 0, 0] for prefix in ("", "human_", "baseline_", "baseline_human_")}
    for gold, sentences in zip(gold_by_document, predictions, strict=True):
        mentions = [
            m for sentence in sentences for m in (*sentence.mentions, *sentence.other_mentions)
        ]
        entries = [mention.entry for mention in mentions if mention.entry and mention.entry.gene_id]
        baseline = {
            next((e.key for e in dictionary.find_entries(name, HUMAN_TAXON) if e.gene_id), "")
            for name in {mention.name for mention in mentions if mention.key}
        } - {""}
        all_gold, human_gold = ({g.key for g in genes} for genes in (gold, filter(is_human, gold)))
        for prefix, predicted, expected in [
            ("", {entry.key for entry in entries}, all_gold),
            ("human_", {entry.key for entry in entries if entry.taxon == HUMAN_TAXON}, human_gold),
            ("baseline_", baseline, all_gold),
            ("baseline_human_", baseline, human_gold),
        ]:
            for index, keys in enumerate((predicted & expected, predicted, expected)):
                totals[prefix][index] += len(keys)
    return {
        prefix + name: value
        for prefix, counts in totals.items()
        for name, value in compute_overlap_metrics(*counts).items()
        if name == "f1" or not prefix.startswith("baseline")
    }


def _get_gold_genes(document: Document) -> list[GoldGene]:
    return [
        gene
        for passage in document.passages
        for mention in passage.mentions
        if GENE_ANNOTATION_TYPE.fullmatch(mention.type)
        for gene in parse_gold_genes(mention.identifier)
    ]
