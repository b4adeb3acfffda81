"""The rules that turn a model's spans into typed names. Square brackets mark the model's spans."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from litmine.entities.lexicon import Lexicon, NameSource
from litmine.entities.mention_types import MentionType, TypedSpan
from litmine.entities.span_refinement import refine_spans

LEXICON = Lexicon.from_entries(
    {
        "sources": [
            *(
                (name, NameSource.SYMBOL)
                for name in "MDM2 p53 CDK2 BCR ABL1 ALK ARG1 S100A MYC MAX HLA-DRB1 HLA".split()
            ),
            ("cyclin E", NameSource.FAMILY),
            ("CREB binding protein", NameSource.DESCRIPTION),
        ]
    }
)


def refine_marked_sentences(*marked_sentences):
    """Return the names of one document, as `name` for a protein and else as `name:type`."""
    sentences = [re.sub(r"[\[\]]", "", text) for text in marked_sentences]
    spans = [
        [
            TypedSpan(match.start() - 2 * index, match.end() - 2 * index - 2, MentionType.PROTEIN)
            for index, match in enumerate(re.finditer(r"\[.*?\]", text))
        ]
        for text in marked_sentences
    ]
    [names] = refine_spans([sentences], [spans], LEXICON)
    return [
        f"{sentence[start:end]}:{name_type}".removesuffix(":protein")
        for sentence, sentence_names in zip(sentences, names, strict=True)
        for start, end, name_type in sentence_names
    ]


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [
        ("[human p53 gene]", ["p53"]),
        ("[adaptor protein Grb2], [protein kinase C]", ["Grb2", "protein kinase C"]),
        ("[p53 protein], [CREB-binding protein]", ["p53", "CREB-binding protein"]),
        ("[GST]-[Mdm2], [GFP-p53 (Fig. 1]", ["GST:tag", "Mdm2", "p53"]),
        ("the [E3 ubiquitin ligase] [Mdm2] adds [ubiquitin]", ["Mdm2", "ubiquitin"]),
        ("[Mdm2-p53] and [cyclin E/Cdk2]", ["Mdm2", "p53", "cyclin E", "Cdk2"]),
        ("[Sli15p\u2013Ipl1p:Bir1p]", ["Sli15p", "Ipl1p", "Bir1p"]),
        ("[HLA-DRB1], [Smad1/3/5], [Xyz1-alpha]", ["HLA-DRB1", "Smad1/3/5", "Xyz1-alpha"]),
        ("[BCR]/[ABL1] or [Abc1]::[Def2]", ["BCR/ABL1", "Abc1::Def2"]),
        ("the [GST]-[Mdm2] fusion", ["GST:tag", "Mdm2"]),
        ("[Myc]-[Mdm2] was eluted", ["Myc:tag", "Mdm2"]),
        ("the [Myc]-[Max] dimer", ["Myc", "Max"]),
        ("[Ser473], [Lys27], [Arg1]", ["Ser473:domain", "Lys27:domain", "Arg1"]),
        ("[V600E], [rs1234], [S100A]", ["V600E:variant", "rs1234:variant", "S100A"]),
        ("[EcoRI], [SPSS19.0], [siAbc1]", ["EcoRI:reagent", "SPSS19.0:reagent", "siAbc1:reagent"]),
        ("[pLW7], [pMDM2], [AF180476]", ["pLW7:reagent", "pMDM2"]),
        ("[miR-21] binds [Abc1] mRNA", ["miR-21:rna", "Abc1:rna"]),
        ("[p53] binds the [Mdm2 promoter]", ["p53", "Mdm2:dna_element"]),
        ("[Abc1] and [Def2] promoters", ["Abc1:dna_element", "Def2:dna_element"]),
        ("([Kit] et al., 2004; [Fos] and [Jun], 2011)", ["Kit:author", "Fos:author", "Jun:author"]),
        ("(Figs. [S1A] and [S2B]). [Abc1] (Table 2, [Def2])", ["Abc1", "Def2"]),
    ],
)
def test_rules_trim_split_and_type_spans(marked_text, expected):
    assert refine_marked_sentences(marked_text) == expected


def test_fusion_cue_applies_to_whole_document():
    names = refine_marked_sentences("[Abc1]/[ALK] binds [p53].", "The [Abc1-ALK] fusion protein.")
    assert names == ["Abc1/ALK", "p53", "Abc1-ALK"]


def test_frequent_cue_types_every_occurrence_and_rare_cue_none():
    assert refine_marked_sentences("[XY7] cells grew.", "[XY7] died.") == ["XY7:cell_line"] * 2
    assert refine_marked_sentences("An [Abc1] domain.", *["[Abc1] acts."] * 3) == ["Abc1"] * 4


@given(
    st.lists(st.sampled_from([*"()-/: ,", "p53", "GST", "gene", "ALK", "fusion", "::", "α"])),
    st.lists(st.integers(0, 40), unique=True),
)
def test_refined_spans_are_nonempty_sorted_and_disjoint(words, offsets):
    sentence = "".join(words)
    offsets = sorted(offset for offset in offsets if offset <= len(sentence))
    spans = [
        TypedSpan(start, end, MentionType.PROTEIN)
        for start, end in zip(offsets[::2], offsets[1::2], strict=False)
    ]
    [[names]] = refine_spans([[sentence]], [[spans]], LEXICON)
    boundaries = [0, *(offset for name in names for offset in name[:2]), len(sentence)]
    assert boundaries == sorted(boundaries)
    assert all(sentence[start:end].strip() for start, end, _ in names)
