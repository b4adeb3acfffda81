"""Extraction of positioned text lines from a PDF's glyphs, with PDFium.

Coordinates are in points, with `y` increasing down the page in the text's own orientation.
"""

import ctypes
import math
import re
import threading
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import batched, chain, groupby
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from litmine.sources.document import NotLiteratureError
from litmine.sources.pdf.characters import decode_symbol, find_symbol_fonts, normalize_text
from litmine.sources.superscripts import format_superscript

MAX_PAGES = 1000
_PDFIUM_LOCK = threading.Lock()
"""PDFium is not thread-safe."""
_SUBSET_PREFIX = re.compile(r"^[A-Z]{6}\+")
_SOFT_HYPHEN_CODES = (0x02, 0xAD, 0xFFFE)
_SCRIPT_SIZE_RATIO = 0.88
"""A glyph below this fraction of its line's font size may be a subscript or superscript."""
_PAGE_BATCH_SIZE = 50
"""Bounds the number of glyphs in memory."""
_MIN_COLUMN_LINES = 4
_MIN_COLUMN_GLYPHS = 15
_MIN_OWN_CHARACTERS = 100
# The remaining distances are multiples of the font size.
_MIN_SPACE_GAP = 0.15
_MIN_GUTTER_GAP = 0.8
_MIN_CELL_GAP = 1.5
_MAX_WORD_GAP = 3.0
_MAX_BASELINE_SHIFT = 0.6
_MIN_SUPERSCRIPT_RISE = 0.18


