"""Run the commands of each docs page on the synthetic sample, under the file names that it uses."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import typst

import litmine
from litmine_jobs.cli.app import app
from litmine_jobs.ray_runtime import ray_cluster
from tests.support import PROJECT_ROOT, build_conllu_text, edit_workbook_rows, write_file
from tests.tiny_encoder import write_tiny_encoder

PAGES = [PROJECT_ROOT / "README.md", *sorted((PROJECT_ROOT / "docs").glob("*.md"))]
FAST_FLAGS = {
    "train triage": "--members 1 --cells 8 --epochs 1 --workers 1",
    "train ppi": "--members 1 --cells 8 --epochs 1 --workers 1",
    "pretrain": "--steps 1 --layers 1 --max-tokens 16",
    "train mentions": "--epochs 1",
    "train parser": "--epochs 1",
    "crossval triage": "--members 1 --cells 8 --epochs 1 --max-folds 1",
    "embed": "--dim 8 --epochs 1",
    "search embeddings": "--max-trials 1 --epochs 1",
    "search contexts": "--dim 8 --epochs 1 --sample 0 --bags prep --threshold -1",
}
"""Flags that override the page's, to keep runs short. Other tests cover multiple workers."""
PARSE_ONLY_COMMANDS = ("fetch", "submit", "jobs", "gpu-check", "run", "review")
"""Commands that need a server or a cluster. Other tests run them; here they are only parsed."""


def extract_commands(page, executable):
    """Return the argument lists of the calls to `executable` in the shell blocks of `page`."""
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    lines = (
        shlex.split(line, comments=True)
        for line in "".join(blocks).replace("\\\n", "").splitlines()
    )
    return [arguments[1:] for arguments in lines if arguments[:1] == [executable]]


@pytest.fixture(scope="module")
def input_directory(sample, tmp_path_factory):
    directory = tmp_path_factory.mktemp("given")
    papers = sample / "papers" / "articles.xml"
    records = "".join(
        f"PMID- {pmid}\nTI  - Mdm2 binds p53 {pmid}.\nAB  - It does.\nSO  - J.\n\n"
        for pmid in range(1, 41)
    )
    trees = build_conllu_text(*["cells/NNS/2/nsubj grow/VBP/0/root"] * 9)
    for name in ("my-pubmed-search.nbib", "next-search.nbib", "my-search.nbib"):
        write_file(directory / name, records)
    for name in ("papers", "pubmed", "pmc", "mirror/pubmed", "mirror/pmc"):
        write_file(directory / name / "articles.xml", papers.read_bytes())
    write_file(directory / "papers" / "more.txt", "Kinases phosphorylate NF-κB.\n" * 9)
    write_file(directory / "mirror" / "mesh", "Proteins;D12\n")
    write_file(directory / "craft" / "train" / "a.conllu", trees)
    write_file(directory / "craft" / "test" / "a.conllu", trees)
    for name, source in {
        "decisions.xlsx": "triage-train.tsv",
        "Bio-SimVerb.txt": "lemmas.tsv",
        "Bio-SimLex.txt": "similarity.tsv",
        "BioVerbNet-final.xlsx": "classes.tsv",
    }.items():
        shutil.copy(sample / source, directory / name)
    write_file(directory / "AImed-learning-format.xml.gz", (sample / "ppi-train.xml").read_bytes())
    write_file(
        directory / "BioInfer-learning-format.xml.gz", (sample / "ppi-test.xml").read_bytes()
    )
    pubtator = "".join(
        f"{pmid}|t|Mdm2 binds it.\n{pmid}|a|It does.\n{pmid}\t0\t4\tMdm2\tGene\t4193\n\n"
        for pmid in range(1, 41)
    )
    for name in ("NLMgene_Train.PubTator", "NLMgene_Test.PubTator"):
        write_file(directory / name, pubtator)
    write_file(directory / "brat-directory" / "a.txt", "Cells lack p53.")
    write_file(directory / "brat-directory" / "a.ann", "T1\tProtein 11 14\tp53\n")
    write_file(directory / "bc2gm" / "train.tsv", "Akt\tB-GENE\nbinds\tO\n\n" * 9)
    write_file(directory / "paper.pdf", typst.compile(b"= A title\n" + b"Mdm2 binds p53. " * 40))
    write_tiny_encoder(directory / "sentence-transformers" / "all-MiniLM-L6-v2")
    corpus = litmine.build_corpus([directory / "papers"], directory / "corpus")
    for skip_damaged in (True, False):  # to reach version 3
        litmine.build_corpus(
            [directory / "papers"],
            directory / "corpus",
            litmine.CorpusSettings(skip_damaged=skip_damaged),
        )
    litmine.parse(corpus, directory / "parsed")
    litmine.make_pairs(directory / "parsed", directory / "pairs")
    litmine.embed(
        directory / "parsed", directory / "vectors", litmine.EmbedSettings(dim=8, min_count=1)
    )
    with ray_cluster(None):
        yield directory


def apply_fast_flags(arguments):
    """Return `arguments` with the command's `FAST_FLAGS` replacing the page's own values."""
    flags = next(
        (
            fast_flags.split()
            for name, fast_flags in FAST_FLAGS.items()
            if arguments[: len(name.split())] == name.split()
        ),
        [],
    )
    kept_arguments, is_overridden = [], False
    for argument in arguments:
        is_overridden = argument in flags if argument.startswith("--") else is_overridden
        kept_arguments += [] if is_overridden else [argument]
    return kept_arguments + flags


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if extract_commands(page, "litmine")],
    ids=lambda page: page.name,
)
def test_documented_commands_run(page, input_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arguments in extract_commands(page, "litmine"):
        app.parse_args([argument for argument in arguments if argument != "--json"])
        if arguments[0] in PARSE_ONLY_COMMANDS:
            continue
        out = arguments[arguments.index("--out") + 1] if "--out" in arguments else None
        for name in {
            re.split("[/@]", argument)[0] for argument in arguments[1:] if argument != out
        } - {""}:
            if (input_directory / name).exists() and not Path(name).exists():
                (shutil.copytree if (input_directory / name).is_dir() else shutil.copy)(
                    input_directory / name, name
                )
        app(apply_fast_flags(arguments))
        assert out is None or Path(out).exists()
        if out == "week1.xlsx":
            edit_workbook_rows(
                out,
                "Papers",
                {str(pmid): {"decision": ["yes", "no"][pmid % 2]} for pmid in range(41)},
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_links_paths_and_make_targets_exist(page):
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked_path = page.parent / target if target else page
        assert linked_path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked_path.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
    for path in re.findall(r"`((?:conf|infra|lib|jobs|tests)/[\w./-]+)`", page.read_text()):
        assert (PROJECT_ROOT / path).exists(), path
    for arguments in extract_commands(page, "make"):
        subprocess.run(
            ["make", "-n", *arguments], cwd=PROJECT_ROOT, check=True, capture_output=True
        )
