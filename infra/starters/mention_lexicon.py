"""The lexicon of `starter:mentions`, from gene dictionaries, MeSH and SourceData captions."""

import csv
import gzip
import lzma
import re
import tarfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from litmine.entities.gold_mentions import AnnotatedSentence
from litmine.entities.lexicon import Lexicon, NameSource, transliterate_words
from litmine.entities.mention_types import MentionType

_VERTEBRATES = ("Homo_sapiens", "Mus_musculus")
_INVERTEBRATES = ("Drosophila_melanogaster", "Saccharomyces_cerevisiae")
_PLACEHOLDER_NAME = re.compile(
    r"(?i)uncharacterized|hypothetical|predicted|LOW QUALITY|RIKEN|rik$|cDNA|^Dmel|-P[A-Z]$"
    r"|^(?:LOC|Gm|CG|FLJ|MGC|DKFZ|Olfr|Vmn|A[A-Z]\d{4})\d|olfactory receptor|[:\\]"
)
_NAME_AFFIX = re.compile(r"^(?:protein|putative|probable) |(?: protein| homolog| precursor)$")
_MAX_NAME_LENGTH = 50
_WORD = re.compile(r"[^\W_]+")
_SOURCES_BY_MESH_BRANCH = {
    r"D12\.(?:776|644)|D08\.(?:811|244)|D06\.472\.699": NameSource.PROTEIN_HEADING,
    r"D(?:0[1-49]|1[03]|12\.125|06\.472\.[03])": NameSource.CHEMICAL,
    r"A11\.(?!284)": NameSource.CELL,
    r"[ABCEG]": NameSource.OTHER,
}
_SOURCES_BY_TYPE = {
    MentionType.PROTEIN: NameSource.ANNOTATED_GENE,
    MentionType.CHEMICAL: NameSource.CHEMICAL,
    MentionType.CELL_LINE: NameSource.CELL,
}
_MIN_TYPE_FRACTION = 0.3

type _Entries = Iterator[tuple[str, NameSource]]


def build_lexicon(data_directory: Path, captions: Sequence[AnnotatedSentence]) -> Lexicon:
    """Build the lexicon. The tagger must not be trained on `captions`, or it would overrate it."""
    dictionary_directory = data_directory / "genes/dictionary"
    entries = {
        *_read_genes(dictionary_directory),
        *_read_famplex(dictionary_directory / "famplex.tar.xz"),
        *_read_mesh(data_directory / "mesh/mtrees2022.bin.gz"),
        *_list_annotated_names(captions),
    }
    full_names = {name.lower() for name, source in entries if source == NameSource.DESCRIPTION}
    return Lexicon.from_entries(
        {
            "sources": list(entries),
            **_compute_caption_usage(captions),
            "name_usage": _compute_name_usage(full_names),
        }
    )


def _read_genes(directory: Path) -> _Entries:
    for organism in (*_VERTEBRATES, *_INVERTEBRATES):
        with lzma.open(directory / f"{organism}.gene_info.xz", "rt") as file:
            rows = [line.split("\t") for line in file if "\tprotein-coding\t" in line]
        for row in rows:
            full_names = [row[8], *row[13].split("|")]
            names_by_source = {
                NameSource.SYMBOL: [row[2]],
                NameSource.SYNONYM: row[4].split("|"),
                NameSource.DESCRIPTION: [
                    *full_names,
                    *(_NAME_AFFIX.sub("", name) for name in full_names),
                ],
            }
            for source, names in names_by_source.items():
                yield from (
                    (name, source if organism in _VERTEBRATES else NameSource.INVERTEBRATE)
                    for name in set(names)
                    if 1 < len(name) <= _MAX_NAME_LENGTH and not _PLACEHOLDER_NAME.search(name)
                )


