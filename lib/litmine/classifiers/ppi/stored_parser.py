"""The parser that a `ppi` model was trained with, which scoring must use too.

`Manifest.state` records the parser's name and fingerprint. Training also copies the parser into
the model, so that the model is unaffected when a release retrains `starter:parser`. A model
without that copy (format version 1, or `starter:ppi`) opens the parser by name.
"""

from litmine.errors import InputError
from litmine.store.artifact import Artifact, parse_manifest
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File, Input

PARSER_KEY = "parser"
"""The key of the record in `Manifest.state`, and of the parser's manifest in `Manifest.files`."""


def copy_parser(parser: Artifact, destination: BlobStore) -> dict[str, File]:
    """Store the manifest and the files of `parser`, and return their `Manifest.files` entries."""
    files = {
        name: destination.copy_file(file, parser.files)
        for name, file in parser.manifest.files.items()
    }
    manifest = parser.manifest.model_copy(update={"files": files}).model_dump_json()
    return {
        PARSER_KEY: destination.put_bytes("parser.json", manifest.encode()),
        **{f"{PARSER_KEY}.{name}": file for name, file in files.items()},
    }


def open_parser(model: Artifact) -> Artifact | None:
    """Return the parser of `model`, or None if it uses no parser."""
    if PARSER_KEY not in model.manifest.state:
        return None
    if file := model.manifest.files.get(PARSER_KEY):
        manifest = parse_manifest(model.files.read_bytes(file), model.root / file.path)
        # With the model's version, errors name the copy as they name the model.
        return Artifact(model.root, manifest.model_copy(update={"version": model.manifest.version}))
    expected = Input(**model.manifest.state[PARSER_KEY])
    parser = Artifact.open(expected.uri, "parser")
    if (installed_fingerprint := parser.to_input().fingerprint) != expected.fingerprint:
        raise InputError(
            f"{model.name} was trained with another {expected.uri} than the installed one "
            f"(fingerprint {expected.fingerprint}, installed {installed_fingerprint}). "
            "Run its `litmine train` command again, or use the litmine version that trained it."
        )
    return parser
