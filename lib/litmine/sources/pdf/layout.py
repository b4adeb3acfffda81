"""Page layout analysis: running heads, blocks of lines, and their reading order."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

from litmine.sources.pdf.lines import Line

_MARGIN_ROW_COUNT = 4
"""The number of rows, at the top and at the bottom of a page, that may be running heads."""
_PAGE_NUMBER = re.compile(r"(?i)[-\u2013 ]*(?:page )?\d{1,6}(?: ?(?:of|/) ?\d{1,4})?[-\u2013 ]*")
_SIZE_TOLERANCE = 0.04
_MAX_LEADING_RATIO = 1.2
"""Lines of one block are at most this multiple of their usual distance apart."""
_MIN_TEXT_STYLE_FRACTION = 0.12
_MAX_ORDERED_BLOCKS = 300


class BodyStyle(NamedTuple):
    """The typography of most of a document's text."""

    font: str
    size: float
    leading: float
    """The distance between baselines, as a multiple of `size`."""
    text_styles: frozenset[tuple[str, float]]
    """The (font, size) of each kind of running text, such as the body and smaller methods."""


@dataclass(slots=True)
class Block:
    """Consecutive lines of one column, in one font size."""

    lines: list[Line]
    left: float
    right: float

    @property
    def top(self) -> float:
        return self.lines[0].baseline - 0.7 * self.lines[0].size

    @property
    def bottom(self) -> float:
        return self.lines[-1].baseline


def is_same_size(size: float, other_size: float) -> bool:
    return math.isclose(size, other_size, rel_tol=_SIZE_TOLERANCE)


def remove_running_heads(pages: list[list[Line]]) -> tuple[list[list[Line]], list[Line]]:
    """Return (`pages` without running heads, page numbers and line numbers; the running heads).

    A running head is a line at a page's top or bottom that recurs at its height, digits aside.
    """

    def compute_key(line: Line) -> str:
        return re.sub(r"[\d\W]+", "", line.text)

    margin_lines = defaultdict[str, list[tuple[int, Line]]](list)
    for page_index, lines in enumerate(pages):
        baselines = sorted({round(line.baseline) for line in lines})
        margin = {*baselines[:_MARGIN_ROW_COUNT], *baselines[-_MARGIN_ROW_COUNT:]}
        for line in lines:
            if round(line.baseline) in margin:
                margin_lines[compute_key(line)].append((page_index, line))

    # Odd and even pages may differ, and the first page often has none.
    min_page_count = 2 if len(pages) < 7 else max(3, len(pages) // 5)
    running_heads: list[Line] = []
    for key, occurrences in margin_lines.items():
        pages_by_height = defaultdict[int, set[int]](set)
        for page_index, line in occurrences:
            for offset in (-2, -1, 0, 1, 2):
                pages_by_height[round(line.baseline) + offset].add(page_index)
        running_heads += [
            line
            for _, line in occurrences
            if key and len(pages_by_height[round(line.baseline)]) >= min_page_count
        ]
    removed_lines = set(running_heads)
    return [
        [line for line in lines if not (line in removed_lines or _PAGE_NUMBER.fullmatch(line.text))]
        for lines in pages
    ], running_heads


def find_body_style(pages: list[list[Line]]) -> BodyStyle:
    """Return the commonest style of `pages`, without the last third, which has the references."""
    pages = [lines for lines in pages if lines]
    pages = pages[: math.ceil(len(pages) * 2 / 3)]
    # The squared length gives table cells and figure labels little weight.
    style_weights = Counter[tuple[str, float]]()
    for line in chain.from_iterable(pages):
        style_weights[line.font, line.size] += len(line.text) ** 2
    font, size = max(style_weights, key=style_weights.__getitem__, default=("", 10.0))
    leading_counts = Counter[float]()
    for lines in pages:
        positions = sorted(
            (round(line.left / size / 4), line.baseline) for line in lines if line.size == size
        )
        leading_counts.update(
            round(leading, 1)
            for (_, upper), (_, lower) in pairwise(positions)
            if 0.9 < (leading := (lower - upper) / size) < 3
        )
    leading = max(leading_counts, key=leading_counts.__getitem__, default=1.2)
    min_weight = _MIN_TEXT_STYLE_FRACTION * style_weights.total()
    text_styles = frozenset(style for style, weight in style_weights.items() if weight > min_weight)
    return BodyStyle(font, size, leading, text_styles)


def build_blocks(lines: list[Line], body: BodyStyle) -> list[Block]:
    """Group `lines` into blocks. A line continues the nearest block that ends just above it."""
    blocks: list[Block] = []
    open_blocks: list[Block] = []
    max_leading = _MAX_LEADING_RATIO * max(body.leading, 1.3)
    for line in sorted(lines, key=lambda line: (line.baseline, line.left)):
        open_blocks = [
            block
            for block in open_blocks[-_MAX_ORDERED_BLOCKS:]
            if line.baseline - block.bottom <= max_leading * block.lines[-1].size
        ]
        candidates = (
            block
            for block in open_blocks
            if is_same_size((previous := block.lines[-1]).size, line.size)
            and line.baseline - previous.baseline > 0.5 * line.size
            and previous.left - 3 * line.size < line.right
            and line.left < previous.right + 0.5 * line.size
            and (previous.left < line.right or abs(previous.left - line.left) < 3 * line.size)
        )
        if block := max(candidates, key=lambda block: block.bottom, default=None):
            block.lines.append(line)
            block.left, block.right = min(block.left, line.left), max(block.right, line.right)
        else:
            blocks.append(Block([line], line.left, line.right))
            open_blocks.append(blocks[-1])
    return blocks


def sort_by_reading_order(blocks: list[Block]) -> list[Block]:
    """Order `blocks` by a recursive XY-cut that reads each column to its end."""
    if 1 < len(blocks) <= _MAX_ORDERED_BLOCKS:
        groups = _split_columns(blocks)
        if len(groups) == 1:
            groups = _split_bands(blocks)
        if len(groups) > 1:
            return [block for group in groups for block in sort_by_reading_order(group)]
    return sorted(blocks, key=lambda block: (block.top, block.left))


def _split_columns(blocks: list[Block]) -> list[list[Block]]:
    return _split_at_gaps(blocks, lambda block: (block.left, block.right - 2))


def _split_bands(blocks: list[Block]) -> list[list[Block]]:
    """Split at horizontal gaps, except those that only cross the columns of one band."""
    bands: list[list[Block]] = []
    for strip in _split_at_gaps(blocks, lambda block: (block.top, block.bottom)):
        if bands and len(_split_columns(bands[-1] + strip)) > 1:
            bands[-1] += strip
        else:
            bands.append(strip)
    return bands


def _split_at_gaps(
    blocks: list[Block], get_interval: Callable[[Block], tuple[float, float]]
) -> list[list[Block]]:
    groups: list[list[Block]] = []
    group_end = -math.inf
    for block in sorted(blocks, key=get_interval):
        start, end = get_interval(block)
        if start > group_end:
            groups.append([])
        groups[-1].append(block)
        group_end = max(group_end, end)
    return groups
