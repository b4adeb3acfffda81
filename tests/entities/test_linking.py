"""Species assignment, alias merging and linking, on spans that the tests mark themselves."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from litmine.entities.abbreviations import find_abbreviations, find_expansions
from litmine.entities.entity_linking import load_linker
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.link_queries import PaperInput
from litmine.entities.mention_types import MentionType, TypedSpan
from litmine.entities.name_mentions import AnnotatedSpan
from litmine.entities.protein_record import PROTEIN, build_protein_record
from litmine.entities.species import SentenceContext
from litmine.sources.document import MeshHeading
from tests.support import write_file

HUMAN, MOUSE, RAT, ZEBRAFISH, FLY, YEAST = 9606, 10090, 10116, 7955, 7227, 559292
MARKUP = re.compile(r"\[(.*?)(?:#(\w+))?(?:=(.*?))?\]")


@pytest.fixture(scope="module")
def dictionary():
    return GeneDictionary()


def link_text(marked_text, dictionary, mesh=(), counts=None):
    """Return the mentions of `marked_text`, in which `¶` starts a passage.

    `[p53]` is a tagged span, `[TFIID#complex]` has a type, and `[p53=7157]` is an annotation.
    """
    paper = PaperInput([], [], [], [], [MeshHeading(None, name) for name in mesh])
    for passage_index, passage in enumerate(marked_text.split("¶")):
        for sentence in re.split(r"(?<=\w\w\.) |(?<=[\])]\.) ", passage.strip()):
            tagged, annotated = [], []
            for match in MARKUP.finditer(sentence):
                start = len(MARKUP.sub(r"\1", sentence[: match.start()]))
                span = start, start + len(match[1]), MentionType(match[2] or "protein")
                if match[3]:
                    annotated.append(AnnotatedSpan(*span, match[3]))
                else:
                    tagged.append(TypedSpan(*span))
            paper.sentences.append(MARKUP.sub(r"\1", sentence))
            paper.contexts.append(SentenceContext(passage_index, 1))
            paper.tagged_spans.append(tagged)
            paper.annotations.append(annotated)
    links = load_linker(dictionary).link_paper(paper, Counter() if counts is None else counts)
    for sentence, mentions in zip(paper.sentences, links.mentions, strict=True):
        bounds = [offset for mention in mentions for offset in (mention.start, mention.end)]
        assert bounds == sorted(bounds)
        assert all(0 <= mention.start < mention.end <= len(sentence) for mention in mentions)
    return [mention for mentions in links.mentions for mention in mentions]


def get_symbols(mentions):
    return " ".join(mention.entry.symbol if mention.entry else "?" for mention in mentions)


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [
        ("[Daxx] binds [hMLH1].", "DAXX MLH1"),
        ("[Rb] associates with [HDAC1].", "RB1 HDAC1"),
        ("[HEF1] binds [Smad3].", "NEDD9 SMAD3"),
        ("[Human enhancer of filamentation 1] ([HEF1]) and HEF1.", "NEDD9 NEDD9 NEDD9"),
        ("[TCF7L2] is studied. [TCF-4] binds [β-catenin].", "TCF7L2 TCF7L2 CTNNB1"),
        ("[Gal4] was fused to [p53] in HeLa cells.", "GAL4 TP53"),
        ("[Galectin-4] ([Gal4]) binds [CD14].", "LGALS4 LGALS4 CD14"),
        ("[KRASG12D], [BRAF(V600E)], [p53-R175H] and [Pten-/-].", "KRAS BRAF TP53 PTEN"),
        ("[TNF-a], [PKCδ], [IGF-II], [p27Kip1] and [mTOR].", "TNF PRKCD IGF2 CDKN1B MTOR"),
        ("[α-synuclein] and [poly(ADP-ribose) polymerase 1].", "SNCA PARP1"),
        ("[Smad] 1/5 and [Smad1/3].", "SMAD1 SMAD5 SMAD1 SMAD3"),
        ("[HDAC1] and -2 bind [caspase-3], -8, and -9.", "HDAC1 HDAC2 CASP3 CASP8 CASP9"),
        ("[ERK1/2], [IKKα/β] and [CDK1/2].", "MAPK3 MAPK1 CHUK IKBKB CDK1 CDK2"),
        ("[Smad2] and 3 bind [Arp2/3].", "SMAD2 SMAD3 Arp2/3"),
        ("We added [BRCA1] and 2 h later, [RhoA] and C-terminal tails.", "BRCA1 RHOA"),
        ("[AKT], [NF-κB] and [Hsp90] bind [Akt1] and [Src].", "AKT NF-kappaB HSP90 AKT1 SRC"),
        ("[TFIID#complex] binds [snRNPs] and [wtp53].", "? ? TP53"),
        ("[CAT] and [β-galactosidase] were the reporters.", "? ?"),
        ("[Catalase] ([CAT]) is an enzyme.", "CAT CAT"),
        ("[p53]-binding protein 1 ([53BP1]) is recruited.", "TP53BP1 TP53BP1"),
        ("It held (Δc-[Met]), but not at two [Grb2] sites ([ΔGrb2]).", "MET GRB2 GRB2"),
        ("In single electron transfer ([SET]), [SET] is fast.", ""),
    ],
)
def test_linker_resolves_names(dictionary, marked_text, expected):
    assert get_symbols(link_text(marked_text, dictionary)) == expected


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [
        ("[Rad51] binds [Rad52].", [HUMAN, HUMAN]),
        ("In yeast, [Rad51] binds [Rad52].", [YEAST, YEAST]),
        ("[Rad51] binds [Rad52] in a yeast two-hybrid assay.", [HUMAN, HUMAN]),
        ("[Mdm2] binds [p53] and [MDM4]. Next we used yeast.", [HUMAN] * 3),
        ("[Ste11p] binds [Ste7p] and [Fus3p].", [YEAST] * 3),
        ("[hRad9] binds [mRad1] and [dMyc].", [HUMAN, MOUSE, FLY]),
        ("Rat [Bax] and [Bad] bind human [BCL2].", [RAT, RAT, HUMAN]),
        ("[Mdm2] binds [p53] in NIH 3T3 cells.", [MOUSE, MOUSE]),
        ("[Mdm2] binds [p53] in Danio rerio.", [ZEBRAFISH, ZEBRAFISH]),
        ("In S. cerevisiae, [Rad51] acts. In HeLa cells, [Rad51] acts.", [YEAST, HUMAN]),
        (
            "Yeast grows. Yeast buds. Yeast mates. Human cells differ.¶[MCM4] binds [MCM6].",
            [YEAST] * 2,
        ),
        ("Drosophila wings grow. [Akt] binds [Notch].", [FLY, FLY]),
        ("[Grb2] was expressed in E. coli. Rabbit anti-[Sos1] was used.", [HUMAN, HUMAN]),
        ("Salmonella [SopE] activates [Cdc42].", [590, HUMAN]),
        ("SARS-CoV-2 [NSP1] binds human [RPS3]. [NSP1] is small.", [2697049, HUMAN, 2697049]),
    ],
)
def test_linker_assigns_species(dictionary, marked_text, expected):
    assert [mention.taxon for mention in link_text(marked_text, dictionary)] == expected


@pytest.mark.parametrize(
    ("marked_text", "taxon"),
    [
        ("Viral [NSP1] is degraded.", 10239),
        ("Rotavirus spreads. [NSP1] binds [NSP3].", 10912),
        ("In Arabidopsis, [RAD51] binds [BRCA2].", 3702),
        ("Fission yeast divides. The yeast [Wee1] binds [Cdc13].", 4896),
        ("In Thermotoga maritima, [SSB] binds [PCNA].", 2),
        ("In Q. imaginaria, [RAD51] binds [BRCA2].", 2759),
    ],
)
def test_other_organism_gets_no_genes(dictionary, marked_text, taxon):
    mentions = link_text(marked_text, dictionary)
    assert {(mention.entry, mention.taxon) for mention in mentions} == {(None, taxon)}


def test_mesh_headings_give_species(dictionary):
    mentions = link_text("[Mdm2] binds [p53].", dictionary, ["Animals", "Mice, Knockout"])
    assert get_symbols(mentions) == "Mdm2 Trp53"


def test_taxon_overrides_text_but_not_identifiers():
    text = "Human [Mdm2] binds [hRad51] and [p53=24842]."
    mentions = link_text(text, GeneDictionary(taxon=MOUSE))
    assert [mention.entry.gene_id for mention in mentions] == ["17246", "19361", "24842"]


@pytest.mark.parametrize(
    ("identifier", "key", "taxon"),
    [
        ("22059", "ncbigene:22059", MOUSE),
        ("NCBIGene:22059;7157", "ncbigene:22059", MOUSE),
        ("999999999(Tax:9913)", "ncbigene:999999999", 9913),
        ("uniprot:P02340", "uniprotkb:P02340", None),
        ("PR:000003035", "PR:000003035", None),
        ("None", "ncbigene:7157", HUMAN),
    ],
)
def test_input_identifier_wins_for_all_mentions_of_its_name(dictionary, identifier, key, taxon):
    mentions = link_text(f"In HeLa cells [p53={identifier}] rises. Then [p53] falls.", dictionary)
    assert [(mention.key, mention.taxon) for mention in mentions] == [(key, taxon)] * 2


def test_annotated_series_takes_one_identifier_per_member(dictionary):
    assert get_symbols(link_text("[Smad1/5=17129,17125] acts.", dictionary)) == "Smad1 Smad5"


def test_unlinked_aliases_merge_and_keep_their_spellings(dictionary):
    text = "[Zorbin 1] ([ZBN1]), also known as [Qux7], binds [p21]/[WAF1]. [hZBN1] and ZBN1 act."
    mentions = link_text(text, dictionary)
    record = build_protein_record([mention for mention in mentions if not mention.entry])
    assert list(record) == PROTEIN.names
    assert (record["name"], record["key"], record["id"]) == ("ZBN1", "name:zbn1", None)
    assert record["written"] == ["Zorbin 1", "ZBN1", "Qux7", "hZBN1"]
    p21, waf1 = mentions[3:5]
    assert (p21.key, p21.series_id) == (waf1.key, waf1.series_id)


def test_doubtful_name_keeps_its_candidates(dictionary):
    mentions = link_text("[p18] binds [p53] and [Xyz9].", dictionary, counts=(counts := Counter()))
    doubtful, linked, _ = (build_protein_record([mention]) for mention in mentions)
    assert doubtful["gene_id"] is None
    assert {candidate["name"] for candidate in doubtful["candidates"]} > {"CDKN2C"}
    assert (linked["id"], linked["gene_id"]) == ("uniprotkb:P04637", "7157")
    assert 0.5 < linked["link_score"] <= 1
    assert counts == {f"mentions.{name}": 1 for name in ("ambiguous", "grounded", "unknown")}


def test_user_table_links_its_organism_and_leaves_the_others(tmp_path):
    table = "#tax_id\tGeneID\tSymbol\tSynonyms\tdescription\n3702\t832208\tRAD51\tAtRAD51\trecombinase\n"
    dictionary = GeneDictionary([write_file(tmp_path / "a.gene_info.gz", table)])
    for text, gene_id in [
        ("In Arabidopsis, [RAD51] acts.", "832208"),
        ("[RAD51] acts.", "832208"),
        ("In HeLa cells, [RAD51] acts.", "5888"),
    ]:
        assert [mention.entry.gene_id for mention in link_text(text, dictionary)] == [gene_id]


FRAGMENTS = [*"()/,-– \tβ1ßİ", " and ", "Smad", "p53", "h", "yeast ", "HIV-1 ", "E. coli", " (SB)"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.lists(st.sampled_from(FRAGMENTS), min_size=1), st.booleans())))
def test_mentions_stay_ordered_and_in_bounds(dictionary, parts):
    texts = [("".join(fragments), is_tagged) for fragments, is_tagged in parts]
    text = "".join(
        f"[{text}]" if is_tagged and "." not in text else text for text, is_tagged in texts
    )
    assert all(mention.key for mention in link_text(text, dictionary))


@given(st.text("aAbB( )İ,"))
def test_long_form_is_within_the_sentence(text):
    for short_form, (start, end) in find_abbreviations(text):
        assert start < end < text.rindex(f"({short_form}")
    for short_form, (start, end) in find_expansions(text):
        assert text.index(short_form) < start < end < len(text)
