"""Grouping the names that one paper uses for the same protein."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from litmine.entities.gene_names import is_descriptive, normalize_gene_name
from litmine.entities.mention_types import MentionType
from litmine.entities.name_mentions import Definition, NameMention, PaperNames
from litmine.entities.name_variants import split_species_prefix, strip_affixes

_ALIAS_CUE = re.compile(
    r"(?: protein| gene)?(?:,| \(|,? which is|,? which we|, a protein) ?"
    r"(?:(?:(?:also|formerly|previously|originally|alternatively|otherwise|"
    r"here(?:in|after)?|now) )+"
    r"(?:known as|called|named|termed|designated(?: as)?|referred to as|renamed)"
    r"|renamed?|formerly|hereafter|alias|a\.?k\.?a\.?) "
)
_PLURAL = re.compile(r"(?:[A-Z]{2}|[a-z]{3}(?:ase|in|[eo]r|nel))s$")
_FURTHER_ALIAS = re.compile(r",? or |/")


class AliasGroup(NamedTuple):
    mentions: list[NameMention]
    names: list[str]
    """As written: symbols before descriptions, then the frequent and the short ones."""
    type_counts: Counter[MentionType]
    definition: Definition | None

    @classmethod
    def from_mentions(
        cls, mentions: list[NameMention], definitions: dict[str, Definition]
    ) -> AliasGroup:
        names = [mention.name for mention in mentions]
        counts = Counter(names) if len(set(names)) > 1 else {names[0]: 1}
        return cls(
            mentions,
            sorted(counts, key=lambda name: (" " in name, -counts[name], len(name), name)),
            Counter([mention.type for mention in mentions]),
            next((definitions[name] for name in counts if name in definitions), None),
        )

    @property
    def family_fraction(self) -> float:
        """The fraction of mentions tagged as a family or a complex, or 1 for a plural name."""
        if _PLURAL.search(self.names[0]):
            return 1
        family_count = self.type_counts[MentionType.FAMILY] + self.type_counts[MentionType.COMPLEX]
        return family_count / len(self.mentions)


def group_aliases(
    sentences: Sequence[str], paper_names: PaperNames, is_known: Callable[[str], bool]
) -> list[AliasGroup]:
    """Return the mentions of `paper_names` by protein, in order of first mention.

    `is_known` tells whether the dictionary has a name as written.
    """
    names = dict.fromkeys(mention.name for mention in paper_names.mentions)
    keys = {name: normalize_gene_name(name) for name in names}
    parents = {key: key for key in keys.values()}

    def find_root(key: str) -> str:
        while parents[key] != key:
            parents[key] = parents[parents[key]]
            key = parents[key]
        return key

    for first, second in (
        *((short, definition.long_form) for short, definition in paper_names.definitions.items()),
        *_iter_stated_aliases(sentences, paper_names.mentions, is_known),
        *_iter_affixed_names(keys, is_known),
    ):
        if first in keys and second in keys:
            parents[find_root(keys[second])] = find_root(keys[first])
    groups = defaultdict[str, list[NameMention]](list)
    for mention in paper_names.mentions:
        groups[find_root(keys[mention.name])].append(mention)
    return [AliasGroup.from_mentions(group, paper_names.definitions) for group in groups.values()]


def _iter_stated_aliases(
    sentences: Sequence[str], mentions: Sequence[NameMention], is_known: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    """Yield the names in `A, also known as B`, and in `A (B)` if either symbol is unknown."""
    follows_cue = False
    for first, second in pairwise(mentions):
        sentence = sentences[first.sentence_index]
        if first.sentence_index != second.sentence_index:
            follows_cue = False
            continue
        follows_cue = bool(
            _ALIAS_CUE.fullmatch(sentence, first.end, second.start)
            or (follows_cue and _FURTHER_ALIAS.fullmatch(sentence, first.end, second.start))
        )
        if follows_cue or (
            sentence[first.end : second.start] == " ("
            and sentence.startswith(")", second.end)
            and all(map(_is_tagged_symbol, (first, second)))
            and not (is_known(first.name) and is_known(second.name))
        ):
            yield first.name, second.name


def _is_tagged_symbol(mention: NameMention) -> bool:
    return (
        mention.type is MentionType.PROTEIN
        and not mention.is_annotated
        and not is_descriptive(mention.name)
        and len(mention.name) > 2
    )


def _iter_affixed_names(
    keys: dict[str, str], is_known: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    """Yield `(stem, name)` for each name such as `Foo1p` or `hFoo1` whose stem is in `keys`.

    A stem with the prefixes of two species is left apart from them.
    """
    names_by_key = {key: name for name, key in keys.items()}
    names_by_stem = defaultdict[str, list[str]](list)
    for name in keys:
        if not is_known(name):
            stem_keys = map(normalize_gene_name, strip_affixes(name))
            if stem_key := next((key for key in stem_keys if key in names_by_key), None):
                names_by_stem[names_by_key[stem_key]].append(name)
    for stem, names in names_by_stem.items():
        prefixes = list(map(split_species_prefix, names))
        is_one_species = len({prefix[0] for prefix in prefixes if prefix}) < 2
        for name, prefix in zip(names, prefixes, strict=True):
            if is_one_species or not prefix:
                yield stem, name
