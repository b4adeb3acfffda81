"""Reading method examples from SourceData, BioC, a table, or IntAct joined to a corpus."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from importlib.resources import files as package_files
from typing import NamedTuple

from litmine.classifiers.embedding_table import ASSAY_MASK
from litmine.classifiers.examples import Examples, Labels, to_binary_labels
from litmine.classifiers.method.groups import MethodGroups, format_method_label, read_method_groups
from litmine.classifiers.method.legends import parse_legend_panels
from litmine.classifiers.settings import MethodSettings
from litmine.corpus.lookup import find_documents, open_or_build_corpus
from litmine.corpus.stored_document import StoredDocument
from litmine.errors import InputError
from litmine.sources import sourcedata
from litmine.sources.gold import GoldFile, iter_gold_files
from litmine.sources.identifiers import ID_HEADINGS, normalize_paper_id
from litmine.sources.psi_mi import CuratedInteraction
from litmine.sources.table_reader import find_table, parse_sheets, read_table
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import Location, PathLike
from litmine.text.evidence import extract_figure_evidence
from litmine.text.figure_references import PanelId

_COLUMN_ALIASES = {
    "text": ("text", "caption", "passage", "sentence"),
    "label": ("label", "labels", "method", "methods", "class"),
    "id": ID_HEADINGS,
}
_MI_CODE = re.compile(r"(?i)MI:\d{4}")


class _MethodExample(NamedTuple):
    document_id: str
    passages: list[str]
    methods: set[str]
    """PSI-MI codes or method names."""


def read_method_examples(
    files: Sequence[Location],
    corpus: Sequence[PathLike],
    groups: PathLike | None,
    settings: MethodSettings,
) -> Examples:
    """Read the examples in `files`, labelled for `settings.target`.

    `corpus` supplies the text for IntAct records. `groups` is psi-mi.obo or a table of groups.
    """
    method_groups = read_method_groups(groups) if groups else {}
    if settings.target not in ("interaction", "participant") and not groups:
        raise InputError(
            f"--target {settings.target} needs --groups: psi-mi.obo, or a table of groups."
        )
    examples, interactions, counts = (
        list[_MethodExample](),
        list[CuratedInteraction](),
        Counter[str](),
    )
    for file in (file for location in files for file in iter_gold_files(location)):
        if file.format in ("psi-mi", "mitab"):
            interactions += file.read_interactions()
        else:
            examples += _READERS_BY_FORMAT[file.format](file, settings)
    if interactions:
        examples += _build_distant_examples(interactions, corpus, settings, counts)

    labelled_examples = list[tuple[_MethodExample, Labels]]()
    for example in examples:
        labels = _get_target_labels(example.methods, method_groups, settings.target)
        if not example.methods:
            counts["dropped.no_method"] += 1
        elif settings.single_label and len(labels) > 1:
            counts["dropped.several_methods"] += 1
        else:
            labelled_examples.append((example, labels))
    if not labelled_examples:
        raise InputError(f"{files[0]}: no text has a method label (counts: {dict(counts)}).")
    return Examples(
        [example.passages for example, _ in labelled_examples],
        [example.document_id for example, _ in labelled_examples],
        [labels for _, labels in labelled_examples],
        counts,
    )


def _get_target_labels(names: set[str], groups: MethodGroups, target: str) -> Labels:
    """Return the class labels for `target`. A method that is not in `groups` keeps its name."""
    codes = {name: match[0] if (match := _MI_CODE.search(name)) else "" for name in names}
    methods = {name: groups.get(code) for name, code in codes.items()}
    if target in ("coprecipitation", "western-blot"):
        return to_binary_labels(
            any(getattr(method, target.replace("-", "_")) for method in methods.values() if method)
        )
    if target.endswith("group"):
        return tuple(sorted({method.group if method else name for name, method in methods.items()}))
    return tuple(
        sorted(
            {
                format_method_label(method.name, codes[name]) if method else name
                for name, method in methods.items()
            }
        )
    )


@cache
def _load_assay_labels() -> dict[str, str]:
    """Return the class label of each SourceData assay term in assays.tsv."""
    columns = {name: (name,) for name in ("term", "name", "code")}
    rows = read_table(str(package_files(__package__) / "assays.tsv"), columns, ["term"])
    return {row["term"]: format_method_label(row["name"], row["code"]) for _, row in rows}


def _read_sourcedata_examples(file: GoldFile, settings: MethodSettings) -> Iterator[_MethodExample]:
    """Yield one example per panel. With `settings.mask_tagged`, mask the tagged assay names."""
    for panel in sourcedata.read_panels(file.parse_xml_root(), file.name):
        text_parts, offset = [], 0
        for start, end, _ in sorted(panel.assays) if settings.mask_tagged else ():
            text_parts += [panel.text[offset:start], f" {ASSAY_MASK} "] if start >= offset else []
            offset = max(offset, end)
        names = {
            _load_assay_labels().get(term, name) for tag in panel.assays for term, name in tag.terms
        }
        yield _MethodExample(panel.document, ["".join(text_parts) + panel.text[offset:]], names)


def _read_bioc_examples(file: GoldFile, _settings: MethodSettings) -> Iterator[_MethodExample]:
    for document in file.read_documents():
        for passage in document.passages:
            codes = (
                mention.identifier
                for mention in passage.mentions
                if _MI_CODE.fullmatch(mention.identifier or "")
            )
            yield _MethodExample(document.id or file.name, [passage.text], set(filter(None, codes)))


def _read_table_examples(file: GoldFile, _settings: MethodSettings) -> Iterator[_MethodExample]:
    """Yield one example per row. Labels are separated by `|` or `;` and compared ignoring case."""
    spellings: dict[str, str] = {}
    for line_number, row in find_table(
        parse_sheets(file.content, file.name, _COLUMN_ALIASES),
        _COLUMN_ALIASES,
        ("text", "label"),
        file.name,
    ):
        if not row["text"]:
            raise InputError(f"{file.name}, line {line_number}: the 'text' cell is empty.")
        labels = (" ".join(label.split()) for label in re.split("[|;]", row["label"]))
        names = {
            spellings.setdefault(
                label.casefold(), label.upper() if _MI_CODE.fullmatch(label) else label
            )
            for label in labels
            if label
        }
        yield _MethodExample(
            normalize_paper_id(row["id"]) or compute_fingerprint(row["text"]), [row["text"]], names
        )


_READERS_BY_FORMAT = {
    "sourcedata": _read_sourcedata_examples,
    "bioc": _read_bioc_examples,
    "table": _read_table_examples,
}


def _build_distant_examples(
    interactions: Sequence[CuratedInteraction],
    corpus: Sequence[PathLike],
    settings: MethodSettings,
    counts: Counter[str],
) -> Iterator[_MethodExample]:
    """Label each panel with the methods of the `interactions` that cite it.

    This is the distant supervision of Burns et al. Dropped items are added to `counts`.
    """
    if not corpus:
        raise InputError(
            "IntAct's records have no text. Pass their papers' full texts as --corpus."
        )
    use_participant_methods = settings.target.startswith(("participant", "western"))
    methods_by_panel = defaultdict[tuple[str, PanelId], set[str]](set)
    for interaction in interactions:
        panel_ids = parse_legend_panels(interaction.legend) if interaction.pmid else []
        counts["dropped.record_without_figure"] += not panel_ids
        for panel_id in panel_ids:
            methods_by_panel[str(interaction.pmid), panel_id].update(
                interaction.participant_methods if use_participant_methods else interaction.methods
            )
    with open_or_build_corpus(corpus) as source_corpus:
        documents = find_documents(
            source_corpus,
            [pmid for pmid, _ in methods_by_panel],
            partial(_extract_panel_texts, settings.text),
        )
    for (pmid, panel_id), methods in methods_by_panel.items():
        if pmid not in documents:
            counts["dropped.panel_of_missing_paper"] += 1
        elif passages := documents[pmid][1].get(panel_id):
            yield _MethodExample(pmid, passages, methods)
        else:
            counts["dropped.panel_without_text"] += 1


def _extract_panel_texts(field: str, document: StoredDocument) -> dict[PanelId, list[str]]:
    """Return the texts of `field` by panel. An entire figure has the texts of all its panels."""
    texts = defaultdict[PanelId, dict[str, None]](dict)
    for panel in extract_figure_evidence(document.passages):
        excerpts = panel.caption * (field != "fragments") + panel.fragment * (field != "captions")
        for panel_id in {PanelId(panel.figure, panel.panel), PanelId(panel.figure)}:
            texts[panel_id].update(dict.fromkeys(excerpt.text for excerpt in excerpts))
    return {panel_id: list(unique_texts) for panel_id, unique_texts in texts.items()}
