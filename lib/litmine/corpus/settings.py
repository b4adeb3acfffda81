"""The settings of `litmine corpus`."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from litmine.settings import Settings
from litmine.sources.document import PassageKind
from litmine.sources.licenses import LICENSE_CHOICES

SELECTION_FIELDS = ("mesh", "mesh_tree", "min_year", "max_year", "license", "retracted", "kinds")
"""The settings that a refresh keeps unless they are given."""


class CorpusSettings(Settings):
    mesh: tuple[str, ...] = ()
    """Keep papers indexed under these MeSH subtrees: tree numbers, names, ids or 'molecular'."""
    mesh_tree: str | None = None
    """The MeSH tree: mtrees.bin, descriptor XML, a table, or the output of `fetch mesh`."""
    min_year: int | None = Field(None, ge=0, le=9999)
    """Keep papers of this year or later."""
    max_year: int | None = Field(None, ge=0, le=9999)
    """Keep papers of this year or earlier."""
    license: tuple[str, ...] = ()
    """Keep papers under these licences: codes such as 'CC BY', 'commercial' or 'unstated'."""
    retracted: bool = True
    """Keep retracted papers."""
    kinds: tuple[PassageKind, ...] = ()
    """Keep only passages of these kinds."""
    reset_selection: bool = Field(False, exclude=True)
    """Drop the filters of the corpus in --out that are not given again. Otherwise they are kept."""
    skip_damaged: bool = False
    """Skip and list damaged files, instead of failing after the readable files are saved."""
    max_drop: float = Field(0.02, ge=0, le=1)
    """Stop a refresh that would remove more than this fraction of the documents; 1 allows any."""

    @field_validator("license")
    @classmethod
    def _normalize_licenses(cls, requested: tuple[str, ...]) -> tuple[str, ...]:
        canonical_names = {name.lower().replace(" ", "-"): name for name in LICENSE_CHOICES}
        names = [canonical_names.get("-".join(name.lower().split())) for name in requested]
        if None in names:
            raise ValueError(f"choose from {', '.join(LICENSE_CHOICES)}")
        return tuple(filter(None, names))

    @model_validator(mode="after")
    def _require_mesh_tree(self) -> Self:
        if self.mesh and not self.mesh_tree:
            raise ValueError("--mesh needs --mesh-tree FILE; `litmine fetch mesh` downloads one")
        return self
