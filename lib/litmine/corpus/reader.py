"""Reading a corpus one shard at a time."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.schema import (
    CITATION_SCHEMA,
    FULL_TEXT_BIT,
    LIVE_SCHEMA,
    Shard,
    compute_document_hash,
)
from litmine.corpus.selection import Selection
from litmine.corpus.settings import CorpusSettings
from litmine.corpus.stored_document import StoredDocument, iter_table_documents
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import PathLike

_PASSAGE_FIELDS = ["kind", "section", "label", "text", "mentions"]
ID_COLUMNS = ("id", "pmcid", "doi")
_TOKEN_FIELDS = ["tokens", "sentence_lengths"]
_ID_FIELDS = ["pmid_key", "pmcid", "doi", "name"]


class EncodedSentences(NamedTuple):
    """Consecutive sentences: concatenated indices into a word list, and tokens per sentence."""

    tokens: np.ndarray
    lengths: np.ndarray

    def count_words(self, words: pa.StringArray) -> pa.Table:
        """Return the frequency of each of `words`, as the columns `word` and `count`."""
        return pa.table({"word": words, "count": np.bincount(self.tokens, minlength=len(words))})


@dataclass(frozen=True)
class ShardReader:
    """Reads a shard's live, selected rows. It holds no data, so it is cheap to send to a worker."""

    files: BlobStore
    shard: Shard
    selection: Selection
    unindexed: bool = False
    """Whether a MeSH selection also includes documents that have no MeSH headings yet."""

    @property
    def counts(self) -> Counter[str]:
        """The counts stored in the shard table, which `compute_counts` produced."""
        return Counter(self.shard.counts)

    @property
    def estimated_token_count(self) -> int:
        """An estimate of the shard's token count, including unselected rows."""
        return self.shard.passages.size // 3

    @property
    def state_fingerprint(self) -> str:
        """A fingerprint of the selected rows and of the PubMed metadata merged into them."""
        return compute_fingerprint(
            self.shard.id, self.shard.live, self.selection.fingerprint, self.unindexed
        )

    def _read_live_documents(self, columns: Sequence[str]) -> pa.Table:
        """Return `columns` of the live documents, with their PubMed metadata merged in."""
        columns = list(dict.fromkeys([*columns, *self.selection.columns]))
        state_columns = [name for name in LIVE_SCHEMA.names if name not in CITATION_SCHEMA.names]
        citation_columns = [name for name in columns if name in CITATION_SCHEMA.names]
        assert self.shard.live is not None
        live_rows = self.files.read_table(self.shard.live, state_columns + citation_columns)
        stored_rows = self.files.read_table(self.shard.documents, columns).take(live_rows["row"])
        merged_columns = {name: stored_rows[name] for name in columns} | {
            name: live_rows[name] for name in state_columns
        }
        for name in citation_columns:
            if live_rows[name].null_count < len(live_rows):
                merge_values = pc.or_kleene if name == "retracted" else pc.coalesce
                merged_columns[name] = merge_values(live_rows[name], stored_rows[name])
        merged_columns["retracted"] = merged_columns["retracted"].fill_null(False)
        return pa.table(merged_columns)

    def _read_selected_documents(self, columns: Sequence[str] = ()) -> pa.Table:
        documents = self._read_live_documents(columns)
        return documents.filter(
            self.selection.compute_document_mask(documents, unindexed=self.unindexed)
        )

    def _read_passages(self, columns: Sequence[str]) -> pa.Table:
        column_names = list(dict.fromkeys(["document", "kind", *columns]))
        return self.files.read_table(self.shard.passages, column_names)

    def _filter_passages(self, documents: pa.Table, passages: pa.Table) -> pa.Table:
        """Return the rows of `passages` that belong to `documents` and pass the selection."""
        keep_mask = np.isin(passages["document"].to_numpy(), documents["row"].to_numpy())
        keep_mask &= self.selection.compute_passage_mask(passages)
        return passages if keep_mask.all() else passages.filter(keep_mask)

    def read_pmcids(self) -> list[str]:
        return list(self._read_selected_documents(["pmcid"])["pmcid"].drop_null().to_pylist())

    def read_words(self) -> pa.StringArray:
        return self.files.read_table(self.shard.words, ["word"])["word"].combine_chunks()

    def read_text(self) -> tuple[pa.StringArray, EncodedSentences]:
        """Return the shard's word list, and the selected sentences as indices into it."""
        passages = self._filter_passages(
            self._read_selected_documents(), self._read_passages(_TOKEN_FIELDS)
        )
        return self.read_words(), EncodedSentences(
            *(_flatten_lists(passages[name]) for name in _TOKEN_FIELDS)
        )

    def read_tokenized_passages(self) -> pa.Table:
        """Return each selected passage's tokens, shard row (`passage`) and document `id`."""
        documents = self._read_selected_documents(_ID_FIELDS)
        all_passages = self._read_passages(_TOKEN_FIELDS)
        indexed_passages = all_passages.append_column(
            "passage", pa.array(np.arange(len(all_passages)))
        )
        passages = self._filter_passages(documents, indexed_passages)
        document_indices = pc.index_in(passages["document"], documents["row"])
        return passages.append_column("id", _compute_ids(documents)[0].take(document_indices))

    def count_words(self) -> pa.Table:
        """Return the stored word counts if they cover exactly the selection, or else recount."""
        stored_counts = self.files.read_table(self.shard.words)
        if self.unindexed or pc.sum(stored_counts["count"]).as_py() != self.counts["tokens"]:
            words, sentences = self.read_text()
            return sentences.count_words(words).filter(pc.field("count") > 0)
        return stored_counts

    def compute_counts(self) -> Counter[str]:
        """Return this shard's contribution to the manifest's `counts`."""
        live_documents = self._read_live_documents(["left_out", "richness"])
        rejections = self.selection.compute_rejections(live_documents)
        documents = live_documents.filter(self.selection.compute_document_mask(live_documents))
        passages = self._filter_passages(documents, self._read_passages(["sentence_lengths"]))
        lengths = _flatten_lists(passages["sentence_lengths"])
        counts = Counter(
            {f"unselected.{reason}": int(mask.sum()) for reason, mask in rejections.items()}
        )
        counts.update(
            live_documents=len(live_documents),
            documents=len(documents),
            full_texts=int((documents["richness"].to_numpy() >= FULL_TEXT_BIT).sum()),
            passages=len(passages),
            sentences=len(lengths),
            tokens=int(lengths.sum()),
        )
        for omitted_counts in documents["left_out"].drop_null().to_pylist():
            for reason, omitted_count in omitted_counts:
                counts[f"left_out.{reason}"] += omitted_count
        return +counts

    def read_metadata(self) -> pa.Table:
        """Return each document's `ID_COLUMNS`, year, richness, retraction flag, dates and hash.

        No passage text is read.
        """
        documents = self._read_selected_documents([*_ID_FIELDS, "richness", "content"])
        ids = dict(
            zip(
                ID_COLUMNS,
                [_compute_ids(documents)[0], documents["pmcid"], documents["doi"]],
                strict=True,
            )
        )
        metadata = {name: documents[name] for name in ("year", "richness", "retracted")}
        return pa.table(ids | metadata | _build_change_columns(documents))

    def table(self, only: Collection[str] | None = None) -> pa.Table:
        """Return one row per document, or per id in `only`, with the passages nested."""
        documents = self._read_selected_documents([*CITATION_SCHEMA.names, *_ID_FIELDS, "content"])
        if only is not None:
            documents = documents.filter(
                pc.is_in(_compute_ids(documents)[0], pa.array(list(only), pa.string()))
            )
        all_passages = self._read_passages([*_PASSAGE_FIELDS, "sentence_starts", "sentence_ends"])
        passages = self._filter_passages(documents, all_passages)
        ids, pmids = _compute_ids(documents)
        titles = all_passages.filter(pc.equal(all_passages["kind"], "title"))
        return pa.table(
            {
                "id": ids,
                "pmid": pmids,
                "pmcid": documents["pmcid"],
                "doi": documents["doi"],
                "title": titles["text"].take(pc.index_in(documents["row"], titles["document"])),
                "year": documents["year"],
                "journal": documents["journal"],
                "mesh": _extract_descriptor_ids(documents["mesh"].combine_chunks()),
                "mesh_headings": documents["mesh"],
                "mesh_concepts": documents["concepts"],
                "license": documents["license"],
                "retracted": documents["retracted"],
                **_build_change_columns(documents),
                "passages": _nest_passages(passages, documents["row"].to_numpy()),
            }
        )

    def iter_documents(self, ids: Collection[str] | None = None) -> Iterator[StoredDocument]:
        """Yield the rows of `table(ids)` as records."""
        return iter_table_documents(self.table(ids))


