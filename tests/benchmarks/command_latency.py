"""Latency of each command and its Python call, on tiny and large inputs and when up to date."""

import re
import shutil
import sys

import litmine
from tests.benchmarks.harness import ResultRow, time_command
from tests.support import DATA_DIRECTORY, LITMINE_EXECUTABLE, write_file

# Each command and its Python equivalent, which starts no engine unless one is passed. Times include
# interpreter start-up.
TEXT_COMMANDS = {
    "corpus {papers} --out {out}/C": "build_corpus(['{papers}'], '{out}/C')",
    "parse {out}/C --out {out}/P": "parse('{out}/C', '{out}/P')",
    "pairs {out}/P --out {out}/X": "make_pairs('{out}/P', '{out}/X')",
    "embed {out}/P --out {out}/V": "embed('{out}/P', '{out}/V')",
    "combine {out}/V starter:vectors --out {out}/W": "combine(['{out}/V', 'starter:vectors'], '{out}/W')",
    "neighbours {out}/V bind": "load_vectors('{out}/V').neighbours('bind')",
    "evaluate {out}/V {rated} --out {out}/E": "evaluate('{out}/V', ['{rated}'], '{out}/E')",
    "verbs {out}/V --classes {classes} --candidates {rated} --parsed {out}/P --out {out}/L": (
        "build_lexicon('{out}/V', '{out}/L', classes='{classes}', candidates='{rated}', parsed='{out}/P')"
    ),
    "search embeddings {out}/P --benchmark {rated} --dim 50 100 --epochs 1 --strategy grid --out {out}/S": None,
    "search contexts {out}/X --benchmark {rated} --dim 50 --epochs 1 --bags obj prep --threshold -1 --out {out}/SX": None,
    "train parser {trees} --epochs 1 --out {out}/TP": (
        "train_parser(['{trees}'], '{out}/TP', ParserSettings(epochs=1), clusters=WordClusters('starter:vectors'))"
    ),
    "export {out}/C --format jsonl --out {out}/c.jsonl": "export('{out}/C', 'jsonl', '{out}/c.jsonl')",
    "export {out}/P --format conllu --out {out}/p.conllu": "export('{out}/P', 'conllu', '{out}/p.conllu')",
    "export {out}/V --format word2vec --out {out}/v.txt": "export('{out}/V', 'word2vec', '{out}/v.txt')",
    "show {out}/C": "Artifact.open('{out}/C')",
    "prune {out}/C": "prune('{out}/C')",
    "fetch sample --out {out}/F": "fetch('sample', '{out}/F')",
    "--help": None,
}
CURATION_COMMANDS = {
    "train mentions {names} --epochs 1 --out {out}/TN": (
        "train_mentions(['{names}'], '{out}/TN', MentionSettings(epochs=1), clusters=WordClusters('starter:vectors'))"
    ),
    "train ppi {ppi} --epochs 1 --out {out}/TI": "train_classifier(['{ppi}'], '{out}/TI', PpiSettings(epochs=1))",
    "train method {methods} --epochs 1 --out {out}/TM": (
        "train_classifier(['{methods}'], '{out}/TM', MethodSettings(epochs=1))"
    ),
    "train triage {triage} --out {out}/TT": "train_classifier(['{triage}'], '{out}/TT', TriageSettings())",
    "crossval triage {triage} --folds 4 --out {out}/R": (
        "crossval(['{triage}'], '{out}/R', TriageSettings(), CrossvalSettings(folds=4))"
    ),
    "pretrain {corpus} --encoder {encoder} --layers 2 --steps {steps} --out {out}/PT": (
        "pretrain('{corpus}', '{out}/PT', '{encoder}', PretrainSettings(layers=2, steps={steps}))"
    ),
    "evaluate starter:genes {genes}": "evaluate('starter:genes', ['{genes}'])",
    "annotate {news} --out {out}/a.pubtator": "annotate('{news}', out='{out}/a.pubtator')",
    "mine {news} --out {out}/Q": "mine('{news}', '{out}/Q')",
    "explain starter:triage {out}/Q": "explain('starter:triage', ['{out}/Q'])",
    "partners {out}/Q TP53": "list_partners('{out}/Q', 'TP53')",
    "export {out}/Q --format mitab --out {out}/q.txt": "export('{out}/Q', 'mitab', '{out}/q.txt')",
    "export {out}/Q --format xlsx --out {out}/q.xlsx": "export('{out}/Q', 'xlsx', '{out}/q.xlsx')",
    "decide {decisions} --out {out}/D": "decide(['{decisions}'], '{out}/D')",
    "export {out}/D --format csv --out {out}/d.csv": "export('{out}/D', 'csv', '{out}/d.csv')",
}


