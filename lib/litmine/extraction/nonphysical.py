"""Constructions that use the words of an interaction, but state none between two proteins.

The relation model learns from molecular biology, where they are rare. They are common elsewhere.
"""

import re
from collections.abc import Sequence

from litmine.entities.entity_linking import LinkedMention
from litmine.extraction.coordination import find_mention_lists

_CONTEXT_LENGTH = 60
_NUCLEIC_ACID = (
    r"(?:promoter|enhancer|silencer|intron|transcript|(?:pre-)?mRNA|UTR|untranslated region"
    r"|(?:regulatory|upstream|flanking) (?:region|element|sequence)|transcription\w* start site"
    r"|respons(?:e|ive)[ -]element)s?|locus|loci"
)
_NON_PROTEIN_SUFFIX = re.compile(
    rf"""\)?(?:
      [ -](?:(?:gene|proximal|distal|core|minimal|[35]['′’])[ -]?)*(?:{_NUCLEIC_ACID})
          \b(?![ -](?:bind|bound|complex))
    | [ ](?:gene[ ])?(?:genotype|polymorphism|haplotype|allele|SNP|rs\d+|[ms][ih]RNA|ratio)s?\b
    | (?:\(?[+⁺]\)?|[ -](?:positive|negative|expressing|high|low))?
          [ ](?:(?:T|B|NK|dendritic|stem|helper|regulatory|memory)[ -])*(?:cells|lymphocytes)\b
    )""",
    re.VERBOSE,
)
_NON_PROTEIN_PREFIX = re.compile(
    rf"\b(?:{_NUCLEIC_ACID})(?: (?:region|element|sequence)s?)?(?: \(\w+\))? (?:of|for)"
    r"(?: (?:the|both|its|human|mouse|murine|endogenous|target|genes?)){0,3},? $"
)
_DNA_TARGET_PREFIX = re.compile(r"\b(?:to|at|on|onto|binds?|bound|occup\w+) (?:the )?(?:\w+ )?$")
_GENE_SUFFIX = re.compile(r" (?:target )?genes?\b(?! product)")

_MOLECULAR_CUE = re.compile(
    r"(?i)\bbind|\bbound|complex|dimer|precipitat|co-?ip|pull(?:ed|s)?[ -]?down|hybrid|physical"
    r"|domain|terminus|residue|recruit|substrate|(?:yl|uitin)at(?:e[sd]?|ing)\b|in vitro|ligand"
)
_STATISTICAL_CUE = re.compile(
    r"(?i:genetic(?:ally)? (?:interact|associat)|interacts? genetically|synthetic(?:ally)? "
    r"(?:lethal|sick)|epista[st]|genotype|polymorphism|haplotype|odds|hazard|regression|cohort"
    r"|(?:positive|negative|inverse|independent|significant|statistical)(?:ly)? associat"
    r"|multivariate|\brisk\b|\bpredict(?:ing|or)|\bp ?[<=>≤] ?0?\.\d)|\bSNPs?\b|\brs\d{3}|95% ?CI"
)
_CLINICAL_CUE = re.compile(
    r"(?i)\b(?:patients?|subjects|participants|women|men|children|adults|serum|circulating"
    r"|plasma(?! membrane)|blood|urinary|CSF|prognos\w+|cases|tumou?rs|correlat\w+|levels?"
    r"|concentrations?|(?:over)?expression|mutations|status|positivity|amplification)\b"
)
_INTERACTION_WORD = re.compile(r"(?i)interact|partner")
_FUSION_GAP = re.compile(
    r"(?:\W+\w+){0,4}?\W+fused (?:in[ -]frame )?(?:to|with)(?: the(?: [\w-]+){0,4}?)?(?: of)? "
)
_FUSION_PREFIX = re.compile(r"(?:fusions?|chim[ae]+ras?)(?: proteins?)? (?:of|between)(?: \w+)? $")
_NAME_CHAIN_GAP = re.compile(r"(?:[/:\u2010-\u2014-][^\s/:-]+)*[/:\u2010-\u2014-]")
_PATHWAY_SUFFIX = re.compile(
    r"\S* (?:pathway|axis|axes|signal+ing(?! complex)|cascade|ratio|circuit|double|chim[ae]+r)"
)


def find_non_protein_mentions(text: str, mentions: Sequence[LinkedMention]) -> set[int]:
    """Return the indices of the names that stand for DNA, RNA, a genotype or a type of cell.

    A cue extends to a whole list, as in `the promoters of A and B`.
    """
    non_protein_indices = set[int]()
    for indices in find_mention_lists(text, mentions):
        start, end = mentions[indices[0]].start, mentions[indices[-1]].end
        prefix = text[max(start - _CONTEXT_LENGTH, 0) : start]
        if _NON_PROTEIN_PREFIX.search(prefix) or (
            _GENE_SUFFIX.match(text, end) and _DNA_TARGET_PREFIX.search(prefix)
        ):
            non_protein_indices.update(indices)
        for index in indices:
            if match := _NON_PROTEIN_SUFFIX.match(text, mentions[index].end):
                is_shared = match[0].endswith(("s", "loci")) and index == indices[-1]
                non_protein_indices.update(indices if is_shared else [index])
    return non_protein_indices


def is_statistical_sentence(text: str) -> bool:
    """Return whether `text` is about a statistical or genetic association, and no physical one."""
    if _MOLECULAR_CUE.search(text):
        return False
    return bool(_STATISTICAL_CUE.search(text)) or (
        "associat" in text
        and bool(_CLINICAL_CUE.search(text))
        and not _INTERACTION_WORD.search(text)
    )


def is_nonphysical_pair(text: str, first: LinkedMention, second: LinkedMention) -> bool:
    """Return whether two mentions, in text order, are parts of one fusion, pathway or ratio."""
    gap = text[first.end : second.start]
    if len(gap) > 2 * _CONTEXT_LENGTH:
        return False
    if _NAME_CHAIN_GAP.fullmatch(gap):
        return bool(_PATHWAY_SUFFIX.match(text, second.end))
    if gap in (" and ", " with ", " to "):
        return bool(_FUSION_PREFIX.search(text, max(first.start - _CONTEXT_LENGTH, 0), first.start))
    return "fused" in gap and bool(_FUSION_GAP.fullmatch(gap))
