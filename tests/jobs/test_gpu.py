"""Scheduling of GPU work, on a Ray instance that is configured with one logical GPU."""

import os
import sys
import time
from functools import partial
from unittest.mock import patch

import pytest
import ray

import litmine
from litmine.embeddings.search.run import search_embeddings
from litmine.embeddings.search.settings import SearchSettings
from litmine.embeddings.search.trial import SimilarityObjective
from litmine_jobs.cluster_settings import ClusterSettings
from litmine_jobs.commands import vectors
from litmine_jobs.ray_runtime import ray_cluster
from litmine_jobs.tasks import RayTasks
from litmine_jobs.tune import run_trials


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with patch.object(ray, "init", partial(ray.init, num_gpus=1)), ray_cluster(None, cpus=2):
        yield


def test_concurrent_trials_share_one_gpu(sample, sample_corpus, tmp_path):
    """GloVe trials reserve a fraction of the GPU without using it, so no real GPU is needed."""

    class BarrierObjective(SimilarityObjective):
        def compute_final_metrics(self, vectors):
            (tmp_path / f"on-{os.environ['CUDA_VISIBLE_DEVICES']}-{os.getpid()}").touch()
            deadline = time.time() + 100
            while len(marker_paths := list(tmp_path.glob("on-*"))) < 2 and time.time() < deadline:
                time.sleep(0.1)
            assert len(marker_paths) == 2
            return super().compute_final_metrics(vectors)

    settings = SearchSettings(algorithm=["glove"], dim=[8, 9], epochs=[1], device="cuda")
    objective = BarrierObjective([sample / "similarity.tsv"])
    search = search_embeddings(
        sample_corpus, tmp_path / "S", objective, settings, schedule=run_trials
    )
    assert search.manifest.counts["finished"] == 2
    assert [path.name[:5] for path in tmp_path.glob("on-*")] == ["on-0-"] * 2


def test_embed_runs_cuda_training_in_gpu_task(sample_corpus, tmp_path, monkeypatch):
    """The GPU is only declared to Ray, so the task trains on the CPU."""

    def run_on_cpu(task, output_directory):
        no_device = patch("litmine.embeddings.train.open_cuda_device", return_value=None)
        with (tmp_path / "tasks").open("a") as task_log, no_device as open_cuda_device:
            result = task(output_directory)
            open_cuda_device.assert_called()
            print(os.environ["CUDA_VISIBLE_DEVICES"], "tensorflow" in sys.modules, file=task_log)
        return result

    class CpuRayTasks(RayTasks):
        def map(self, label, function, items):
            return super().map(label, partial(run_on_cpu, function), items)

    monkeypatch.setattr(vectors, "RayTasks", CpuRayTasks)
    settings = litmine.EmbedSettings(dim=8, epochs=1, sample=1e-6, device="cuda")
    arguments = {
        "out": tmp_path / "V",
        "settings": settings,
        "engines": ClusterSettings(ray_address="auto"),
    }
    for _ in range(2):  # the second run is up to date, so it requests no GPU
        assert litmine.load_vectors(vectors.embed(sample_corpus, **arguments)).matrix.shape[1] == 8
    assert (tmp_path / "tasks").read_text() == "0 False\n"
