"""Parameters, matrices, dry runs and comparisons in pipeline files."""

import pytest

import litmine
from litmine.errors import InputError
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction
from litmine_jobs.pipeline import read_pipeline
from litmine_jobs.pipeline.dry_run import plan_stages
from tests.support import build_citation_xml, build_pubmed_xml, run_litmine, write_file

PIPELINE = """
[parameters]
papers = ["a.xml"]
root = "data"
year = ""
dims = [10, 20]
[unused]
command = "fetch"
what = "sample"
on_demand = true
[corpus]
inputs = ["${papers}", "${root}/b.xml"]
min_year = "${year}"
[embed]
source = "stage:corpus"
min_count = 1
sample = 0
matrix.dim = "${dims}"
matrix.size = { narrow = { window = 1, epochs = 1 }, wide = { window = 3, epochs = 1 } }
[combine]
vectors = ["stage:embed"]
"""


@pytest.fixture
def load_pipeline(tmp_path):
    file = write_file(tmp_path / "conf" / "p.toml", PIPELINE)

    def load(*assignments, selectors=()):
        pipeline = read_pipeline(str(file), str(tmp_path / "out"), assignments=assignments)
        return pipeline.select_stages(selectors)

    return load


def test_matrix_expands_to_named_stages_that_its_table_name_selects(load_pipeline, tmp_path):
    names = [f"embed-{dim}-{size}" for dim in (10, 20) for size in ("narrow", "wide")]
    stages = load_pipeline().stages
    assert list(stages) == ["corpus", *names, "combine"]
    assert stages["embed-20-wide"].values.items() >= {"dim": 20, "window": 3}.items()
    assert stages["combine"].values["vectors"] == [str(tmp_path / "out" / name) for name in names]
    assert list(load_pipeline(selectors=["embed"]).stages) == ["corpus", *names]
    assert list(load_pipeline(selectors=["unused"]).stages) == ["unused"]


def test_assigned_paths_are_relative_to_caller_and_defaults_to_file(
    load_pipeline, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert load_pipeline().stages["corpus"].values == {
        "inputs": [f"{tmp_path}/conf/a.xml", f"{tmp_path}/conf/data/b.xml"]
    }
    stages = load_pipeline("papers=x,s3://b/${y}", "root=r=1", "year=2001", "dims=5").stages
    assert stages["corpus"].values == {
        "inputs": [f"{tmp_path}/x", "s3://b/${y}", f"{tmp_path}/r=1/b.xml"],
        "min_year": "2001",
    }
    assert stages["embed-5-wide"].values["dim"] == 5


@pytest.mark.parametrize(
    ("content", "assignments", "message"),
    [
        (PIPELINE, ["dim=3"], "parameters: papers, root, year, dims"),
        (PIPELINE, ["dims=many"], "got 'many' for a parameter such as 10"),
        (PIPELINE, ["dims="], "matrix.dim must be a non-empty list"),
        ('[corpus]\ninputs = "${a}"', [], r"\[corpus\]: \$\{a\} is not in"),
        ('[corpus]\nmatrix.inputs = ["a/b"]', [], "'corpus-a/b' is a directory name"),
        ('[corpus]\nmatrix.inputs = ["a"]\n[corpus-a]', [], "two stages have the name"),
        (
            "[embed]\n" + "".join(f"matrix.k{index} = [1, 2]\n" for index in range(40)),
            [],
            "the limit is 1,000",
        ),
    ],
)
def test_read_pipeline_rejects_invalid_parameter_or_matrix(tmp_path, content, assignments, message):
    with pytest.raises(InputError, match=message):
        read_pipeline(str(write_file(tmp_path / "p.toml", content)), assignments=assignments)


def test_dry_run_reports_missing_inputs_and_cached_stages_without_writing(load_pipeline, tmp_path):
    def plan(*assignments):
        before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
        statuses = plan_stages(load_pipeline("dims=10", *assignments))
        assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before
        return statuses

    with pytest.raises(InputError, match=r"a\.xml \(in \[corpus\]\), .*b\.xml"):
        plan()
    for pmid, name in enumerate(["a.xml", "data/b.xml"], 1):
        write_file(tmp_path / "conf" / name, build_pubmed_xml(build_citation_xml(pmid)))
    assert set(plan().values()) == {"would run"}
    load_pipeline("dims=10", selectors=["embed-10-wide"]).run()
    assert plan() == {
        "corpus": "cached",
        "embed-10-narrow": "would run",
        "embed-10-wide": "cached",
        "combine": "would run",
    }
    statuses = plan("year=2001")
    assert statuses["corpus"] == "would run: its inputs or settings changed"
    assert statuses["embed-10-wide"] == "would run if corpus changes"


def test_compare_sets_scores_beside_baseline_and_published_scores(tmp_path):
    for name, metrics in {"a": {"f1": 0.5, "baseline": {"f1": 0.25}}, "b": {"las": 0.75}}.items():
        transaction = ArtifactTransaction(tmp_path / name, BuildSpec("report", 1, {}, []))
        transaction.commit({}, metrics=metrics)
    results, flags = (tmp_path / "a", tmp_path / "b"), "--published.a 0.6 --published.c 0.9".split()
    output = run_litmine(
        "compare", *results, "--metrics", "f1", "las", *flags, "--out", tmp_path / "c"
    )
    markdown_path = output.stdout.rpartition("markdown  ")[2].strip()
    assert (tmp_path / markdown_path).read_text().splitlines()[2:] == [
        "| a | f1 | 0.500 | 0.250 | 0.600 |",
        "| b | las | 0.750 |  |  |",
        "| c |  |  |  | 0.900 |",
    ]
    with pytest.raises(InputError, match=r"b has no metric f1\. Set --metrics to one of: las"):
        litmine.compare(results, tmp_path / "d", "f1")