def prepare_inputs(work_directory):
    litmine.fetch("sample", sample := work_directory / "sample")
    shared = {
        "corpus": work_directory / "abstracts",
        "encoder": "sentence-transformers/all-MiniLM-L6-v2",
    }
    litmine.build_corpus(DATA_DIRECTORY / "pubmed" / "sets" / "genia.xml.gz", shared["corpus"])
    rows = (f"{pmid},{'yes' if pmid % 3 else 'no'}\n" for pmid in range(1, 100_001))
    tiny = {
        "papers": sample / "papers" / "articles.xml",
        "rated": sample / "lemmas.tsv",
        "classes": sample / "classes.tsv",
        "trees": min((DATA_DIRECTORY / "craft" / "dev").glob("*.conllu*")),
        "names": write_file(work_directory / "names.iob", "p53 B-GENE\nbinds O\n\n" * 20),
        "ppi": sample / "ppi-test.xml",
        "methods": sample / "methods-test.tsv",
        "triage": sample / "triage-test.tsv",
        "news": sample / "papers" / "articles.xml",
        "genes": write_file(
            work_directory / "genes.pubtator", "1|t|p53 binds.\n1|a|\n1\t0\t3\tp53\tGene\t7157\n"
        ),
        "steps": 1,
        "decisions": sample / "triage-test.tsv",
    }
    large = {
        "papers": DATA_DIRECTORY / "text" / "shard-0[67].tsv.xz",
        "rated": DATA_DIRECTORY / "similarity" / "Bio-SimVerb.txt",
        "classes": DATA_DIRECTORY / "verbs" / "BioVerbNet-final.xlsx",
        "trees": DATA_DIRECTORY / "craft" / "train",
        "names": next((DATA_DIRECTORY / "proteins").rglob("train.tsv*")),
        "ppi": DATA_DIRECTORY / "ppi" / "BioInfer-learning-format.xml.gz",
        "methods": DATA_DIRECTORY / "methods" / "sourcedata.tar.gz",
        "triage": DATA_DIRECTORY / "triage" / "PMtask_Triage_TrainingSet.xml.gz",
        "news": DATA_DIRECTORY / "pmc" / "oa_comm_xml.elife.tar.gz",
        "genes": DATA_DIRECTORY / "genes" / "NLMgene_Train.PubTator.xz",
        "steps": 20,
        "decisions": write_file(
            work_directory / "decisions.csv", "".join(["pmid,decision\n", *rows])
        ),
    }
    return {"tiny": tiny | shared, "large": large | shared}


def measure_commands(python_calls_by_command, work_directory, full_size):
    for size_name, input_paths in list(prepare_inputs(work_directory).items())[
        : 2 if full_size else 1
    ]:
        cli_directory, python_directory = (
            work_directory / "width-command",
            work_directory / "width-python",
        )
        for directory in (cli_directory, python_directory):
            shutil.rmtree(directory, ignore_errors=True)
        for command, call in python_calls_by_command.items():
            arguments = command.format(**input_paths, out=cli_directory).split()
            name = (
                " ".join(
                    word
                    for word in command.split()[:4]
                    if not set(word) & set("{:") and word[:2] != "--"
                )
                or command
            )
            yield ResultRow(
                f"{name}, {size_name}, seconds",
                time_command(LITMINE_EXECUTABLE, *arguments).seconds,
            )
            if call:
                code = call.format(**input_paths, out=python_directory)
                code = "import litmine; " + re.sub(r"(?:^|(?<=[ =]))(?=\w+[(.])", "litmine.", code)
                yield ResultRow(
                    f"{name}, {size_name}, from Python",
                    time_command(sys.executable, "-c", code).seconds,
                )
            if "--out" in arguments and arguments[0] not in ("export", "annotate"):
                yield ResultRow(
                    f"{name}, {size_name}, with nothing to do",
                    time_command(LITMINE_EXECUTABLE, *arguments).seconds,
                )
