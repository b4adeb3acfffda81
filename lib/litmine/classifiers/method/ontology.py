"""Lookup and search of the bundled PSI-MI detection methods and interaction types."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files as package_files

from litmine.classifiers.method.obo import OntologyTerm

DETECTION_METHOD_ROOT, INTERACTION_TYPE_ROOT = "MI:0001", "MI:0190"
TERMS_FILE_NAME = "psi_mi_terms.tsv"
_CODE = re.compile(r"(?i)(?:MI[:_ ]?)?(\d{1,4})(?:\.0)?")
_EMBEDDED_CODE = re.compile(r"(?i)\bMI[:_] ?(\d{1,4})\b")
_GENERIC_SUFFIX = re.compile(r"(?i)\W+(?:assay|experiment|screen|analysis|analyse|method)s?\W*$")


def parse_mi_code(text: str) -> str | None:
    """Return the code as `MI:0019`, or None. Accept `19` too, since spreadsheets strip zeros."""
    return f"MI:{int(match[1]):04d}" if (match := _CODE.fullmatch(text.strip())) else None


def _normalize_name(name: str) -> str:
    """Return `name` without letter case, spaces or punctuation: `Pull-Down` is `pulldown`."""
    return "".join(filter(str.isalnum, name.casefold()))


class Ontology:
    """The terms that descend from `root`, including `root`."""

    def __init__(self, terms: Iterable[OntologyTerm], root: str) -> None:
        all_terms = {term.code: term for term in terms}

        @cache
        def find_ancestors(code: str) -> frozenset[str]:
            parents = all_terms[code].parents if code in all_terms else ()
            return frozenset([code]).union(*map(find_ancestors, parents))

        self.terms = {
            code: term for code, term in all_terms.items() if root in find_ancestors(code)
        }
        self._ancestors = {code: find_ancestors(code) for code in self.terms}
        # A name overrides a synonym. A shared synonym, such as `X-ray`, goes to the broadest term.
        deepest_first = sorted(self.terms.values(), key=self._get_sort_key, reverse=True)
        self._terms_by_name = {
            _normalize_name(synonym): term for term in deepest_first for synonym in term.synonyms
        } | {_normalize_name(term.name): term for term in deepest_first}

    def _get_sort_key(self, term: OntologyTerm) -> tuple[int, str]:
        return len(self._ancestors[term.code]), term.code

    def find_term(self, text: str) -> OntologyTerm | None:
        """Return the term that `text` denotes, or None.

        `text` is a name or synonym in any letter case and punctuation, a code (`MI:0019`, `19`), or
        contains a code, as `pull down (MI:0096)` and MITAB's `psi-mi:"MI:0096"(pull down)` do.
        """
        embedded_code = _EMBEDDED_CODE.search(text)
        if code := parse_mi_code(embedded_code[1] if embedded_code else text):
            return self.terms.get(code)
        base_name = _GENERIC_SUFFIX.sub("", text)
        names = map(_normalize_name, (text, base_name, f"{base_name} assay"))
        return next(filter(None, map(self._terms_by_name.get, names)), None)

    def search_terms(self, query: str, limit: int = 20) -> list[OntologyTerm]:
        """Return up to `limit` terms with a code, name or synonym containing each word of `query`.

        The result of `find_term` is first, then prefix matches. Within those, broad terms lead.
        """
        words, prefix = [*map(_normalize_name, query.split())], _normalize_name(query)
        exact_term, matches = self.find_term(query), []
        for term in self.terms.values():
            names = [_normalize_name(name) for name in (term.code, term.name, *term.synonyms)]
            if term == exact_term or any(all(word in name for word in words) for name in names):
                is_prefix = any(name.startswith(prefix) for name in names)
                matches.append((term != exact_term, not is_prefix, self._get_sort_key(term), term))
        return [match[-1] for match in sorted(matches)[:limit]]

    def get_ancestors(self, code: str) -> frozenset[str]:
        """Return `code` and the codes of its ancestors, or an empty set for an unknown `code`."""
        return self._ancestors.get(code, frozenset())

    def are_related(self, first_code: str, second_code: str) -> bool:
        """Return whether the terms are equal, or one is an ancestor of the other."""
        return first_code in self.get_ancestors(second_code) or second_code in self.get_ancestors(
            first_code
        )


@cache
def _read_bundled_terms() -> list[OntologyTerm]:
    lines = (package_files(__package__) / TERMS_FILE_NAME).read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines if line.startswith("MI:")]
    return [
        OntologyTerm(code, name, tuple(filter(None, synonyms.split("|"))), tuple(parents.split()))
        for code, name, synonyms, parents in rows
    ]


@cache
def load_detection_methods() -> Ontology:
    """Return PSI-MI's interaction detection methods."""
    return Ontology(_read_bundled_terms(), DETECTION_METHOD_ROOT)


@cache
def load_interaction_types() -> Ontology:
    """Return PSI-MI's interaction types."""
    return Ontology(_read_bundled_terms(), INTERACTION_TYPE_ROOT)
