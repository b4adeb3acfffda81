import os
import subprocess
import tempfile
import uuid
from contextlib import nullcontext
from functools import partial

import boto3
import pytest
from hypothesis import HealthCheck, settings

import litmine
from infra.cluster import is_s3_writable, prepare_seaweedfs_command, reserve_ports
from litmine.embeddings.cuda import has_cuda_extra
from litmine_jobs.start_up import raise_gc_threshold
from tests.http_server import run_http_server
from tests.support import DATA_DIRECTORY, PROJECT_ROOT, wait_until

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=3000)
settings.load_profile("seeded")

raise_gc_threshold()
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # otherwise every subprocess recompiles litmine

_cache_directory = tempfile.TemporaryDirectory(prefix="litmine-tests-", ignore_cleanup_errors=True)
(S3_PORT,) = reserve_ports(1)
for name in [
    name
    for name in os.environ
    if name.startswith(("AWS_", "RAY_", "LITMINE_SPARK", "LITMINE_PUSHGATEWAY"))
]:
    del os.environ[name]
# Set before any client exists, so that no client contacts an address outside loopback.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="test",
    AWS_SECRET_ACCESS_KEY="test",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL=f"http://127.0.0.1:{S3_PORT}",
    RAY_worker_niceness="0",  # otherwise concurrent tests starve Ray's workers
    LITMINE_CACHE=_cache_directory.name,
    PATH=f"{PROJECT_ROOT}/.tools/bin:{PROJECT_ROOT}/.tools/seaweedfs/bin:{PROJECT_ROOT}/.tools/prometheus/usr/bin:{os.environ['PATH']}",
)


def pytest_runtest_setup(item):
    """Skip a `cuda` test if the extra is missing, or fail it if `-m cuda` selected it."""
    if item.get_closest_marker("cuda") and not has_cuda_extra():
        (pytest.fail if item.config.getoption("markexpr") == "cuda" else pytest.skip)(
            "the cuda extra is not installed: run make test-cuda"
        )


@pytest.fixture(scope="session")
def data():
    if not DATA_DIRECTORY.is_dir():
        (pytest.fail if os.getenv("CI") else pytest.skip)(
            f"no data at {DATA_DIRECTORY}: set LITMINE_TEST_DATA"
        )
    return DATA_DIRECTORY


def _is_s3_ready(server, log_path):
    assert server.poll() is None, f"SeaweedFS exited:\n{log_path.read_text()[-2000:]}"
    return is_s3_writable(os.environ["AWS_ENDPOINT_URL"], "test", "test")


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """Start a SeaweedFS server, and yield a boto3 client of it."""
    data_directory = tmp_path_factory.mktemp("seaweedfs")
    with (
        (data_directory / "log").open("w") as log_file,
        subprocess.Popen(
            prepare_seaweedfs_command(data_directory, S3_PORT), stdout=log_file, stderr=log_file
        ) as server,
    ):
        try:
            wait_until(partial(_is_s3_ready, server, data_directory / "log"))
            yield boto3.client("s3")
        finally:
            server.kill()


@pytest.fixture
def site():
    with run_http_server() as server:
        yield server


@pytest.fixture
def bucket(s3):
    return f"s3://litmine/{uuid.uuid4().hex}"


@pytest.fixture(params=["disk", "s3"])
def out(request, tmp_path):
    return request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path / "out")


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("sample")
    litmine.fetch("sample", output_directory)
    return output_directory


@pytest.fixture(scope="session")
def sample_corpus(sample, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("corpus")
    litmine.build_corpus([sample / "papers"], output_directory)
    return output_directory


@pytest.fixture(scope="session")
def sample_vectors(sample_corpus, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("vectors")
    litmine.embed(
        sample_corpus, output_directory, litmine.EmbedSettings(dim=20, sample=1e-3, threads=1)
    )
    return output_directory


@pytest.fixture(scope="session")
def sample_elmo(sample, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("elmo")
    settings = litmine.CorpusSettings(max_year=2003)
    corpus = litmine.build_corpus([sample / "papers"], output_directory / "corpus", settings)
    litmine.embed(
        corpus, output_directory / "vectors", litmine.EmbedSettings(algorithm="elmo", epochs=2)
    )
    return output_directory / "vectors"


@pytest.fixture(scope="session")
def sample_parsed(sample_corpus, tmp_path_factory):
    litmine.parse(sample_corpus, output_directory := tmp_path_factory.mktemp("parsed"))
    return output_directory


@pytest.fixture(scope="session")
def sample_pairs(sample_parsed, tmp_path_factory):
    litmine.make_pairs(sample_parsed, output_directory := tmp_path_factory.mktemp("pairs"))
    return output_directory


@pytest.fixture(scope="session")
def sample_triage(sample, tmp_path_factory):
    settings = litmine.TriageSettings(members=1, cells=16, epochs=3, learning_rate=0.02)
    litmine.train_classifier(
        [sample / "triage-train.tsv"],
        output_directory := tmp_path_factory.mktemp("triage"),
        settings,
    )
    return output_directory


@pytest.fixture
def gpu():
    """Use a real GPU if one is available, and the PTX emulator otherwise. Mark the test `cuda`."""
    from tests.ptx_emulator import cuda, emulate_gpu  # noqa: PLC0415 (needs the cuda extra)

    with nullcontext() if cuda.is_available() else emulate_gpu():
        yield
