"""The words that the rules look for. Sets hold lower-case lemmas, and patterns match tokens."""

import re


def _split_words(words: str) -> frozenset[str]:
    return frozenset(words.split())


TRIGGER = re.compile(
    r"(?:co-?)?(?:immuno|im)?(?:precipit|purif|locali[sz]|sediment|migrat|elut)\w*|co-?ips?"
    r"|interact\w*|bind\w*|bound|associat\w*|complex\w*|\w*dimer\w*|recruit\w*|recogni\w*"
    r"|(?:de|poly|mono)?(?:phosphoryl|ubiquit\w+|acetyl|methyl|sumoyl)at\w+|cleav\w*|partners?"
    r"|substrates?|ligands?|affinit\w+|pull\w*(?:-down)?|cross-?link\w*|contact\w*|target\w*"
)
"""A word that names a relation between proteins."""

SELF_TRIGGER = re.compile(r"self\b.*|itself|homo.*|\w*(?:di|tri|a|o|ti)mer(?:s|i[sz]\w+)?")
"""A word that names the binding of a protein to itself."""
MODIFICATION_VERB = re.compile(r"(?:yl|uitin)at(?:es|ed by|e\b)|cleave[sd]|\bsubstrate")

NEGATIONS = _split_words("not n't no never neither nor cannot non hardly barely negligible")
"""Modifiers that negate their head."""
NEGATIVE_PREDICATES = _split_words(
    "fail failure unable inability incapable lack absence absent undetectable without none"
)
"""Heads that negate their complement."""
NON_NEGATING_SUCCESSORS = _split_words("only just merely simply solely surprisingly longer")
"""A negation before one of these does not negate. `no longer` implies a lost interaction."""

HEDGES = _split_words(
    """may might would whether if possibly probably perhaps potentially presumably likely
    conceivably putative potential possible hypothetical predicted proposed candidate"""
)
"""Modifiers that make their head speculative."""
SPECULATIVE_PREDICATES = _split_words(
    """hypothesize hypothesise hypothesis speculate postulate propose predict prediction suspect
    wonder ask assume presume believe think expect possibility possible likely unlikely conceivable
    plausible unclear unknown uncertain controversial candidate"""
)
"""Heads that make their complement a hypothesis."""
INQUIRY_VERBS = _split_words(
    "investigate examine test assess evaluate explore analyze analyse check probe study assay"
)
"""Verbs whose complement is a question, not a result."""
AIM_PREDICATES = _split_words(
    "determine confirm verify validate demonstrate establish detect address identify"
)
"""Heads that state an aim in the infinitive (`to confirm`), and a result otherwise."""
OUTCOME_PREDICATES = _split_words("able unable fail failure inability allow enable lead")
"""Heads whose infinitive is an outcome (`failed to detect`), not an aim."""
KNOWLEDGE_PREDICATES = _split_words("know report describe establish prove clear")
"""Heads whose negation leaves their complement open."""
TRANSPARENT_PREDICATES = _split_words(
    """be remain appear seem able ability capable capacity detect detectable observe find see show
    reveal demonstrate confirm exhibit display have occur exist evidence evident indicate
    indication support form formation identify note measure obtain significant apparent"""
).union(
    NEGATIVE_PREDICATES, SPECULATIVE_PREDICATES, INQUIRY_VERBS, AIM_PREDICATES, KNOWLEDGE_PREDICATES
)
"""Heads whose negation or hedge extends to their complement."""
EFFECT_PREDICATES = _split_words(
    """disrupt affect effect alter change abolish abrogate impair inhibit block prevent reduce
    decrease diminish weaken eliminate interfere perturb compromise influence enhance increase
    require necessary essential dispensable depend dependent need"""
)
"""Heads that presuppose their complement: `did not disrupt the interaction` asserts it."""

CONTRASTS = frozenset(
    [(word, "not") for word in ("but", "and", "though", "although", "yet", ",", "(")]
    + [("rather", "than"), ("instead", "of"), ("unlike",), ("except",), ("neither",), ("nor",)]
)
"""One or two tokens that negate the noun phrase after them."""
FINITE_TAGS = ("VBZ", "VBD", "VBP", "MD")
CLAUSE_BOUNDARIES = _split_words("; : . but while whereas which that although because when since")

_CUE_STEMS = sorted(
    lemma.rstrip("ey") for lemma in NEGATIVE_PREDICATES | SPECULATIVE_PREDICATES | INQUIRY_VERBS
)
_CUE_WORDS = sorted({*NEGATIONS, *HEDGES, "thought", "rather", "instead", "unlike", "except"})
ANY_CUE = re.compile(
    rf"\?|n't|\b(?:(?:{'|'.join(_CUE_WORDS)})\b|{'|'.join(_CUE_STEMS)}"
    rf"|to (?:\w+ )?(?:be )?(?:{'|'.join(sorted(AIM_PREDICATES))}))"
)
"""Searches lower-case text. A sentence with no match is asserted, so it need not be parsed."""

MUTANT = re.compile(
    r"(?i:mutant|mutat|\bmut\b|delet|truncat|substitution|variant|lacking|dead\b|defective|[Δ∆])"
    r"|[Dd]elta(?=[A-Z\d])|(?<![A-Z])(?!S100)[ACDEFGHIKLMNPQRSTVWY]\d{2,4}[ACDEFGHIKLMNPQRSTVWY]\b"
)
"""Text that marks a mutant, such as `K63R`. `S100A` is the name of a protein."""
MODIFIED_FORM = re.compile(r"(?i)phosphorylated|inactive")
TREATMENT = re.compile(
    r"treat(?:ed|ment)|deficient|deplet|knock-?(?:down|out)|silenc|\bnull\b|inhibitor|-/-"
    r"|^(?:absence|presence|upon|after|when|once|unless|without)$"
)
"""A lower-case token that restricts a statement to an experimental condition."""

PHYSICAL_CUE = re.compile(
    r"(?i)bind|bound|interact|associat|complex|mer(?:s|ic|i[sz]\w+)?\b|precipit|\b(?:co-?)?IP"
    r"|purif|fractiona|sediment|elut|migrat|pull|recruit|recogni|ligand|ligat|ligase|receptor"
    r"|(?:yl|uitin)at|ubiquit|sumo|kinase|phosphatase|transferase|ylase|protease|cleav|cataly|modif"
    r"|substrate|partner|subunit|component|compos|compris|consist|contain|assembl|affinit|link"
    r"|contact|interface|anchor|tether|dock|attach|sequest|scaffold|adapt[eo]r|bridg|coupl|engag"
    r"|hybrid|two-?h|crystal|structure|conjugat|target|chaperon|cofactor|co-?(?:activ|repress)"
    r"|effector|exchange|dissociat|displac|compet|holoenzyme|agonist|direct|physical|adhe|captur"
)
"""A sentence without a match gives no sign of a binding or a modification."""
