"""The baseline for tokenised text: pubmed_parser and BlingFire, with one file per task."""

import io
import sys
import tarfile
from contextlib import suppress
from multiprocessing import Pool
from pathlib import Path

import blingfire
import pubmed_parser


def iter_pubmed_texts(path):
    for record in pubmed_parser.parse_medline_xml(str(path)):
        yield from (record.get("title"), record.get("abstract"))


def iter_jats_texts(path):
    with tarfile.open(path, "r|gz") as archive:
        for member in archive:
            xml = archive.extractfile(member).read()
            # pubmed_parser fails on a few articles. Skipping those can only favour the baseline.
            with suppress(Exception):
                front_matter = pubmed_parser.parse_pubmed_xml(io.BytesIO(xml))
                yield from (front_matter["full_title"], front_matter["abstract"])
                body = pubmed_parser.parse_pubmed_paragraph(io.BytesIO(xml), all_paragraph=True)
                yield from (paragraph["text"] for paragraph in body)
                figures = pubmed_parser.parse_pubmed_caption(io.BytesIO(xml)) or ()
                yield from (figure["fig_caption"] for figure in figures)


def tokenize_file(path, output_directory):
    texts = iter_jats_texts(path) if path.name.endswith(".tar.gz") else iter_pubmed_texts(path)
    with (output_directory / f"{path.name}.txt").open("w") as output_file:
        for text in filter(None, texts):
            for sentence in blingfire.text_to_sentences(text).split("\n"):
                output_file.write(blingfire.text_to_words(sentence) + "\n")


if __name__ == "__main__":
    input_directory, output_directory, process_count = (
        Path(sys.argv[1]),
        Path(sys.argv[2]),
        int(sys.argv[3]),
    )
    output_directory.mkdir(exist_ok=True)
    with Pool(process_count) as pool:
        pool.starmap(
            tokenize_file,
            [(path, output_directory) for path in sorted(input_directory.iterdir())],
            chunksize=1,
        )
