import re
import subprocess
import sys

import pytest

from litmine import Corpus, build_corpus
from litmine.errors import InputError
from litmine_jobs.cluster_settings import ClusterAddresses
from litmine_jobs.pipeline import read_pipeline
from tests.support import (
    PROJECT_ROOT,
    build_citation_xml,
    build_pubmed_xml,
    run_litmine,
    run_litmine_json,
    trace_sockets,
    write_file,
)


def test_demo_runs_on_s3_over_loopback_and_is_idempotent(bucket, tmp_path):
    with trace_sockets(tmp_path) as trace_prefix:
        first_result = run_litmine_json(
            "demo", "--out", bucket, "--workers", 2, command_prefix=trace_prefix
        )
    assert first_result["similarity"]["spearman"] > 0.6
    assert first_result["interactions"]["f1"] > 0.9
    assert first_result["queue"]["counts"]["papers"] == 100
    assert run_litmine_json("demo", "--out", bucket, "--workers", 2) == first_result
    summary = run_litmine("demo", "--out", bucket, "--workers", 2).stdout
    assert f"litmine review {bucket}/queue --ledger {bucket}/ledger\n" in summary
    assert summary.count("\n") < 12
    assert run_litmine_json("show", f"{bucket}/corpus@1", "--verify") == first_result["corpus"]
    neighbours = run_litmine_json("neighbours", f"{bucket}/vectors", "inhibits", "--top", "3")[
        "inhibits"
    ]
    assert neighbours.keys() == {"blocks", "represses", "suppresses"}
    assert (
        run_litmine("export", f"{bucket}/corpus", "--format", "text").stdout.count("\n")
        == first_result["corpus"]["counts"]["sentences"]
    )
    assert run_litmine_json("prune", f"{bucket}/model")["deleted"]["files"] == 0


def test_help_imports_no_engine():
    code = "import sys, litmine_jobs.cli as c; c.app.app.help_print([]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pyspark", "ray", "tensorflow", "keras", "horovod", "numba", "gensim"} & set(
        modules
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("corpus {0}/missing.xml --out {0}/C", "missing.xml: no such file"),
        ("corpus {0}/short.xml --out {0}/C --master local", "short.xml: the file is cut short"),
        ("corpus {0}/good.xml --out {0}", "already holds other files"),
        ("corpus {0}/good.xml --out {0}/C --mesh molecular", "--mesh-tree"),
        ("embed {0}/good.xml --out {0}/V", "not a finished litmine artifact"),
        ("embed {0}/C --out {0}/V --dim 0", "dim"),
        ("embed {0}/C --out {0}/C", "holds a 'corpus' artifact"),
        ("train ppi {0}/good.xml --out {0}/M", "good.xml: its root element"),
        ("train triage {0}/good.xml --out {0}/M", "not BioC, PSI-MI or SourceData"),
        ("mine {0}/good.xml --out {0}/C", "holds a 'corpus' artifact"),
        ("export {0}/C --format word2vec", "exports to text"),
    ],
)
def test_invalid_command_prints_short_error_and_preserves_artifact(tmp_path, command, message):
    write_file(tmp_path / "short.xml", build_pubmed_xml(build_citation_xml(1))[:-9])
    original_corpus = build_corpus(
        [write_file(tmp_path / "good.xml", build_pubmed_xml(build_citation_xml(1)))], tmp_path / "C"
    )
    error = run_litmine(*command.format(tmp_path).split(), check=False).stderr.partition(
        "litmine: "
    )[2]
    assert message in error
    assert error.count("\n") <= 2
    assert Corpus.open(tmp_path / "C") == original_corpus


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            '[corpus]\ninputs = "a"\n[embed]\nsource = "stage:corpus"\ndimm = 3',
            r"\[embed\]: dimm: unknown setting",
        ),
        ('[embed]\nsource = "stage:corpus"', "does not refer to an earlier stage"),
        ("[corpus]", "inputs: Field required"),
        ("[other]", "set command to one of"),
        ('ray_jobs = "http://me:hush@head"', "^A cluster address must not contain a password"),
        ("outt = 1", "outt: unknown setting"),
        ("[corpus", "not valid TOML"),
    ],
)
def test_read_pipeline_rejects_invalid_file_before_running(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_pipeline(str(write_file(tmp_path / "p.toml", content)), str(tmp_path / "out")).run()
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "file", sorted((PROJECT_ROOT / "conf").glob("*.toml")), ids=lambda path: path.name
)
def test_read_pipeline_accepts_bundled_conf_files(file):
    assert read_pipeline(str(file)).stages


@pytest.mark.parametrize(
    ("selectors", "always_run", "run_if_missing"),
    [
        (["pairs"], "pairs", "sample corpus parsed"),
        (["train-ppi", "corpus"], "corpus ppi", "sample vectors"),
        (["refresh"], "sample corpus queue", "vectors ppi method triage"),
    ],
)
def test_select_stages_marks_dependencies_only_if_missing(selectors, always_run, run_if_missing):
    stages = (
        read_pipeline(str(PROJECT_ROOT / "conf" / "cluster.toml")).select_stages(selectors).stages
    )
    assert [name for name in stages if not stages[name].only_if_missing] == always_run.split()
    assert [name for name in stages if stages[name].only_if_missing] == run_if_missing.split()


@pytest.mark.parametrize(
    ("address", "expected"),
    [("http://head:8265", (None, "http://head:8265")), ("head:6379", ("head:6379", None))],
)
def test_ray_address_variable_sets_cluster_or_jobs_address(monkeypatch, address, expected):
    monkeypatch.setenv("RAY_ADDRESS", address)
    assert (ClusterAddresses().ray_address, ClusterAddresses().ray_jobs) == expected


def test_python_guide_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"```python\n(.*?)```", (PROJECT_ROOT / "docs" / "python.md").read_text(), re.DOTALL
    )
    exec("\n".join(blocks), {})
    assert "represses" in capsys.readouterr().out
    assert (tmp_path / "model" / "manifest.json").exists()