def _read_famplex(path: Path) -> _Entries:
    """Yield FamPlex's names. An entity is a complex if it or one of its members has subunits."""
    with tarfile.open(path) as archive:
        tables = {
            Path(member.name).stem: list(csv.reader(file.read().decode().splitlines()))
            for member in archive
            if (file := archive.extractfile(member))
        }
    complexes = {row[4] for row in tables["relations"] if row[2] == "partof"}
    complexes |= {row[4] for row in tables["relations"] if row[0] == "FPLX" and row[1] in complexes}
    names = [(row[0].replace("_", " "), row[0]) for row in tables["entities"]]
    for name, *references in tables["grounding_map"]:
        identifiers = dict(zip(references[::2], references[1::2], strict=True))
        if "FPLX" in identifiers:
            names.append((name, identifiers["FPLX"]))
        elif identifiers.keys() & {"UP", "HGNC"}:
            yield name, NameSource.SYNONYM
    for name, entity in names:
        yield name, NameSource.COMPLEX if entity in complexes else NameSource.FAMILY


def _read_mesh(path: Path) -> _Entries:
    """Yield each heading in natural word order, and without its plural ending."""
    with gzip.open(path, "rt") as file:
        for heading, _, tree_number in (line.rpartition(";") for line in file):
            for branch, source in _SOURCES_BY_MESH_BRANCH.items():
                if re.match(branch, tree_number):
                    head, *modifiers = heading.split(", ")
                    for form in (head, head.removesuffix("s")):
                        yield " ".join([*reversed(modifiers), form]), source
                    break


def _list_annotated_names(captions: Sequence[AnnotatedSentence]) -> _Entries:
    type_counts = defaultdict[str, Counter[MentionType]](Counter)
    for caption in captions:
        for start, end, types in caption.spans:
            type_counts[caption.text[start:end].lower()].update(types)
    for name, counts in type_counts.items():
        for mention_type, source in _SOURCES_BY_TYPE.items():
            if len(name) > 1 and counts[mention_type] > _MIN_TYPE_FRACTION * counts.total():
                yield name, source


def _compute_caption_usage(
    captions: Sequence[AnnotatedSentence],
) -> dict[str, list[tuple[str, int]]]:
    """Bin each word's frequency with the fractions of it in gene, chemical and cell mentions."""
    words_by_type = defaultdict[MentionType | None, list[str]](list)
    for caption in captions:
        words_by_type[None] += _WORD.findall(caption.text)
        for start, end, types in caption.spans:
            words_by_type[min(types)] += _WORD.findall(caption.text, start, end)
    counts = {key: _count_spellings(words) for key, words in words_by_type.items()}
    gene_usage, other_usage = [], []
    for word, count in counts[None].items():
        gene, chemical, cell = (min(counts[key][word] / count, 1) for key in _SOURCES_BY_TYPE)
        gene_usage.append((word, -int(-4 * gene // 1) + 5 * (1 + (count > 3) + (count > 13))))
        other_usage.append((word, round(3 * chemical) + 4 * round(3 * cell)))
    return {"gene_usage": gene_usage, "other_usage": other_usage}


def _count_spellings(words: Sequence[str]) -> Counter[str]:
    """Count `words` in the form that their keys are computed from, so that no two share a key."""
    counts, normalized_counts = Counter(words), Counter[str]()
    spellings = transliterate_words(pa.array(list(counts), pa.string())).to_pylist()
    for spelling, count in zip(spellings, counts.values(), strict=True):
        normalized_counts[spelling.lower()] += count
    return normalized_counts


def _compute_name_usage(full_names: set[str]) -> list[tuple[str, int]]:
    """Bin the number of `full_names` that contain each word, and the fraction that end with it."""
    name_words = [words for name in full_names if (words := _WORD.findall(name))]
    counts = Counter(word for words in name_words for word in words)
    last_counts = Counter(words[-1] for words in name_words)
    return [
        (
            word,
            1
            + (count > 2)
            + (count > 20)
            + (count > 200)
            + 5 * round(2 * last_counts[word] / count),
        )
        for word, count in counts.items()
    ]