def _compute_ids(documents: pa.Table) -> tuple[pa.ChunkedArray, pa.StringArray]:
    """Return each document's preferred id (PMID, PMCID, DOI or source name), and its PMID."""
    pmid_numbers = documents["pmid_key"].to_numpy() + documents["linked_pmid"].to_numpy()
    pmids = pa.array(pmid_numbers, mask=pmid_numbers == 0).cast(pa.string())
    return pc.coalesce(
        pmids, documents["pmcid"], _format_doi_ids(documents), documents["name"]
    ), pmids


def _format_doi_ids(documents: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise("doi:", documents["doi"], "")


def get_id_aliases(documents: pa.Table) -> list[pa.ChunkedArray]:
    """Return the nullable `id`, PMCID and `doi:` id columns of a table with `ID_COLUMNS`."""
    return [documents["id"], documents["pmcid"], _format_doi_ids(documents)]


def _build_change_columns(documents: pa.Table) -> dict[str, pa.Array]:
    """Return the columns `first_seen`, `changed` and `hash`."""
    digests = compute_document_hash(
        documents["content"].to_numpy(), documents["lent_content"].to_numpy()
    )
    dates = {name: documents[name].cast(pa.date32()) for name in ("first_seen", "changed")}
    return dates | {
        "hash": pa.array([f"{digest:016x}" for digest in digests.tolist()], pa.string())
    }


def _flatten_lists(lists: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.list_flatten(lists).to_numpy())


def _extract_descriptor_ids(headings: pa.ListArray) -> pa.ListArray:
    """Return the non-null MeSH ids of each document's `headings`."""
    ids = headings.flatten().field("id")
    document_indices = pc.list_parent_indices(headings).filter(ids.is_valid()).to_numpy()
    list_offsets = np.searchsorted(document_indices, np.arange(len(headings) + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(list_offsets, ids.drop_null())


def _nest_passages(passages: pa.Table, document_rows: np.ndarray) -> pa.ListArray:
    """Return one list of passage structs for each of the ascending `document_rows`."""
    sentence_starts = passages["sentence_starts"]
    span_values = np.column_stack(
        [_flatten_lists(sentence_starts), _flatten_lists(passages["sentence_ends"])]
    ).ravel()
    sentence_spans = pa.ListArray.from_arrays(
        np.arange(0, len(span_values) + 1, 2, dtype=np.int32), span_values
    )
    sentence_offsets = np.cumsum(
        np.append(0, pc.list_value_length(sentence_starts).to_numpy()), dtype=np.int32
    )
    fields = [passages[name].combine_chunks() for name in _PASSAGE_FIELDS]
    structs = pa.StructArray.from_arrays(
        [*fields, pa.ListArray.from_arrays(sentence_offsets, sentence_spans)],
        [*_PASSAGE_FIELDS, "sentences"],
    )
    passage_offsets = np.append(
        np.searchsorted(passages["document"].to_numpy(), document_rows), len(passages)
    )
    return pa.ListArray.from_arrays(passage_offsets.astype(np.int32), structs)


def read_shards(artifact: Artifact) -> list[Shard]:
    return [Shard(**row) for row in artifact.table("shards").to_pylist(maps_as_pydicts="strict")]


@dataclass(frozen=True)
class Corpus:
    """One version of a corpus. Later refreshes do not affect what it reads."""

    artifact: Artifact
    selection: Selection

    @classmethod
    def open(cls, uri: PathLike) -> Corpus:
        if isinstance(uri, Corpus):
            return uri
        artifact = Artifact.open(uri, "corpus")
        descriptors = artifact.table("mesh") if "mesh" in artifact.manifest.files else None
        return cls(artifact, Selection(CorpusSettings(**artifact.manifest.settings), descriptors))

    def __fspath__(self) -> str:
        return self.artifact.name

    def shards(self, *, unindexed: bool = False) -> list[ShardReader]:
        """Return a reader for each shard that has live rows.

        With `unindexed`, a MeSH selection also includes documents that have no MeSH headings yet.
        """
        return [
            ShardReader(self.artifact.files, shard, self.selection, unindexed)
            for shard in read_shards(self.artifact)
            if shard.live
        ]

    def iter_documents(self, *, unindexed: bool = False) -> Iterator[StoredDocument]:
        for shard in self.shards(unindexed=unindexed):
            yield from shard.iter_documents()

    def documents(self, *, unindexed: bool = False) -> Iterator[dict[str, Any]]:
        """Yield each document as a dict with the exported fields of docs/formats.md."""
        for document in self.iter_documents(unindexed=unindexed):
            yield document.to_dict()
