"""Integration tests of the stages after `corpus`, on Spark and Ray, through the Python API."""

import litmine
from litmine.syntax.pair_store import ContextPairs
from litmine.verbs.settings import ContextSettings
from litmine_jobs.commands import COMMANDS
from litmine_jobs.ray_runtime import ray_cluster
from litmine_jobs.spark import Spark


def test_spark_stages_on_s3_match_single_process_output(sample, bucket, tmp_path):
    papers, classes = sample / "papers" / "articles.xml", sample / "classes.tsv"

    def run_stages(root, **engine_options):
        corpus = litmine.build_corpus([papers], f"{root}/corpus")
        parsed = litmine.parse(corpus, f"{root}/parsed", **engine_options)
        pairs = litmine.make_pairs(parsed, f"{root}/pairs", **engine_options)
        lexicon_inputs = {
            "classes": classes,
            "candidates": sample / "lemmas.tsv",
            "parsed": parsed.root,
        }
        lexicon = litmine.build_lexicon(
            "starter:vectors", f"{root}/lexicon", **lexicon_inputs, **engine_options
        )
        queue = litmine.mine(corpus.artifact.root, f"{root}/queue", **engine_options)
        return (
            ContextPairs(pairs).read_vocabulary("obj").words,
            lexicon.table("frames"),
            [(paper["id"], len(paper["pairs"])) for paper in queue],
        )

    with Spark("local[1]") as spark:
        spark_outputs = run_stages(bucket, engine=spark)
    assert all(map(len, spark_outputs))
    assert spark_outputs == run_stages(tmp_path)


def test_ray_runs_context_search_and_crossval(sample, sample_pairs, tmp_path):
    search_settings = ContextSettings(
        dim=8, epochs=1, sample=0, bags=["obj", "prep", "subj"], threshold=-1
    )
    with ray_cluster(None):
        search = COMMANDS["search contexts"](
            str(sample_pairs),
            benchmark=[str(sample / "lemmas.tsv")],
            out=str(tmp_path / "search"),
            settings=search_settings,
        )
        report = COMMANDS["crossval method"](
            [str(sample / "methods-train.tsv")],
            out=str(tmp_path / "report"),
            protocol=litmine.CrossvalSettings(folds=2),
            settings=litmine.MethodSettings(members=1, cells=16, batch_size=8),
        )
    assert search.manifest.state["complete"]
    assert search.manifest.counts["finished"] == 2 + 7
    assert report.manifest.metrics["accuracy"] > 0.9
