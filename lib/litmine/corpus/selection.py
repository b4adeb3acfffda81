"""Filters on live documents and passages. They apply on read, so a change needs no ingestion."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.settings import CorpusSettings
from litmine.sources.licenses import LICENSE_CHOICES
from litmine.store.hashing import compute_fingerprint

NOT_INDEXED = "no_mesh_yet"


def _to_mask(values: pa.ChunkedArray | pa.Array) -> np.ndarray:
    return np.asarray(values.fill_null(False).to_numpy(zero_copy_only=False))


@dataclass(frozen=True)
class Selection:
    settings: CorpusSettings = field(default_factory=CorpusSettings)
    descriptors: pa.Table | None = None

    @cached_property
    def fingerprint(self) -> str:
        descriptors = self.descriptors and self.descriptors.to_pydict()
        return compute_fingerprint(self.settings.model_dump(), descriptors)

    @property
    def columns(self) -> list[str]:
        """The document columns that `compute_rejections` reads."""
        return ["year", "license", "retracted", *(["mesh"] if self.settings.mesh else [])]

    def compute_rejections(self, documents: pa.Table) -> dict[str, np.ndarray]:
        """Return, by reason, a mask of the documents for which it is the first failed filter."""
        settings, rejections = self.settings, {}
        if not settings.retracted:
            rejections["retracted"] = _to_mask(documents["retracted"])
        if settings.min_year is not None or settings.max_year is not None:
            years = documents["year"].fill_null(-1).to_numpy()
            rejections["year"] = (years < (settings.min_year or 0)) | (
                years > (settings.max_year or 9999)
            )
        if settings.license:
            codes = [code for choice in settings.license for code in LICENSE_CHOICES[choice]]
            rejections["license"] = ~_to_mask(
                pc.is_in(documents["license"], pa.array(codes, pa.string()))
            )
        if self.descriptors is not None:
            mesh = documents["mesh"].combine_chunks()
            headings, document_indices = mesh.flatten(), pc.list_parent_indices(mesh).to_numpy()
            # Names change between years, and some inputs and trees lack ids: either may match.
            matches_id = pc.is_in(headings.field("id"), self.descriptors["id"].drop_null())
            matches_name = pc.is_in(headings.field("name"), self.descriptors["name"])
            all_indices = np.arange(len(documents))
            rejections[NOT_INDEXED] = ~np.isin(all_indices, document_indices)
            rejections["mesh"] = ~np.isin(
                all_indices, document_indices[_to_mask(pc.or_(matches_id, matches_name))]
            )
        is_rejected = np.zeros(len(documents), bool)
        for reason, is_failed in rejections.items():
            rejections[reason] = is_failed & ~is_rejected
            is_rejected |= is_failed
        return rejections

    def compute_document_mask(self, documents: pa.Table, *, unindexed: bool = False) -> np.ndarray:
        """Return a mask of the selected documents. `unindexed` admits those without MeSH."""
        keep_mask = np.ones(len(documents), bool)
        for reason, is_rejected in self.compute_rejections(documents).items():
            if not (unindexed and reason == NOT_INDEXED):
                keep_mask &= ~is_rejected
        return keep_mask

    def compute_passage_mask(self, passages: pa.Table) -> np.ndarray:
        if not self.settings.kinds:
            return np.ones(len(passages), bool)
        return _to_mask(pc.is_in(passages["kind"], pa.array(self.settings.kinds)))
