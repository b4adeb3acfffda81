"""The bundled table of organisms: their taxa, and the words that papers use for them."""

import csv
from enum import StrEnum, auto
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class OrganismKind(StrEnum):
    MAMMAL = auto()
    VERTEBRATE = auto()
    INVERTEBRATE = auto()
    PLANT = auto()
    FUNGUS = auto()
    PROTIST = auto()
    BACTERIUM = auto()
    PATHOGEN = auto()
    """A bacterium or protist that infects mammals."""
    VIRUS = auto()


class Organism(NamedTuple):
    """A row of organisms.tsv, which has `|` between the values of a column."""

    taxa: tuple[int, ...]
    """Its NCBI Taxonomy id, then those of the strains that count as the same organism."""
    kind: OrganismKind
    prefixes: tuple[str, ...]
    """As in `hRad9` and `AtMYB2`."""
    names: tuple[str, ...]
    """Words that can qualify a gene name, as in `murine Mdm2`."""
    generic_names: tuple[str, ...]
    """Words such as `viral` that mean a paper's main organism of this `kind`, or else this one."""
    indirect_names: tuple[str, ...]
    """Cell lines, strains and words such as `patients`."""


@cache
def read_organisms() -> list[Organism]:
    lines = files(__package__).joinpath("organisms.tsv").read_text("utf-8").splitlines()
    return [
        Organism(
            tuple(map(int, row["taxa"].split("|"))),
            OrganismKind(row["kind"]),
            *(tuple(filter(None, row[column].split("|"))) for column in Organism._fields[2:]),
        )
        for row in csv.DictReader(lines, delimiter="\t", restval="")
    ]
