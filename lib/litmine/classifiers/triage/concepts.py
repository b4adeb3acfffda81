"""Concepts by which curation teams define their scope, as patterns that match the start of a word.

A concept pools many words into one feature, so a few decisions are enough to estimate its weight.
"""

import re
from functools import lru_cache

_AMINO_ACIDS = "Ala|Arg|Asn|Asp|Cys|Gln|Glu|Gly|His|Ile|Leu|Lys|Met|Phe|Pro|Ser|Thr|Trp|Tyr|Val"
_SUBSTITUTION = re.compile(
    rf"(?:p\.)?(?:[AC-Y]\d{{2,4}}[AC-Y]|(?:{_AMINO_ACIDS})\d+(?:{_AMINO_ACIDS}))(?![a-zA-Z0-9])"
)
_RESIDUE = re.compile(rf"(?:{_AMINO_ACIDS})(?:\W?\d+|$)")

RELATIONAL_CONCEPTS = {
    "binding": r"interact|bind|bound$|complex|associat|affinit|\w*(?:di|oligo)mer|partner|recruit",
    "mutation": r"muta|<substitution>|substitut|variant|delet|missense|truncat|polymorphi|allel",
    "loss": r"disrupt|aboli|impair|abrogat|reduc|fail|unable|prevent|weaken|los[st]$|defect",
    "residue": r"residue|<residue>|interface|alanine|serine|threonine|tyrosine|lysine|cysteine",
    "requirement": r"requir|essential|critical|necessary|crucial|important",
    "modification": r"\w*phosphoryl|\w*ubiquit(?:in|yl)|\w*acetyl|\w*methylat|sumo|glycosyl|cleav",
    "nucleic_acid": r"[a-z]{0,4}[dr]nas?$|promoter|enhancer|chromatin",
}
"""Two of these in one sentence are a feature too, such as a mutation that affects binding."""
TOPIC_CONCEPTS = {
    "assay": r"\w*immunoprecipit|two.hybrid|hybrid$|pull|coip$|calorimetr|plasmon|copurif",
    "structure": r"crystal|structur|nmr$|cryo|helix|helices|conformation",
    "domain": r"domain|motif|\w*.?termin(?:al|us|i)$",
    "signalling": r"signal|pathway|kinase|receptor",
    "expression": r"express|transcript|upregul|downregul|microarray",
    "localization": r"\w*locali[sz]|translocat|traffick",
    "disease": r"disease|syndrome|disorder|patient|clinical|patholog|inherit",
    "cancer": r"cancer|tumou?r|\w*carcino|oncog|leuka?emi|metasta|lymphoma|melanoma",
    "neuroscience": r"neur|synap|brain|axon|dendrit",
    "immunity": r"immun(?:e|ity)|inflamm|cytokine|lymphocyt|macrophag|interferon|antigen",
    "drug": r"drug|compound|therap|pharmac",
    "computation": r"comput|algorithm|database|predict|bioinform|simulat|software",
    "human": r"human|hela$|hek|patient",
    "rodent": r"mouse|mice$|murine|rats?$",
    "yeast": r"yeast|saccharomyces|cerevisiae|schizosaccharomyces|pombe|candida$|fung",
    "fly": r"drosophila|melanogaster|fly$|flies$",
    "worm": r"caenorhabditis|elegans|nematode",
    "fish_or_frog": r"zebrafish|danio|xenopus",
    "plant": r"plants?$|arabidopsis|thaliana|rice$|maize|tobacco|chloroplast",
    "virus": r"\w*vir(?:us|uses|al|ion|ions)$|hiv",
    "bacterium": r"\w*bacteri|coli$|escherichia|bacillus|salmonella|pseudomonas|\w+coccus",
}
CONCEPTS = RELATIONAL_CONCEPTS | TOPIC_CONCEPTS
_CONCEPT_PATTERNS = [re.compile(pattern) for pattern in CONCEPTS.values()]
_ANY_CONCEPT = re.compile("|".join(CONCEPTS.values()))


@lru_cache(maxsize=1 << 17)
def analyze_word(word: str) -> tuple[str, int]:
    """Return `(term, concept_mask)`. Bit `i` of the mask is set for concept `i` of `CONCEPTS`.

    The term is `word` in lower case, a placeholder for `K48R` or `Ser15`, or empty with no letter.
    """
    if _SUBSTITUTION.match(word):
        term = "<substitution>"
    elif _RESIDUE.match(word):
        term = "<residue>"
    else:
        term = word.lower() if any(map(str.isalpha, word)) else ""
    parts = [part for part in {term, *term.split("-")} if _ANY_CONCEPT.match(part)]
    if not parts:
        return term, 0
    return term, sum(
        1 << index
        for index, pattern in enumerate(_CONCEPT_PATTERNS)
        if any(map(pattern.match, parts))
    )
