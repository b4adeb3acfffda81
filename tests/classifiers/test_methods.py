import io
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from litmine import MethodSettings
from litmine.classifiers.datasets import open_labelled_dataset
from litmine.classifiers.examples import LabelEncoder
from litmine.classifiers.method.groups import read_method_groups, write_method_groups
from litmine.classifiers.method.legends import parse_legend_panels
from litmine.errors import InputError
from litmine.sources.gold import iter_gold_files
from litmine.store.location import Location
from tests.support import FIGURE_SECTION_XML, build_article_xml, build_mitab_row, write_file

OBO = "".join(
    f"[Term]\nid: MI:{code}\nname: {name}\n" + (f"is_a: MI:{parent} ! x\n\n" if parent else "\n")
    for code, name, parent in map(
        str.split,
        "0001 interaction -, 0045 experimental 0001, 0401 biochemical 0045, 0400 affinity 0401, 0004 chromatography 0400, "
        "0019 coip 0004, 0090 complementation 0045, 0018 two-hybrid 0090, 0002 participant -, 0661 tested 0002, "
        "0421 antibody 0661, 0113 blot 0421, 0396 predetermined 0661".split(", "),
    )
)


def read_examples(files, corpus=(), groups=None, **settings):
    return open_labelled_dataset(files, MethodSettings(**settings), corpus, groups).read_examples()


def load_interactions(*paths):
    return [
        record
        for path in paths
        for file in iter_gold_files(Location.from_path(path))
        for record in file.read_interactions()
    ]


@pytest.mark.parametrize(
    ("legend", "expected"),
    [
        ("Fig 5A, 5B.", "5A 5B"),
        ("2a and 4c", "2A 4C"),
        ("2c and S2b", "2C S2B"),
        ("t1 f3", "3"),
        ("f2f", "2F"),
        ("sf5ba", "S5B S5A"),
        ("Fig. 4A-C, Table 2", "4A 4B 4C"),
        ("Fig. 2,3,  Table 1", "2 3"),
        ("Supp. Figs. 1, 4B", "S1 S4B"),
        ("Supp. Table 1, Fig. 2A", "2A"),
        ("Figs. 1A, 5G, Supp. Fig. 4A", "1A 5G S4A"),
        ("Figure 3 b, d and f", "3B 3D 3F"),
        ("supplementary table 1", ""),
        ("na", ""),
    ],
)
def test_parse_legend_panels_handles_intact_notations(legend, expected):
    assert " ".join(map(str, parse_legend_panels(legend))) == expected


@given(st.text("fgisupt ab12-,.S"))
def test_parse_legend_panels_returns_valid_ids_for_any_text(legend):
    assert all(
        panel.figure[-1].isdigit() and len(panel.panel) < 2 for panel in parse_legend_panels(legend)
    )


def test_intact_records_match_published_counts(data):
    directory = data / "methods" / "intact"
    for version, expected_count in (("xml25", 92), ("xml30", 34)):
        records = load_interactions(*(directory / version).iterdir())
        assert len(records) == expected_count
        assert sum(not record.methods for record in records) <= 1
        assert 14681455 not in {record.pmid for record in records}
    rows = load_interactions(*directory.rglob("mitab-2.7.tsv.gz"))
    assert (
        len(rows),
        len({row.pmid for row in rows} - {None}),
        sum(bool(row.legend) for row in rows),
    ) == (823, 87, 634)
    xml_records, mitab_records = (
        load_interactions(*directory.rglob(name))
        for name in ("xml25/19696444.xml.gz", "19696444_27.txt")
    )
    assert {(record.pmid, record.methods) for record in xml_records} == {
        (record.pmid, record.methods) for record in mitab_records
    }


def test_method_groups_derive_from_ontology_and_round_trip_through_tsv(data, tmp_path):
    groups = read_method_groups(data / "methods" / "psi-mi.obo.gz")
    assert groups["MI:0007"].group == groups["MI:0096"].group != groups["MI:0018"].group
    assert [groups[code].coprecipitation for code in ("MI:0007", "MI:0096", "MI:0018")] == [
        True,
        True,
        False,
    ]
    assert groups["MI:0705"].western_blot
    write_method_groups(groups, sink := io.BytesIO())
    assert read_method_groups(write_file(tmp_path / "groups.tsv", sink.getvalue())) == groups


