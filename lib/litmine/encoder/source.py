"""Resolution of `--encoder`: a `litmine pretrain` artifact, a model directory or a hub model."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from litmine.encoder.hugging_face import (
    CONFIG_FILE,
    TOKENIZER_FILES,
    WEIGHT_READERS,
    create_encoder_error,
    parse_config,
    read_model_directory,
)
from litmine.encoder.pretrained import ENCODER_KIND, PretrainedEncoder
from litmine.errors import InputError
from litmine.store.artifact import Artifact
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import Location, PathLike
from litmine.store.manifest import Input

_HUB_NAME = re.compile(r"(?P<repository>(?:\w[\w.-]*/)?\w[\w.-]*)(?:@(?P<revision>[\w./-]+))?")


@dataclass(frozen=True)
class EncoderSource:
    """An encoder's fingerprinted `input` and its loader, which an up-to-date stage never calls."""

    input: Input
    load_encoder: Callable[[], PretrainedEncoder]

    @classmethod
    def from_uri(cls, uri: PathLike) -> EncoderSource:
        """Resolve `uri`. An existing path takes precedence over a hub model of the same name."""
        directory = Location.from_path(uri)
        if (directory / CONFIG_FILE).stat():
            file_stats = (
                (directory / filename).stat()
                for filename in (CONFIG_FILE, *TOKENIZER_FILES, *WEIGHT_READERS)
            )
            versions = [stat and (stat.size, stat.version_tag) for stat in file_stats]
            source = Input(uri=directory.uri, fingerprint=compute_fingerprint(versions))
            return cls(source, partial(read_model_directory, directory, str(uri)))
        if artifact := Artifact.open_if_exists(uri):
            artifact = Artifact.open(artifact, ENCODER_KIND)
            return cls(artifact.to_input(), partial(PretrainedEncoder.open, artifact))
        match = _HUB_NAME.fullmatch(str(uri))
        if not match or Path(directory.uri).exists():
            raise InputError(
                f"{uri} is not an encoder: it has no {CONFIG_FILE}. Pass a model directory, a "
                "Hugging Face model name, or the --out directory of `litmine pretrain`."
            )
        snapshot = _download_model(match["repository"], match["revision"])
        source = Input(uri=f"hf://{match['repository']}@{snapshot.name}", fingerprint=snapshot.name)
        return cls(source, partial(read_model_directory, Location.from_path(snapshot), str(uri)))


def _download_model(repository: str, revision: str | None) -> Path:
    """Return the directory of the model in the hub's cache. Its name is the commit hash."""
    # Otherwise the client also reports which tools it detects in the environment.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download  # noqa: PLC0415 (slow to import)

    def download_files(*filenames: str) -> Path:
        try:
            return Path(
                snapshot_download(repository, revision=revision, allow_patterns=list(filenames))
            )
        except Exception as error:  # the hub's errors and its HTTP client's share no base class
            cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
            raise InputError(
                f"{repository} is not a local directory, and downloading it from the Hugging Face "
                f"hub failed ({cause}). Check the name, or pass the path of a downloaded copy."
            ) from error

    snapshot = download_files(CONFIG_FILE, *TOKENIZER_FILES)
    try:  # reject another architecture before its weights are downloaded
        parse_config((snapshot / CONFIG_FILE).read_bytes())
    except (ValueError, FileNotFoundError) as error:
        raise create_encoder_error(repository, error) from error
    for filename in WEIGHT_READERS:
        if (snapshot / filename).exists() or (download_files(filename) / filename).exists():
            break
    return snapshot
