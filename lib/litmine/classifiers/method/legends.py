"""Parsing IntAct's free-text figure legends, such as `2a and 4c`, `t1 f3` or `Supp. Fig. 4B`."""

import re

from litmine.text.figure_references import PanelId

_LEGEND_TOKEN = re.compile(
    r"(?P<supplementary>suppl?[a-z]*|\bs(?=[ft]\d))|(?P<extended>extended data)"
    r"|(?P<table>tab[a-z]*|movie|video|data ?set|t(?=\d))|(?P<figure>fig[a-z]*|f(?=s?\d))"
    r"|(?P<series>s|ev)?(?P<number>\d{1,2})(?!\d)(?P<letters>[a-p]{0,4}(?![a-z]))?"
    r"|(?P<dash>[-\u2013]\s*)?(?<![a-z0-9])(?P<letter>[a-p])(?![a-z0-9])|[a-z]+|\d+"
)


def parse_legend_panels(legend: str) -> list[PanelId]:
    """Return the distinct panels that `legend` cites, ignoring tables.

    A keyword such as `Supp.` or `Table` applies until the next `Fig.`.
    """
    panel_ids: list[PanelId] = []
    pending_series, series, in_table, figure = "", "", False, ""
    for token in _LEGEND_TOKEN.finditer(legend.lower()):
        if token["supplementary"] or token["extended"]:
            pending_series = series = "S" if token["supplementary"] else "ED"
            in_table, figure = False, ""
        elif token["figure"] or token["table"]:
            pending_series, series, in_table, figure = "", pending_series, bool(token["table"]), ""
        elif token["number"] and not in_table:
            pending_series, figure = (
                "",
                (token["series"] or series).upper() + str(int(token["number"])),
            )
            panel_ids += [
                PanelId(figure, letter) for letter in (token["letters"] or "").upper() or [""]
            ]
        elif token["letter"] and figure:
            previous_letter, letter = panel_ids[-1].panel, token["letter"].upper()
            first_code = (
                ord(previous_letter) + 1 if previous_letter and token["dash"] else ord(letter)
            )
            # In `2 b`, panel 2B replaces the reference to all of figure 2.
            panel_ids = panel_ids[: None if previous_letter else -1]
            panel_ids += [
                PanelId(figure, chr(code_point))
                for code_point in range(first_code, ord(letter) + 1)
            ]
    return list(dict.fromkeys(panel_ids))
