"""Generate large inputs by replicating the test data under new ids."""

import gzip
import io
import re
import tarfile
from functools import cache
from itertools import count

from isal import igzip

from tests.support import DATA_DIRECTORY

_PUBMED_ARTICLE = re.compile(rb"<PubmedArticle>.*?</PubmedArticle>", re.DOTALL)
_PMID = re.compile(rb"(<PMID[^>]*>)[0-9]+")
_DOI_OR_PMCID = re.compile(rb'(<ArticleId IdType="(?:doi|pmc)">[^<]*)')
_ARTICLE_IDS = re.compile(rb"(?:<article-id\b[^>]*>[^<]*</article-id>\s*)+")


@cache
def _read_pubmed_records():
    files = sorted((DATA_DIRECTORY / "pubmed").glob("[sf]*/**/*.xml.gz"))
    return [
        record
        for path in files
        for record in _PUBMED_ARTICLE.findall(gzip.decompress(path.read_bytes()))
    ]


@cache
def _read_jats_articles():
    articles = []
    for path in sorted((DATA_DIRECTORY / "pmc").glob("oa_*comm_xml.*.tar.gz")):
        with tarfile.open(path) as archive:
            articles += [
                archive.extractfile(member).read() for member in archive if member.isfile()
            ]
    return articles


def _write_pubmed_file(directory, file_number):
    with igzip.open(directory / f"pubmed26n{file_number:04d}.xml.gz", "wb") as output_file:
        byte_count = output_file.write(b"<PubmedArticleSet>\n")
        for pmid, record in enumerate(_read_pubmed_records(), file_number * 100_000):
            renumbered_record = _PMID.sub(rb"\g<1>%d" % pmid, record, count=1)
            byte_count += output_file.write(
                _DOI_OR_PMCID.sub(rb"\g<1>%03d" % file_number, renumbered_record, count=2) + b"\n"
            )
        return byte_count + output_file.write(b"</PubmedArticleSet>\n")


def _write_jats_archive(directory, file_number):
    with (
        igzip.open(directory / f"oa_comm_xml.{file_number:04d}.tar.gz", "wb") as output_file,
        tarfile.open(fileobj=output_file, mode="w|") as archive,
    ):
        for pmcid, article in enumerate(_read_jats_articles(), file_number * 100_000):
            id_element = b'<article-id pub-id-type="pmc">%d</article-id>' % pmcid
            content = _ARTICLE_IDS.sub(id_element, article, count=1)
            member = tarfile.TarInfo(f"PMC{pmcid}.xml")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        return archive.offset


def replicate_inputs(input_format, directory, gigabytes):
    """Write at least `gigabytes` of XML to `directory`, as an even number of ~100 MB files."""
    if not directory.exists():
        partial_directory = directory.with_suffix(".part")
        partial_directory.mkdir(parents=True, exist_ok=True)
        byte_count = 0
        for file_number in count(1):
            byte_count += {"pubmed": _write_pubmed_file, "jats": _write_jats_archive}[input_format](
                partial_directory, file_number
            )
            if byte_count >= gigabytes * 1e9 and file_number % 2 == 0:
                break
        partial_directory.rename(directory)
    return directory
