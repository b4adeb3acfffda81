"""The listing of NCBI's gene_info rows and UniProt's reviewed entries for chosen organisms."""

import gzip
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import pyarrow as pa
from isal import igzip

from litmine.sources.fetch.download import HttpClient, RemoteFile
from litmine.sources.fetch.listings import LISTING_SCHEMA, RemoteListing, get_modified_time
from litmine.sources.organism_table import Organism, OrganismKind, read_organisms

log = logging.getLogger(__name__)
NCBI_URL, UNIPROT_URL = "https://ftp.ncbi.nlm.nih.gov", "https://rest.uniprot.org"
_UNIPROT_FIELDS = "accession,reviewed,protein_name,gene_names,organism_name,organism_id,xref_geneid"
_GROUPS_BY_KIND = {
    OrganismKind.MAMMAL: "Mammalia",
    OrganismKind.VERTEBRATE: "Non-mammalian_vertebrates",
    OrganismKind.INVERTEBRATE: "Invertebrates",
    OrganismKind.PLANT: "Plants",
    OrganismKind.FUNGUS: "Fungi",
    OrganismKind.PROTIST: "Protozoa",
    OrganismKind.BACTERIUM: "Archaea_Bacteria",
    OrganismKind.VIRUS: "Viruses",
}
_ORGANISMS_WITH_OWN_FILE = frozenset(
    "Anopheles_gambiae Arabidopsis_thaliana Bos_taurus Caenorhabditis_elegans Canis_familiaris "
    "Chlamydomonas_reinhardtii Danio_rerio Drosophila_melanogaster Gallus_gallus Homo_sapiens "
    "Mus_musculus Oryza_sativa Pan_troglodytes Rattus_norvegicus Saccharomyces_cerevisiae "
    "Sus_scrofa Xenopus_laevis Xenopus_tropicalis Zea_mays".split()
)


def list_gene_files(client: HttpClient, server: str | None, taxa: Sequence[int]) -> RemoteListing:
    """List `TAXON.gene_info.gz` and `TAXON.uniprot.tsv.gz` for each of `taxa`, with its strains.

    UniProt's response has no date, so both are out of date when NCBI's file has changed.
    """
    remote_files, modified_times = dict[str, RemoteFile](), list[float]()
    for taxon in dict.fromkeys(taxa):
        organism = next((row for row in read_organisms() if taxon in row.taxa), None)
        strains = organism.taxa if organism else (taxon,)
        url = (
            f"{server or NCBI_URL}/gene/DATA/GENE_INFO/{_get_gene_info_path(organism)}.gene_info.gz"
        )
        remote_files[f"{taxon}.gene_info.gz"] = RemoteFile(
            url, transform=partial(_select_gene_rows, strains)
        )
        organisms = " OR ".join(f"organism_id:{strain}" for strain in strains)
        query = {
            "compressed": "true",
            "format": "tsv",
            "fields": _UNIPROT_FIELDS,
            "query": f"({organisms}) AND (reviewed:true)",
        }
        remote_files[f"{taxon}.uniprot.tsv.gz"] = RemoteFile(
            f"{server or UNIPROT_URL}/uniprotkb/stream?{urlencode(query)}"
        )
        modified_times += [get_modified_time(client, url)] * 2
    files = pa.table([list(remote_files), modified_times], schema=LISTING_SCHEMA)
    return RemoteListing(files, remote_files.get)


def _get_gene_info_path(organism: Organism | None) -> str:
    """Return NCBI's smallest file that has `organism`: its own, its group's, or that of all."""
    if not (organism and (group := _GROUPS_BY_KIND.get(organism.kind))):
        return "All_Data"
    names = (name.replace(" ", "_") for name in organism.names)
    return f"{group}/{next((n for n in names if n in _ORGANISMS_WITH_OWN_FILE), f'All_{group}')}"


def _select_gene_rows(taxa: Sequence[int], path: Path) -> bytes:
    """Return the header and the rows of `taxa` in the gene_info file at `path`, compressed."""
    prefixes = (b"#tax_id\t", *(b"%d\t" % taxon for taxon in taxa))
    with igzip.open(path) as source:
        lines = [line for line in source if line.startswith(prefixes)]
    if all(b"\tNEWENTRY\t" in line for line in lines[1:]):
        log.warning("NCBI has no gene of the taxon %s. Its genes may be under a strain's.", taxa[0])
    return gzip.compress(b"".join(lines), mtime=0)
