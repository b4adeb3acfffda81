import pytest
from pydantic import ValidationError

from litmine.classifiers.architecture_registry import ARCHITECTURES
from litmine.classifiers.settings import SETTINGS_BY_KIND, PpiSettings
from litmine_jobs.cli.app import app


@pytest.mark.parametrize(("kind", "network"), ARCHITECTURES)
def test_settings_have_defaults_for_all_networks(kind, network):
    values = SETTINGS_BY_KIND[kind](network=network).model_dump()
    assert {name for name, value in values.items() if value is None} <= {"patience"}


@pytest.mark.parametrize(
    "command",
    [f"{verb} {kind}" for verb in ("train", "crossval") for kind in SETTINGS_BY_KIND]
    + ["search embeddings --benchmark pairs.tsv"],
)
def test_command_parses_without_any_classifier_flag(command):
    _, bound_arguments, _ = app.parse_args([*command.split(), "--out", "model", "--", "data"])
    assert bound_arguments.arguments["out"] == "model"


def test_settings_replace_none_with_network_default():
    settings = PpiSettings(network="hsieh", cells=None, dropout=0)
    assert (settings.cells, settings.dropout, settings.members) == (400, 0, 1)


def test_settings_report_unknown_network_as_single_error():
    with pytest.raises(ValidationError) as raised:
        PpiSettings.model_validate({"network": "unknown"})
    assert [error["loc"] for error in raised.value.errors()] == [("network",)]
