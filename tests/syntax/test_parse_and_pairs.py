import subprocess
import sys
from collections import Counter

import pytest

import litmine
from litmine.errors import InputError
from litmine.syntax.pair_store import ContextPairs
from tests.support import (
    build_citation_xml,
    build_conllu_text,
    build_deletion_xml,
    build_pubmed_xml,
    write_file,
)

STANFORD_SENTENCE = (
    "Cells/NNS/3/nsubjpass were/VBD/3/auxpass lysed/VBN/0/root by/IN/3/agent us/PRP/4/pobj in/IN/3/prep "
    "water/NN/6/pobj and/CC/7/cc oil/NN/7/conj ././3/punct"
)
UD_SENTENCE = (
    "Cells/NOUN/3/nsubj:pass were/AUX/3/aux:pass lysed/VERB/0/root by/ADP/5/case us/PRON/3/obl:agent "
    "in/ADP/7/case water/NOUN/3/obl and/CCONJ/9/cc oil/NOUN/7/conj ./PUNCT/3/punct"
)


def export_pair_counts(tmp_path, *sentences, min_count=1, **options):
    litmine.parse(write_file(tmp_path / "a.conllu", build_conllu_text(*sentences)), tmp_path / "P")
    litmine.make_pairs(
        tmp_path / "P", tmp_path / "X", litmine.PairsSettings(min_count=min_count), **options
    )
    litmine.export(tmp_path / "X", "word2vecf", tmp_path / "files")
    return Counter((tmp_path / "files" / "pairs").read_text().splitlines())


def read_parsed_sentences(uri):
    return sorted(
        (document, " ".join(token.word for token in trees.get_sentence(index)))
        for trees, rows in litmine.Parsed.open(uri).trees()
        for index, document in enumerate(rows["document"].to_pylist())
    )


@pytest.mark.parametrize("sentence", [STANFORD_SENTENCE, UD_SENTENCE])
def test_make_pairs_treats_stanford_and_ud_labels_equally(tmp_path, sentence):
    assert set(export_pair_counts(tmp_path, sentence)) == {
        *("lysed obj_cells", "cells objI_lysed", "lysed subj_us", "us subjI_lysed"),
        *(
            "lysed prep_in_water",
            "water prep_inI_lysed",
            "water conj_and_oil",
            "oil conj_andI_water",
        ),
    }
    assert ContextPairs.open(tmp_path / "X").bags == ["conj", "obj", "prep", "subj"]
    assert "lysed 3" in (tmp_path / "files" / "wv").read_text().splitlines()


def test_make_pairs_applies_min_count_and_custom_label_table(tmp_path):
    table = write_file(tmp_path / "bags.csv", "My bags\nLabel;Bag\nNSUBJ;Actor\n")
    frequent, rare = (
        "we/PRP/2/nsubj ran/VBD/0/root far/RB/2/advmod",
        "she/PRP/2/nsubj ran/VBD/0/root",
    )
    pairs = export_pair_counts(tmp_path, frequent, frequent, rare, min_count=2, labels=table)
    assert pairs == {"ran actor_we": 2, "we actorI_ran": 2}
    assert litmine.Artifact.open(tmp_path / "X").manifest.counts["dropped.unknown_label"] == 2


def test_parse_refresh_parses_only_new_passages_and_drops_deleted_ones(tmp_path, out):
    def refresh_and_parse(name, *records, **selection):
        write_file(tmp_path / "in" / name, build_pubmed_xml(*records))
        litmine.build_corpus(
            [tmp_path / "in"], tmp_path / "C", litmine.CorpusSettings(max_drop=1, **selection)
        )
        return litmine.parse(tmp_path / "C", out).manifest.counts["newly_parsed_tokens"]

    initial_records = (
        build_citation_xml(1, "Old text."),
        build_citation_xml(2, "It goes."),
        build_citation_xml(3, "From long ago.", year=1990),
    )
    assert refresh_and_parse("1.xml", *initial_records, min_year=2000) == 10
    assert (
        refresh_and_parse(
            "2.xml", build_citation_xml(1, "New text."), build_deletion_xml(2), min_year=2000
        )
        == 5
    )
    assert read_parsed_sentences(out) == [("1", "New text ."), ("1", "Title 1")]
    assert refresh_and_parse("3.xml", build_deletion_xml(9), reset_selection=True) == 6
    assert (
        refresh_and_parse("4.xml", build_deletion_xml(8), max_year=1999) == 0
    )  # leaves a part with no live sentences
    litmine.parse(tmp_path / "C", tmp_path / "fresh")
    assert read_parsed_sentences(out) == read_parsed_sentences(tmp_path / "fresh")
    pairs = litmine.make_pairs(out, tmp_path / "X", litmine.PairsSettings(min_count=1))
    assert "old" not in ContextPairs(pairs).read_vocabulary().words


def test_parse_with_spacy_pipeline_keeps_corpus_tokens(tmp_path):
    script = f"""
import spacy, litmine
from spacy.training import Example
nlp = spacy.blank("en")
nlp.add_pipe("parser", config={{"min_action_freq": 1}})
nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("a b c"), {{"heads": [1, 1, 1], "deps": ["nsubj", "ROOT", "dobj"]}})])
nlp.to_disk({str(tmp_path / "nlp")!r})
litmine.parse({str(tmp_path / "C")!r}, {str(tmp_path / "P")!r}, parser={str(tmp_path / "nlp")!r})
try:
    litmine.parse({str(tmp_path / "C")!r}, {str(tmp_path / "P")!r}, parser="no_such_pipeline")
except litmine.LitmineError as error:
    print(error)
"""
    litmine.build_corpus(
        [
            write_file(
                tmp_path / "a.xml",
                build_pubmed_xml(build_citation_xml(1, "IL-2 binds it. So does IL-4.")),
            )
        ],
        tmp_path / "C",
    )
    assert "nor a spaCy pipeline" in subprocess.check_output(
        [sys.executable, "-c", script], text=True
    )
    assert [text for _, text in read_parsed_sentences(tmp_path / "P")] == [
        "IL-2 binds it .",
        "So does IL-4 .",
        "Title 1",
    ]
    ((trees, _),) = litmine.Parsed.open(tmp_path / "P").trees()
    assert trees.tokens["head"].to_pylist().count(0) == 3


def test_wrong_artifact_kind_error_names_expected_kind(sample_corpus, tmp_path):
    with pytest.raises(InputError, match="this needs 'parsed'"):
        litmine.make_pairs(sample_corpus, tmp_path)
    with pytest.raises(InputError, match="this needs 'pairs'"):
        litmine.embed(sample_corpus, tmp_path, litmine.EmbedSettings(algorithm="deps"))
