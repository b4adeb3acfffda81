import numpy as np
import pyarrow as pa

from litmine.entities.lexicon import Lexicon, NameSource, match_names, transliterate_words
from litmine.text.pretokenizer import pretokenize

LEXICON = Lexicon.from_entries(
    {
        "sources": [
            ("NF-kappaB", NameSource.COMPLEX),
            ("NF kappa B", NameSource.SYNONYM),
            ("NF-kappaB inducing kinase", NameSource.DESCRIPTION),
            ("ASA", NameSource.SYMBOL),
            ("HeLa", NameSource.CELL),
        ]
    }
)


def test_lookup_ignores_case_separators_and_greek_spelling():
    assert LEXICON.find_sources(["nf\u2010κb", "NF", ""]) == {
        "nf\u2010κb": NameSource.COMPLEX | NameSource.SYNONYM,
        "NF": 0,
        "": 0,
    }


def test_longest_name_within_a_sentence_gives_token_positions():
    tokens = pretokenize(pa.array(["NF-κB-inducing kinase as a HeLa NF", "κB ASA"]))
    matcher = LEXICON.create_matcher(transliterate_words(tokens.words.dictionary))
    matches = match_names(matcher, tokens.words.indices.to_numpy(), np.array([0, 10, 12]))
    assert matches[:, 0].tolist() == [1, 2, 2, 2, 2, 3, 0, 0, 0, 0, 0, 4]
    assert matches[0, 1] == NameSource.DESCRIPTION
    assert matches[8].tolist() == [0, 0, 4, NameSource.CELL]
