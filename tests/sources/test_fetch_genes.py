"""`litmine fetch genes` against a loopback server with NCBI's and UniProt's paths."""

import gzip

import pytest

import litmine
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.errors import LitmineError
from litmine.sources.fetch.settings import FetchSettings
from tests.support import run_litmine_json

GENE_INFO_DIRECTORY = "/gene/DATA/GENE_INFO"
UNIPROT_PATH = (
    "/uniprotkb/stream?compressed=true&format=tsv&fields=accession%2Creviewed%2Cprotein_name"
    "%2Cgene_names%2Corganism_name%2Corganism_id%2Cxref_geneid"
    "&query=%28{}%29+AND+%28reviewed%3Atrue%29"
)
GENE_INFO_HEADER = "#tax_id\tGeneID\tSymbol\tSynonyms\n"
UNIPROT_HEADER = "Entry\tReviewed\tProtein names\tGene Names\tOrganism\tOrganism (ID)\tGeneID\n"


def publish_tables(site, gene_info_name, gene_rows, organisms, uniprot_rows):
    gene_info = gzip.compress((GENE_INFO_HEADER + gene_rows).encode())
    site.files[f"{GENE_INFO_DIRECTORY}/{gene_info_name}.gene_info.gz"] = gene_info
    query = "+OR+".join(f"organism_id%3A{taxon}" for taxon in organisms)
    site.files[UNIPROT_PATH.format(query)] = gzip.compress((UNIPROT_HEADER + uniprot_rows).encode())


def test_fetched_tables_keep_only_their_organisms_and_load(site, tmp_path):
    publish_tables(
        site,
        "Fungi/All_Fungi",
        "284812\t2539869\tcdc2\tswo2\n48961\t5\tother\t-\n",
        [4896, 284812],
        "P04551\treviewed\tKinase 1\tcdc2\tSchizosaccharomyces pombe\t284812\t2539869;\n",
    )
    publish_tables(site, "Plants/Arabidopsis_thaliana", "3702\t832208\tRAD51\t-\n", [3702], "")
    publish_tables(site, "All_Data", "77\t6\tabcD\t-\n78\t7\tother\t-\n", [77], "")
    site.last_modified = "Mon, 01 Jan 2024 00:00:00 GMT"
    arguments = [
        "fetch",
        "genes",
        "--taxon",
        4896,
        3702,
        77,
        "--out",
        tmp_path,
        "--server",
        site.url,
    ]
    assert run_litmine_json(*arguments)["counts"]["downloaded"] == 6
    dictionary = GeneDictionary([tmp_path])
    assert dictionary.user_taxa == {4896, 3702, 77}
    (entry,) = dictionary.find_entries("swo2", 4896)
    assert (entry.gene_id, entry.id) == ("2539869", "uniprotkb:P04551")

    settings = FetchSettings(server=site.url, taxon=(4896, 3702, 77))
    site.requests.clear()
    litmine.fetch("genes", tmp_path, settings)
    assert {method for method, _, _ in site.requests} == {"HEAD"}
    site.last_modified = "Tue, 02 Jan 2024 00:00:00 GMT"
    assert litmine.fetch("genes", tmp_path, settings).manifest.version == 2
    assert sum(method == "GET" for method, _, _ in site.requests) == 6


@pytest.mark.parametrize(
    ("collection", "taxa", "message"),
    [("genes", (), "needs --taxon"), ("mesh", (1,), "only applies")],
)
def test_taxon_belongs_to_genes(site, tmp_path, collection, taxa, message):
    with pytest.raises(LitmineError, match=message):
        litmine.fetch(collection, tmp_path, FetchSettings(server=site.url, taxon=taxa))
