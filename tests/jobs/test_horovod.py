import os
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest

import litmine
from litmine import Classifier, EmbedSettings, PpiSettings, train_classifier
from litmine.errors import LitmineError
from litmine.store.checkpoint import Checkpoint
from litmine_jobs import horovod
from litmine_jobs.horovod import Horovod
from litmine_jobs.horovod.check import check_cluster
from litmine_jobs.ray_runtime import ray_cluster
from tests.support import LOOPBACK_ADDRESSES
from tests.tiny_encoder import write_sample_encoder


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster(None, cpus=2):
        yield


def test_two_workers_have_equal_weights_and_match_single_worker(cluster, sample, tmp_path):
    worker_results = []

    def launch(job, workers, device):
        worker_results[:] = Horovod()(job, workers, device)
        return worker_results

    # An odd batch size splits unevenly between two workers.
    settings = PpiSettings(members=1, cells=8, dropout=0, epochs=2, batch_size=51)
    encoder = {"encoder": write_sample_encoder(tmp_path / "bert", sample), "encoder_layers": 1}
    weights = []
    for workers, overrides in ((1, {}), (2, encoder)):
        run_settings = PpiSettings(**settings.model_dump() | overrides | {"workers": workers})
        artifact = train_classifier(
            [sample / "ppi-train.xml"], tmp_path / str(workers), run_settings, launch=launch
        )
        weights.append(Classifier.open(artifact).stages[0].scorer.get_weights())
    assert len(worker_results) == 2
    assert artifact.manifest.metrics["encoder"]["loss"][-1] < 0.5
    assert worker_results[0].weights_fingerprint == worker_results[1].weights_fingerprint
    for single_worker_array, two_worker_array in zip(*weights, strict=True):
        np.testing.assert_allclose(two_worker_array, single_worker_array, atol=2e-3)


def test_elmo_restarts_from_its_checkpoint_when_a_worker_is_killed(
    cluster, sample_elmo, tmp_path, caplog
):
    marker_path = tmp_path / "killed"

    def launch(job, workers, device):
        def run_and_crash_once(collective):
            save = Checkpoint.save

            def save_and_crash(self, arrays):
                save(self, arrays)
                if not marker_path.exists():
                    test_process = psutil.Process().parent().parent()  # the raylet's parent
                    listening_sockets = [
                        connection
                        for process in [test_process, *test_process.children(recursive=True)]
                        for connection in process.net_connections()
                        if connection.status == "LISTEN"
                    ]
                    marker_path.write_text(
                        " ".join({connection.laddr.ip for connection in listening_sockets})
                    )
                    os.kill(os.getpid(), signal.SIGKILL)

            Checkpoint.save = save_and_crash
            return job(collective)

        return Horovod()(run_and_crash_once, workers, device)

    settings = EmbedSettings(algorithm="elmo", epochs=2, workers=2)
    artifact = litmine.embed(
        Path(sample_elmo).with_name("corpus"), tmp_path / "out", settings, launch=launch
    )
    assert "Resuming in epoch 2" in caplog.text
    assert (
        artifact.manifest.metrics["perplexity"]
        < artifact.manifest.metrics["unigram_perplexity"] / 3
    )
    assert set(marker_path.read_text().split()) <= LOOPBACK_ADDRESSES


def test_check_cluster_reports_ranks_and_rejects_missing_gpu(cluster):
    report = check_cluster(None, 2, "cpu")
    assert list(report["devices"]) == ["rank 0", "rank 1"]
    assert report["speed_up"] > 0
    with pytest.raises(LitmineError, match="no GPU"):
        check_cluster(None, None, "cuda")


def test_launcher_requires_horovod_only_for_multiple_workers(monkeypatch):
    monkeypatch.setattr(horovod, "find_spec", lambda _name: None)
    assert Horovod()(lambda collective: collective.size, 1, "auto") == [1]
    with pytest.raises(LitmineError, match="make install"):
        Horovod()(lambda collective: collective.size, 2, "auto")
