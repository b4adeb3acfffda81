import pytest

from litmine.errors import InputError
from litmine.sources.input_discovery import find_inputs
from litmine.store.location import Location


def write_and_discover(root, relative_paths, *arguments):
    """Create `relative_paths` under `root`. Return (discovered paths, skip counts)."""
    for relative_path in relative_paths.split():
        (Location.from_path(root) / relative_path).write(b"x")
    inputs = find_inputs([f"{root}/{argument}" for argument in arguments])
    return " ".join(
        source.location.relative_to(Location.from_path(root)) for source in inputs.sources
    ), inputs.skipped


def test_find_inputs_orders_by_argument_path_and_ncbi_number(out):
    relative_paths = (
        "b/z.xml b/a.txt b/notes.md a/pubmed20n0003.xml.gz b/pubmed20n0002.xml.gz a/q.ris"
    )
    assert write_and_discover(out, relative_paths, "a", "b") == (
        "b/pubmed20n0002.xml.gz a/q.ris b/a.txt a/pubmed20n0003.xml.gz b/z.xml",
        {"other_extension": 1},
    )
    assert write_and_discover(out, "", "b/z.xml", "*/[aq].*")[0] == "b/z.xml a/q.ris b/a.txt"


def test_find_inputs_rejects_argument_without_matches(out):
    for argument in ("missing.xml", "a", "*.xml"):
        with pytest.raises(InputError, match="no such file"):
            write_and_discover(out, "a/notes.md", argument)


@pytest.mark.parametrize(
    ("new_files", "expect_replaced"),
    [
        ("baseline/pubmed21n0001.xml.gz", False),
        ("baseline/pubmed21n0001.xml.gz updatefiles/pubmed21n0003.xml.gz", False),
        ("baseline/pubmed21n0002.xml.gz baseline/pubmed21.complete", False),
        ("baseline/pubmed21n0001.xml.gz updatefiles/pubmed21n0002.xml.gz", True),
        ("baseline/pubmed21n0001.xml.gz baseline/pubmed21.complete", True),
    ],
)
def test_find_inputs_drops_old_baseline_when_new_one_is_complete(
    tmp_path, new_files, expect_replaced
):
    old_files = "baseline/pubmed20n0001.xml.gz updatefiles/pubmed20n0002.xml.gz"
    assert (
        "pubmed20" not in write_and_discover(tmp_path, f"{old_files} {new_files}", ".")[0]
    ) == expect_replaced
