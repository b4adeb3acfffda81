"""Lookup in the bundled dictionary, and the user's gene tables."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_files import read_gene_rows, split_uniprot_names
from litmine.errors import InputError
from tests.support import HGNC_TSV, write_file

UNIPROT = (
    "Entry\tReviewed\tProtein names\tGene Names\tOrganism\n"
    "A0A000\tunreviewed\tFragment\tMdm2\tMus musculus (Mouse)\n"
    "P02340\treviewed\tCellular tumor antigen p53 (Antigen NY-CO-13) (EC 1.1)\tTrp53 P53\tMus musculus (Mouse)\n"
    "Q00001\treviewed\tZorbin\tzrb-1\tCaenorhabditis elegans\n"
)
GENE_INFO = (
    "# A comment\ntax_id\tGeneID\tSymbol\tLocusTag\tSynonyms\tdescription\ttype_of_gene\n"
    "9031\t396200\tTP53\t-\t-\ttumor protein p53\tprotein-coding\n"
    "9031\t1\tNEWENTRY\t-\t-\tA placeholder\tother\n"
)


@pytest.fixture(scope="module")
def dictionary():
    return GeneDictionary()


@pytest.mark.parametrize(
    ("key", "texts"),
    [
        ("ncbigene:7157", ["TP53", "p53", "7157", "P04637", "uniprotkb:P04637-2", "HGNC:11998"]),
        ("ncbigene:7157", ["entrez gene/locuslink:7157", "tumour protein p53", " hp53 "]),
        ("famplex:NFkappaB", ["NF-κB", "NF-kappaB", "nf kappa b", "famplex:NFkappaB"]),
        ("ncbigene:17246", ["mMdm2", "mouse Mdm2"]),
    ],
)
def test_find_entries_accepts_any_name_or_identifier(dictionary, key, texts):
    assert [dictionary.find_entries(text)[0].key for text in texts] == [key] * len(texts)


def test_dictionary_has_six_organisms_and_their_human_orthologs(dictionary):
    entries = dictionary.find_entries("RAD51")
    assert {entry.taxon for entry in entries} == {9606, 10090, 10116, 7955, 7227, 559292}
    mouse, yeast = (dictionary.find_entries("Rad51", taxon)[0] for taxon in (10090, 4932))
    assert {dictionary.find_human_ortholog(gene).key for gene in (mouse, yeast)} == {
        "ncbigene:5888"
    }
    assert dictionary.find_entries("") == dictionary.find_entries("Xyzzy9") == []


def test_search_prefix_ranks_symbols_and_publications(dictionary):
    assert [entry.symbol for entry in dictionary.search_prefix("brc", 2, 9606)] == [
        "BRCA1",
        "BRCA2",
    ]
    assert "famplex:NFkappaB" in [entry.key for entry in dictionary.search_prefix("NF-κ")]
    assert dictionary.search_prefix("-") == []


def test_tables_extend_the_bundled_dictionary(tmp_path):
    for name, content in [("u.tsv", UNIPROT), ("h.txt", HGNC_TSV), ("g.gene_info.gz", GENE_INFO)]:
        write_file(tmp_path / name, content)
    dictionary = GeneDictionary([tmp_path])
    for name, taxon, expected in [
        ("Antigen NY-CO-13", 10090, ("uniprotkb:P02340", "22059")),
        ("Mdm2", 10090, ("entrez gene/locuslink:17246", "17246")),
        ("zorbin", 6239, ("uniprotkb:Q00001", None)),
        ("p53", 9031, ("entrez gene/locuslink:396200", "396200")),
        ("LFS1", 9606, ("uniprotkb:P04637", "7157")),
        ("Ab1/2", 9606, ("hgnc:13", None)),
    ]:
        assert [(e.id, e.gene_id) for e in dictionary.find_entries(name, taxon)] == [expected]
    assert dictionary.find_entries("NEWENTRY") == []


@pytest.mark.parametrize(
    ("content", "taxon", "message"),
    [
        ("a\tb\n1\t2\n", None, "expected NCBI's gene_info"),
        ("hgnc_id\tsymbol\n", None, "a header but no genes"),
        (GENE_INFO.replace("396200", "x"), None, "line 3: tax_id and GeneID must be numbers"),
        (UNIPROT.replace("Mus musculus", "Mus ignotus"), None, "line 2: the organism has no known"),
        (HGNC_TSV, 3702, "no entry of the taxon 3702"),
    ],
)
def test_invalid_table_names_its_cause(tmp_path, content, taxon, message):
    with pytest.raises(InputError, match=message):
        GeneDictionary([write_file(tmp_path / "t.tsv", content)], taxon)


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        (
            "Poly [ADP-ribose] polymerase 1 (PARP-1) (EC 2.4.2.30) (NAD(+) transferase) [Cleaved into: A (B)]",
            ["Poly [ADP-ribose] polymerase 1", "PARP-1", "NAD(+) transferase"],
        ),
        ("tRNA (guanine-N(7)-)-methyltransferase", ["tRNA (guanine-N(7)-)-methyltransferase"]),
        ("DNA (cytosine-5) methylase (Dnmt1)", ["DNA (cytosine-5) methylase", "Dnmt1"]),
        ("Subunit G(s)", ["Subunit G(s)"]),
    ],
)
def test_uniprot_names_keep_their_own_brackets(description, expected):
    assert split_uniprot_names(description) == expected


@given(st.text("a ()["))
def test_uniprot_names_are_parts_of_the_description(description):
    assert all(name in description for name in split_uniprot_names(description))


def test_reader_takes_published_uniprot_table(data):
    entry = read_gene_rows(data / "proteins" / "uniprot_sample.tsv")[0].entry
    assert (entry.id, entry.symbol, entry.taxon) == ("uniprotkb:A0A087X1C5", "CYP2D7", 9606)
