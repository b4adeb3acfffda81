"""Lookup keys of gene names, which ignore differences of spelling and word order."""

import re
import unicodedata

GREEK_LETTER_NAMES = {
    code: unicodedata.name(chr(code)).split()[-1].lower() for code in range(0x3B1, 0x3CA)
}
ROMAN_NUMERALS = {
    numeral: str(value)
    for value, numeral in enumerate("i ii iii iv v vi vii viii ix x xi xii xiii".split(), 1)
}
_SPACED_GREEK_LETTER_NAMES = {code: f" {name} " for code, name in GREEK_LETTER_NAMES.items()}
_SEPARATORS = re.compile(r"[\W_]+")
_TOKEN = re.compile(r"[^\W\d_]+|\d+")
_LOWERCASE_WORD = re.compile(r"[a-z]{4}")
_PARENTHETICAL = re.compile(r" ?\([^()]*\)")
_BRITISH_SPELLING = re.compile(r"(?<=tumo)u|\bo(?=estr)|(?<=h)a(?=em)|(?<=leuk)a|(?<=signal)l")
_STOP_WORDS = frozenset(
    "the of and to for with in by on protein gene type member family homolog homologue homologous "
    "ortholog subunit precursor containing isoform".split()
)
_MAX_SYMBOL_LENGTH = 16


def normalize_gene_name(name: str) -> str:
    """Return a lookup key that is equal for `NF-κB`, `NF-kappaB` and `NF kappa b`."""
    return _SEPARATORS.sub("", name.casefold().translate(GREEK_LETTER_NAMES)) or name


def tokenize_gene_name(name: str) -> list[str]:
    """Return the lowercase content words and numbers of `name`, singular and in Arabic numerals."""
    text = _BRITISH_SPELLING.sub("", name.casefold()).translate(_SPACED_GREEK_LETTER_NAMES)
    tokens = (
        token.removesuffix("s") if len(token) > 4 else ROMAN_NUMERALS.get(token, token)
        for token in _TOKEN.findall(text)
    )
    return [token for token in tokens if token not in _STOP_WORDS]


def is_descriptive(name: str) -> bool:
    """Return whether `name` has words, as `tumor protein p53` does and `TP53` does not."""
    return _LOWERCASE_WORD.search(name) is not None


def compute_word_key(name: str) -> str:
    """Return a lookup key that is equal for `alpha-synuclein` and `synuclein, α`.

    Numbers keep their order, which distinguishes `integrin α2β1` from `integrin α1β2`. A final
    `family` is kept, which distinguishes `p53 family` from `p53 protein`.
    """
    tokens = tokenize_gene_name(name) + ["family"] * name.endswith("family")
    words = sorted(token for token in tokens if not token.isdecimal())
    return " ".join(["", *words, *filter(str.isdecimal, tokens)])


def compute_name_keys(name: str) -> set[str]:
    """Return the keys under which the dictionary indexes `name`."""
    if not is_descriptive(name):
        return {normalize_gene_name(name)}
    keys = {compute_word_key(name)}
    if "(" in name:
        keys.add(compute_word_key(_PARENTHETICAL.sub("", name)))
    if len(name) <= _MAX_SYMBOL_LENGTH:
        keys.add(normalize_gene_name(name))
    return keys - {""}
