"""Parsing references to figures in body text, such as `Figs. 2B-D and 3`."""

import re
from typing import NamedTuple


class PanelId(NamedTuple):
    figure: str
    """`2`, or for a supplementary figure `S2`, `EV2` or `2-S1` (figure 2's first supplement)."""
    panel: str = ""
    """A capital letter, or empty for the entire figure."""

    def __str__(self) -> str:
        return self.figure + self.panel


_RANGE_SEPARATOR = re.compile(r"\s*(?:[-\u2010-\u2015\u2212]|to\b|through\b)\s*")
_LIST_SEPARATOR = re.compile(r"\s*(?:[,;]\s*(?:and\b|or\b)?|and\b|or\b|&|/)\s*")
_FIGURE_KEYWORD = re.compile(
    r"\b(?:(?P<supplementary>suppl?(?:\.|ementa(?:ry|l))?|supporting(?: information)?"
    r"|SI|appendix,?)\s+|(?P<extended>extended data)\s+)?"
    r"fig(?:ure)?(?P<plural>s)?(?![a-z])\s*\.?\s*",
    re.IGNORECASE,
)
_FIGURE_NUMBER = re.compile(
    r"(?P<series>S|EV|E)?\s?(?P<number>\d{1,2})(?!\d|\.\d|,\d{3})"
    r"(?:\s*[-\u2013\u2014]+\s*(?i:figure supplement)\s*(?P<supplement>\d{1,2}))?"
)
_PANEL_LETTER = re.compile(
    r"(?P<gap>\s*,?\s*)(?P<paren>\(\s*)?(?P<letter>[A-Za-z])(?:['\u2032\u2033]+|i{1,3}|\d)?(?![^\W_])(?(paren)\s*\))"
)
_ITEM_END = re.compile(r"\s*(?:$|[,;:.)\]&/\u2013-]|(?:and|or|to|show\w*|respectively)\b)")
_FOLLOWING_WORD = re.compile(r"\s+(?!(?:and|or|to|show\w*|for|in)\b)[^\W_]|-[^\W_]{2}|\.\s[a-z]")
_MAX_FIGURE_RANGE = 12


def parse_figure_label(label: str) -> str | None:
    """Return the figure named by a `label` such as `Fig. 2.`, `S2 Fig` or `2`, or None."""
    if references := find_figure_references(label):
        return references[0].figure
    bare_number = re.fullmatch(r"\W*(S?\d{1,2})(?: Fig\w*)?\W*", label)
    return bare_number and bare_number[1]


def find_figure_references(text: str) -> list[PanelId]:
    """Return the distinct figures and panels that `text` refers to, in order of appearance."""
    panel_ids: list[PanelId] = []
    for keyword in _FIGURE_KEYWORD.finditer(text):
        series = "S" if keyword["supplementary"] else "ED" if keyword["extended"] else ""
        panel_ids += _parse_reference_list(text, keyword.end(), series, bool(keyword["plural"]))
    return list(dict.fromkeys(panel_ids))


def _parse_reference_list(text: str, offset: int, series: str, is_plural: bool) -> list[PanelId]:
    """Parse the list of figures and panels that starts at `offset`, just after `Fig.` or `Figs.`.

    `series` is the default prefix of the figure numbers, such as `S`.
    """
    panel_ids: list[PanelId] = []
    in_range = False
    while True:
        if number_match := _FIGURE_NUMBER.match(text, offset):
            figure = (number_match["series"] or series) + str(int(number_match["number"]))
            figure += f"-S{number_match['supplement']}" if number_match["supplement"] else ""
            letter_match = _match_panel_letter(text, number_match.end(), None)
            # In `Fig. 2, 10 cells were...` the second number is not a figure.
            is_complete_item = (
                _ITEM_END.match(text, number_match.end()) and "," not in text[offset - 2 : offset]
            )
            if panel_ids and not (
                letter_match or is_plural or number_match["series"] or is_complete_item
            ):
                return panel_ids
            if in_range and not panel_ids[-1].panel:
                panel_ids += _expand_figure_range(panel_ids[-1].figure, figure)
        elif (
            panel_ids
            and panel_ids[-1].panel
            and (letter_match := _match_panel_letter(text, offset, panel_ids[-1].panel))
        ):
            figure = panel_ids[-1].figure
        else:
            return panel_ids
        panel = letter_match["letter"].upper() if letter_match else ""
        if in_range and panel and panel_ids[-1].panel and figure == panel_ids[-1].figure:
            panel_ids += [
                PanelId(figure, chr(code_point))
                for code_point in range(ord(panel_ids[-1].panel) + 1, ord(panel))
            ]
        panel_ids.append(PanelId(figure, panel))

        offset = (letter_match or number_match).end()  # type: ignore[union-attr]  # one has matched
        if not (
            separator := _RANGE_SEPARATOR.match(text, offset) or _LIST_SEPARATOR.match(text, offset)
        ):
            return panel_ids
        offset, in_range = separator.end(), separator.re is _RANGE_SEPARATOR


def _match_panel_letter(
    text: str, offset: int, previous_letter: str | None
) -> re.Match[str] | None:
    """Match a panel letter at `offset`, but not `a` in `Fig. 2 a mutant` or `T` in `T cells`."""
    if not (match := _PANEL_LETTER.match(text, offset)):
        return None
    letter = match["letter"].upper()
    if not match["paren"] and _FOLLOWING_WORD.match(text, match.end()):
        continues_alphabet = (
            previous_letter is not None and 0 < ord(letter) - ord(previous_letter) <= 2
        )
        is_attached = previous_letter is None and "," not in match["gap"]
        if not (
            continues_alphabet or (is_attached and (not match["gap"] or match["letter"] != "a"))
        ):
            return None
    return match if (match["gap"] == "" and previous_letter is None) or letter <= "P" else None


def _expand_figure_range(first: str, last: str) -> list[PanelId]:
    """Return the figures strictly between `first` and `last`, or none for an implausible range."""
    series = first.rstrip("0123456789")
    start, end = first.removeprefix(series), last.removeprefix(series)
    if not (start.isdigit() and end.isdigit() and int(end) - int(start) <= _MAX_FIGURE_RANGE):
        return []
    return [PanelId(f"{series}{number}") for number in range(int(start) + 1, int(end))]