@pytest.mark.parametrize(
    ("target", "expected_labels"),
    [
        ("interaction", [("coip (MI:0019)",), ("two-hybrid (MI:0018)",)]),
        ("interaction-group", [("affinity (MI:0400)",), ("two-hybrid (MI:0018)",)]),
        ("participant", [("blot (MI:0113)",), ("predetermined (MI:0396)",)]),
        ("participant-group", [("antibody (MI:0421)",), ("predetermined (MI:0396)",)]),
        ("coprecipitation", [("yes",), ()]),
        ("western-blot", [("yes",), ()]),
    ],
)
def test_method_examples_join_intact_records_to_cited_panels(tmp_path, target, expected_labels):
    rows = [
        (5, "0019", "0113", "Fig. 1A"),
        (5, "0018", "0396", "f1b"),
        (5, "0019", "0113", "Fig 7"),
        (5, "0019", "0113", "t1"),
        (6, "0019", "0113", "1a"),
    ]
    mitab_path, paper_path = (
        write_file(tmp_path / "intact.txt", "".join(build_mitab_row(*row) for row in rows)),
        write_file(tmp_path / "5.xml", build_article_xml(FIGURE_SECTION_XML, pmid=5)),
    )
    examples = read_examples(
        [mitab_path], [paper_path], write_file(tmp_path / "mi.obo", OBO), target=target
    )
    assert examples.labels == expected_labels
    assert [" ".join(row).count("Mdm2") for row in examples.rows] == [2, 0]
    assert examples.counts == Counter(
        f"dropped.{reason}"
        for reason in ("panel_without_text", "record_without_figure", "panel_of_missing_paper")
    )


def test_method_examples_merge_sourcedata_synonyms_and_mask_tagged_assays(tmp_path):
    format_tag = '<sd-tag category="assay" ext_ids="{}" ext_names="{}">{}</sd-tag>'.format
    panels = (
        f"An <i>{format_tag('BAO_0002422', 'immunoblot', 'immunoblot')}</i> of it.",
        f"By {format_tag('BAO_0002424///X_1', 'western blot///other thing', 'WB')}.",
        "Untagged.",
    )
    path = write_file(
        tmp_path / "a.xml",
        f'<article doi="10.1000/A"><fig>{"".join(f"<sd-panel>{panel}</sd-panel>" for panel in panels)}</fig></article>',
    )
    assert read_examples([path]).labels == [
        ("western blot (MI:0113)",),
        ("other thing", "western blot (MI:0113)"),
    ]
    masked_examples = read_examples([path], single_label=True, mask_tagged=True)
    assert (masked_examples.rows[0][0].split(), masked_examples.documents) == (
        ["An", "MASKED", "of", "it."],
        ["doi:10.1000/a"],
    )


def test_method_examples_match_biocemid_counts(data):
    examples = read_examples([data / "methods" / "biocemid"])
    assert len(set(examples.documents)) == 30
    assert 285 <= len(examples.rows) <= 292
    assert LabelEncoder.from_labels(examples.labels, 2).names == ["MI:0018", "MI:0019", "other"]


def test_method_examples_read_table_and_require_groups_or_corpus(tmp_path):
    path = write_file(
        tmp_path / "a.csv",
        'Our panels\n\nMethod,Text\nBlot,"One, two"\nblot | ELISA,Three\n,Four\n',
    )
    assert read_examples([path]).labels == [("Blot",), ("Blot", "ELISA")]
    with pytest.raises(InputError, match="needs --groups"):
        read_examples([path], target="coprecipitation")
    with pytest.raises(InputError, match="as --corpus"):
        read_examples([write_file(tmp_path / "b.txt", build_mitab_row(5, "0019", "0113", "1a"))])
