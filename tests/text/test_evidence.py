import pytest
from hypothesis import given
from hypothesis import strategies as st

import litmine
from litmine.text.caption_splitter import split_caption
from litmine.text.evidence import extract_figure_evidence
from litmine.text.figure_references import find_figure_references, parse_figure_label
from tests.support import build_article_xml, write_file


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(Figs. 2B-D and 3)", "2B 2C 2D 3"),
        ("(Fig. 1, A and B)", "1A 1B"),
        ("Fig. 2A, B; Supplementary Fig. 3c", "2A 2B S3C"),
        ("Figure 1—figure supplement 2A,B", "1-S2A 1-S2B"),
        ("Figures 1–3 and Figure 4(a) and (b)", "1 2 3 4A 4B"),
        ("Figs S1 and S2A–S2C", "S1 S2A S2B S2C"),
        ("Fig. 3A and 3B show", "3A 3B"),
        ("In Fig. 2, 10 cells; in Fig. 3 a mutant; in Fig. 4A, T cells", "2 3 4A"),
        ("We figure 2.5 mM is configured 3 ways", ""),
    ],
)
def test_find_figure_references_expands_lists_and_ranges(text, expected):
    assert [str(panel) for panel in find_figure_references(text)] == expected.split()


def test_parse_figure_label_accepts_only_figures():
    labels = ["Figure 2", "FIG. 3.", "4", "S2 Fig", "Additional file 1", "Video 1"]
    assert list(map(parse_figure_label, labels)) == ["2", "3", "4", "S2", None, None]


@pytest.mark.parametrize(
    "expected",
    [
        {
            "": "Title.",
            "A": "(A) Blot.",
            "BC": "(B and C) As in (A), but stained.",
            "D": "(D) Sum.",
        },
        {"A": "a, Cells grew.", "BCD": "b–d, Lysates of E. coli."},
        {"A": "A Western blot. Bar, 5 μm", "B": "B Quantification of (A)."},
        {
            "": "Binding.",
            "AB": "Lysates (A) and beads (B) were probed.",
            "C": "Cells were fixed (C).",
        },
        {"": "A Western blot of vitamin (D) receptor."},
    ],
)
def test_split_caption_assigns_text_to_panel_letters(expected):
    text = " ".join(expected.values())
    assert {letters: text[start:end] for letters, start, end in split_caption(text)} == expected


@given(
    st.lists(
        st.sampled_from([*"ABCab().,- ", "Fig", "Figs. ", " and ", "Cells", "1", "S", ". "])
    ).map("".join)
)
def test_split_caption_covers_any_text_in_order(text):
    assert "".join(
        "".join(text[start:end] for _, start, end in split_caption(text)).split()
    ) == "".join(text.split())
    assert all(panel.figure for panel in find_figure_references(text))


def test_extract_figure_evidence_splits_fragments_at_discourse_cues(tmp_path):
    first_experiment = "To test binding, we mixed them. Lysates were incubated. They bound (Fig. 1A). Thus, they interact."
    second_experiment = "We next asked where. It was nuclear (Fig. 1B)."
    body = (
        "<sec><title>Introduction</title><p>See Fig. 1A.</p></sec><sec><title>Results</title>"
        f"<p>Ras is known to bind (Smith et al., 2001). {first_experiment} {second_experiment}</p><sec><title>Next</title>"
        "<p>Unrelated.</p></sec><fig><label>Figure 1</label><caption><title>Ras binds</title>"
        "<p>(A) Blot. (B) Stain.</p></caption></fig></sec>"
    )
    corpus = litmine.build_corpus(
        [write_file(tmp_path / "a.xml", build_article_xml(body))], tmp_path / "corpus"
    )
    (document,) = corpus.iter_documents()
    texts_by_panel = {
        panel.figure + panel.panel: [
            " ".join(excerpt.text for excerpt in excerpts)
            for excerpts in (panel.caption, panel.fragment)
        ]
        for panel in extract_figure_evidence(document.passages)
    }
    assert texts_by_panel == {
        "1": ["Ras binds", ""],
        "1A": ["(A) Blot.", first_experiment],
        "1B": ["(B) Stain.", second_experiment],
    }