class Line(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float
    """The font size of most characters."""
    font: str
    """The font of most characters."""
    fonts: frozenset[str]


class PdfContent(NamedTuple):
    pages: list[list[Line]]
    metadata: dict[str, str]
    """The entries of the document information dictionary, such as `Title`."""


class _Style(NamedTuple):
    font: str
    size: float
    quarter_turns: int
    """The counterclockwise rotation of the text, or -1 if it is diagonal."""
    is_embedded: bool
    """True for text in a form XObject."""


class _Glyph(NamedTuple):
    character: str
    left: float
    right: float
    baseline: float
    style: _Style
    separator: str
    """The whitespace that PDFium reports before the glyph: a space, a newline or none."""


def extract_content(content: bytes) -> PdfContent:
    try:
        with _PDFIUM_LOCK, closing(pypdfium2.PdfDocument(content)) as pdf:
            if len(pdf) > MAX_PAGES:
                raise NotLiteratureError(f"it has {len(pdf)} pages. The limit is {MAX_PAGES}.")
            pages = []
            for indices in batched(range(len(pdf)), _PAGE_BATCH_SIZE, strict=False):
                page_glyphs = [_read_glyphs(pdf, index) for index in indices]
                symbol_fonts = _find_symbol_fonts(page_glyphs)
                pages += [_build_page(glyphs, symbol_fonts) for glyphs in page_glyphs]
            metadata = {key: pdf.get_metadata_value(key) for key in ("Title", "Subject", "doi")}
            return PdfContent(_drop_figure_text(pages), metadata)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise NotLiteratureError(
                "this PDF needs a password. Save a copy without one.", "pdf_with_password"
            ) from error
        raise NotLiteratureError(
            "this PDF is damaged or cut short. Download it again.", "damaged_pdf"
        ) from error


def _read_glyphs(pdf: Any, page_index: int) -> list[_Glyph]:
    with closing(pdf[page_index]) as page, closing(page.get_textpage()) as text_page:
        return list(_iter_glyphs(page.raw, text_page.raw))


def _find_symbol_fonts(page_glyphs: list[list[_Glyph]]) -> set[str]:
    font_runs = groupby(chain.from_iterable(page_glyphs), lambda glyph: glyph.style.font)
    return find_symbol_fonts(
        (font, "".join([glyph.character for glyph in glyphs])) for font, glyphs in font_runs
    )


def _build_page(glyphs: list[_Glyph], symbol_fonts: set[str]) -> tuple[list[Line], list[Line]]:
    """Return (the page's own lines, the lines of its embedded form XObjects)."""
    glyphs = [
        glyph._replace(character=decode_symbol(glyph.character))
        if glyph.style.font in symbol_fonts
        else glyph
        for glyph in glyphs
    ]
    return (
        _build_lines([glyph for glyph in glyphs if not glyph.style.is_embedded]),
        _build_lines([glyph for glyph in glyphs if glyph.style.is_embedded]),
    )


def _drop_figure_text(pages: list[tuple[list[Line], list[Line]]]) -> list[list[Line]]:
    """Return each page's lines, given the results of `_build_page`.

    An embedded figure has labels, and often invisible text from the page that it was cropped from.
    Embedded lines are kept on the first page, where they may have the DOI, and if they are the
    content, as when a stamping tool has wrapped each page.
    """
    lengths = [[sum(len(line.text) for line in lines) for lines in page] for page in pages]
    is_wrapped = sum(embedded - 4 * own for own, embedded in lengths) > 0
    return [
        own_lines + embedded_lines
        if is_wrapped or index == 0 or lengths[index][0] < _MIN_OWN_CHARACTERS
        else own_lines
        for index, (own_lines, embedded_lines) in enumerate(pages)
    ]


def _iter_glyphs(page: Any, text_page: Any) -> Iterator[_Glyph]:
    """Yield the visible glyphs in the order of the page's content stream."""
    box, x, y = pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    styles: dict[bytes, _Style] = {}
    page_objects = {
        bytes(pdfium.FPDFPage_GetObject(page, index))
        for index in range(pdfium.FPDFPage_CountObjects(page))
    }
    separator = ""
    for index in range(pdfium.FPDFText_CountChars(text_page)):
        code = pdfium.FPDFText_GetUnicode(text_page, index)
        character = "-" if code in _SOFT_HYPHEN_CODES else chr(min(code, 0x10FFFF))
        if character.isspace():
            separator = " " if separator == " " or character not in "\r\n" else "\n"
            continue
        text_object = bytes(pdfium.FPDFText_GetTextObject(text_page, index))
        if not (style := styles.get(text_object)):
            style = styles[text_object] = _get_style(
                text_page, index, text_object not in page_objects
            )
        pdfium.FPDFText_GetLooseCharBox(text_page, index, box)
        pdfium.FPDFText_GetCharOrigin(text_page, index, x, y)
        match style.quarter_turns:
            case 0:
                yield _Glyph(character, x.value, box.right, -y.value, style, separator)
            case 1:
                yield _Glyph(character, y.value, box.top, x.value, style, separator)
            case 2:
                yield _Glyph(character, -x.value, -box.left, y.value, style, separator)
            case 3:
                yield _Glyph(character, -y.value, -box.bottom, -x.value, style, separator)
        separator = ""


def _get_style(text_page: Any, index: int, is_embedded: bool) -> _Style:
    matrix, name = pdfium.FS_MATRIX(), ctypes.create_string_buffer(256)
    pdfium.FPDFText_GetMatrix(text_page, index, matrix)
    pdfium.FPDFText_GetFontInfo(text_page, index, name, len(name), None)
    font_size = pdfium.FPDFText_GetFontSize(text_page, index)
    determinant = matrix.a * matrix.d - matrix.b * matrix.c
    size = abs(font_size * determinant) / (math.hypot(matrix.a, matrix.b) or 1)
    angle = math.atan2(matrix.b, matrix.a) / (math.pi / 2) + 2 * (font_size < 0)
    is_upright = math.isfinite(size) and size > 0 and abs(angle - round(angle)) < 0.1
    return _Style(
        _SUBSET_PREFIX.sub("", name.value.decode("latin-1")),
        round(size, 1),
        round(angle) % 4 if is_upright else -1,
        is_embedded,
    )


def _build_lines(glyphs: list[_Glyph]) -> list[Line]:
    """Return the lines in the page's main orientation, which omits stamps in the margin."""
    orientations = Counter(glyph.style.quarter_turns for glyph in glyphs)
    main_orientation = max(orientations, key=orientations.__getitem__, default=0)
    runs = _split_runs([glyph for glyph in glyphs if glyph.style.quarter_turns == main_orientation])
    lines = map(_build_line, _merge_runs(runs))
    return [line for line in lines if line.text]


def _split_runs(glyphs: list[_Glyph]) -> list[list[_Glyph]]:
    """Split `glyphs` at each change of baseline, and at each gap that may separate columns."""
    runs: list[list[_Glyph]] = []
    baseline = size = left = right = 0.0
    for glyph in glyphs:
        scale = max(size, glyph.style.size)
        if (
            not runs
            or abs(glyph.baseline - baseline) > _MAX_BASELINE_SHIFT * scale
            or not left - 1.5 * scale < glyph.left < right + _MIN_GUTTER_GAP * scale
        ):
            runs.append([])
            size = 0.0
        if glyph.style.size >= _SCRIPT_SIZE_RATIO * size:
            baseline, size = glyph.baseline, glyph.style.size
        runs[-1].append(glyph)
        left, right = glyph.left, glyph.right
    return runs


def _merge_runs(runs: list[list[_Glyph]]) -> list[list[_Glyph]]:
    """Merge the runs of one line. A gap that contains a column's left edge separates lines."""
    text_edges = _find_left_edges([run for run in runs if len(run) >= _MIN_COLUMN_GLYPHS])
    cell_edges = _find_left_edges(runs)
    anchored_runs = sorted(
        ((max(run[:12], key=lambda glyph: glyph.style.size), run) for run in runs),
        key=lambda item: item[0].baseline,
    )
    rows: list[list[tuple[_Glyph, list[_Glyph]]]] = []
    for anchor, run in anchored_runs:
        if not rows or anchor.baseline - rows[-1][0][0].baseline > 0.2 * anchor.style.size:
            rows.append([])
        rows[-1].append((anchor, run))

    lines: list[list[_Glyph]] = []
    for row in rows:
        right, previous_size = -math.inf, 0.0
        for anchor, run in sorted(row, key=lambda item: item[1][0].left):
            size, left = anchor.style.size, run[0].left
            gap = (left - right) / size
            edges = cell_edges if gap > _MIN_CELL_GAP else text_edges
            has_column_edge = bisect_right(edges, right + 1) < bisect_right(edges, left + 1)
            if -0.5 < gap < _MIN_GUTTER_GAP or (
                0 < gap < _MAX_WORD_GAP and size == previous_size and not has_column_edge
            ):
                lines[-1] += [run[0]._replace(separator="\n"), *run[1:]]
            else:
                lines.append(run)
            right, previous_size = run[-1].right, size
    return lines


def _find_left_edges(runs: list[list[_Glyph]]) -> list[int]:
    """Return the sorted x coordinates at which several of `runs` start."""
    start_counts = Counter(round(run[0].left) for run in runs)
    return sorted(x for x, count in start_counts.items() if count >= _MIN_COLUMN_LINES)


def _build_line(glyphs: list[_Glyph]) -> Line:
    style_counts = Counter([glyph.style for glyph in glyphs])
    size_counts = Counter[float]()
    for style, count in style_counts.items():
        size_counts[style.size] += count
    # In a short line, most characters may be a citation marker's.
    size = max(
        size for size, count in size_counts.items() if count >= 0.2 * max(size_counts.values())
    )
    baseline = next(glyph.baseline for glyph in glyphs if glyph.style.size == size)

    def is_superscript(glyph: _Glyph) -> bool:
        return (
            glyph.style.size < _SCRIPT_SIZE_RATIO * size
            and baseline - glyph.baseline > _MIN_SUPERSCRIPT_RISE * size
        )

    text, left, right, follows_ligature = "", math.inf, math.inf, False
    for is_raised, group in groupby(glyphs, is_superscript):
        characters = []
        for glyph in group:
            gap = (glyph.left - right) / size
            # Some fonts pad a ligature with a space that takes up no width.
            is_space = glyph.separator == " " and not (follows_ligature and gap < 0.05)
            if is_space or (glyph.separator and gap > _MIN_SPACE_GAP):
                characters.append(" ")
            characters.append(glyph.character)
            follows_ligature = glyph.left == left and glyph.character in "fil"
            left, right = glyph.left, glyph.right
        fragment = normalize_text("".join(characters))
        text += format_superscript(text, fragment, may_be_citation=True) if is_raised else fragment
    return Line(
        " ".join(text.split()),
        glyphs[0].left,
        right,
        baseline,
        size,
        style_counts.most_common(1)[0][0].font,
        frozenset(style.font for style in style_counts),
    )
