"""Installing a trained model into the package as a starter."""

from infra.starters import install
from litmine.classifiers.ppi.stored_parser import copy_parser, open_parser
from litmine.store.artifact import Artifact
from litmine.store.location import Location
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction
from tests.support import write_file


def test_install_starter_omits_the_parser_copy_of_a_ppi_model(tmp_path, monkeypatch):
    bundled, parser = Artifact.open("starter:ppi"), Artifact.open("starter:parser")
    transaction = ArtifactTransaction(
        tmp_path / "trained", BuildSpec("ppi", 1, bundled.manifest.settings, [])
    )
    model_files = {
        name: transaction.files.copy_file(file, bundled.files)
        for name, file in bundled.manifest.files.items()
    }
    parser_files = copy_parser(parser, transaction.files)
    trained = transaction.commit(model_files | parser_files, state=bundled.manifest.state)
    output_directory = write_file(tmp_path / "starter/ppi/CARD.md", "# ppi\n").parent
    monkeypatch.setattr(install, "STARTER_DIRECTORY", Location.from_path(output_directory.parent))

    install.install_starter("ppi", trained, {})

    installed = Artifact.open(output_directory)
    assert installed.manifest.files == model_files
    expected_paths = {output_directory / file.path for file in model_files.values()}
    assert set(output_directory.glob("data/*")) == expected_paths
    assert open_parser(installed).to_input() == parser.to_input()
