"""Each case marks the pair with square brackets, and any other protein with braces."""

import re

import pytest

from litmine.classifiers.ppi.data import MentionPair, PpiSentence
from litmine.extraction.assertion import classify_assertions
from litmine.syntax.parser.model import ParserModel

CASES = {
    "negated": """
        [RAF1] did not interact with [KSR1].
        [RAF1] does not bind {MEK1} or [KSR1].
        [RAF1] cannot bind [KSR1].
        [RAF1] and [KSR1] do not interact.
        [RAF1] did not co-immunoprecipitate with [KSR1].
        [RAF1] was not phosphorylated by [KSR1].
        [RAF1] does not appear to associate with [KSR1].
        [RAF1] is not a substrate of [KSR1].
        There was no interaction between [RAF1] and [KSR1].
        No interaction between [RAF1] and [KSR1] was detected.
        No binding of [RAF1] to [KSR1] was observed.
        We could not detect an interaction between [RAF1] and [KSR1].
        We failed to detect any association of [RAF1] with [KSR1].
        We found no evidence that [RAF1] binds [KSR1].
        Binding of [RAF1] to [KSR1] was undetectable.
        The [RAF1]-[KSR1] interaction was not observed.
        [RAF1] showed no binding to [KSR1].
        [RAF1] failed to bind [KSR1].
        [RAF1] was unable to interact with [KSR1].
        [RAF1] lacks the ability to bind [KSR1].
        Neither [RAF1] nor {BRAF} bound [KSR1].
        Neither {BRAF} nor [RAF1] interacted with [KSR1].
        [RAF1] binds neither {MEK1} nor [KSR1].
        [RAF1] neither binds nor phosphorylates [KSR1].
        {BRAF}, but not [RAF1], binds [KSR1].
        {BRAF} but not [RAF1] interacts with [KSR1].
        [RAF1] interacts with {MEK1} but not with [KSR1].
        [RAF1] binds {MEK1}, but not {ERK1}, {ERK2} or [KSR1].
        [RAF1] binds {MEK1} rather than [KSR1].
        [RAF1] binds {MEK1} but does not bind [KSR1].
        {BRAF} binds [KSR1], whereas [RAF1] does not.
        Unlike [RAF1], {BRAF} binds [KSR1].
        [RAF1] did not bind [KSR1], even after treatment with insulin.
        [RAF1] did not bind [KSR1] in the presence or absence of calcium.
        Although mutant {BRAF} was active, [RAF1] did not bind [KSR1].
        Co-immunoprecipitation experiments failed to reveal an interaction between [RAF1] and [KSR1].
        We were unable to co-immunoprecipitate [RAF1] with [KSR1].
        [RAF1] was not detected in [KSR1] immunoprecipitates.
        [RAF1] was absent from the [KSR1] complex.
        [RAF1] pulled down {MEK1} but not [KSR1].
        [RAF1] had no detectable affinity for [KSR1].
        [RAF1] showed little or no interaction with [KSR1].
        We did not observe binding between [RAF1] and [KSR1] in yeast two-hybrid assays.
        [RAF1] does not form a complex with [KSR1].
        [RAF1] and [KSR1] did not form a stable complex in vitro.
        In contrast to {BRAF}, [RAF1] did not phosphorylate [KSR1].
        [RAF1] does not interact with [KSR1], which binds {MEK1}.
        [RAF1] does not bind [KSR1] but interacts with {MEK1}.
        [RAF1] interacted with {MEK1}, but no binding to [KSR1] was detected.
        {BRAF} did not bind {MEK1}, nor did [RAF1] bind [KSR1].
        The lack of interaction between [RAF1] and [KSR1] was unexpected.
        These results suggest that [RAF1] does not bind [KSR1].
        [RAF1] interacts with {MEK1} and {MEK2}, but not with {ERK1} or [KSR1].
        [RAF1] neither bound to the membrane in these cells nor phosphorylated [KSR1].
        Two-hybrid tests of [RAF1] against [KSR1] showed no interaction.
        [S100A] did not bind [KSR1].
        {BRAF} (but not [RAF1]) associated with [KSR1].
        It was not possible to detect binding of [RAF1] to [KSR1].
    """,
    "speculated": """
        [RAF1] may interact with [KSR1].
        [RAF1] might not bind [KSR1].
        [RAF1] possibly binds [KSR1].
        [RAF1] is predicted to bind [KSR1].
        Does [RAF1] bind [KSR1]?
        We asked whether [RAF1] interacts with [KSR1].
        We tested if [RAF1] binds to [KSR1].
        To determine whether [RAF1] binds [KSR1], we used a pull-down assay.
        To confirm the interaction between [RAF1] and [KSR1], we used a pull-down assay.
        We hypothesized that [RAF1] binds [KSR1].
        We examined the interaction of [RAF1] with [KSR1].
        It is possible that [RAF1] binds [KSR1].
        It remains unknown whether or not [RAF1] and [KSR1] interact.
        A possible interaction between [RAF1] and [KSR1] deserves study.
        An interaction between [RAF1] and [KSR1] has not been reported.
        Whether [RAF1] binds [KSR1] remains to be determined.
        The aim of this study was to determine if [RAF1] associates with [KSR1].
        We next investigated whether [RAF1] could phosphorylate [KSR1] in vitro.
        These data raise the possibility that [RAF1] interacts with [KSR1].
        We speculate that [RAF1] could recruit [KSR1] to the membrane.
        [RAF1] is a potential binding partner of [KSR1].
        [RAF1] was tested for binding to [KSR1].
        It is not known if [RAF1] and [KSR1] form a complex.
        [RAF1] is thought to associate with [KSR1].
        Future work should address a possible association of [RAF1] with [KSR1].
        [RAF1] did not bind [KSR1] after treatment with rapamycin.
        In the absence of calcium, [RAF1] failed to bind [KSR1].
        [RAF1] did not interact with [KSR1] in {MEK1}-deficient cells.
        [RAF1] did not bind [KSR1] when {MEK1} was depleted.
    """,
    "asserted": """
        The association of [RAF1] with {MEK1}, but not [KSR1], was essential for growth.
        [RAF1] binds [KSR1].
        [RAF1] can bind [KSR1].
        We were able to detect an interaction between [RAF1] and [KSR1].
        [BRAF], but not {RAF1}, binds [KSR1].
        [RAF1] interacts with [MEK1] but not with {KSR1}.
        [RAF1] not only binds [KSR1] but also activates it.
        [RAF1] binds not only [KSR1] but also {MEK1}.
        Not only {BRAF} but also [RAF1] binds [KSR1].
        Rapamycin did not disrupt the interaction between [RAF1] and [KSR1].
        The binding of [RAF1] to [KSR1] was not affected by insulin.
        Phosphorylation of [RAF1] did not affect its binding to [KSR1].
        Calcium is not required for [RAF1] to bind [KSR1].
        The interaction between [RAF1] and [KSR1] is not dependent on calcium.
        Insulin blocked the binding of [RAF1] to {MEK1} but not to [KSR1].
        Unlike [RAF1], {BRAF} does not bind [KSR1].
        Unlike {BRAF}, [RAF1] binds [KSR1].
        The [RAF1] mutant failed to bind [KSR1].
        Mutant [RAF1] did not interact with [KSR1].
        [RAF1] S259A did not bind [KSR1].
        [RAF1] lacking the kinase domain did not bind [KSR1].
        A mutant of [RAF1] that cannot bind [KSR1] was inactive.
        [RAF1] no longer bound [KSR1].
        [RAF1] binds [KSR1] in the absence of calcium.
        [RAF1] did not bind {MEK1} but bound [KSR1].
        [RAF1] binds [KSR1] but does not activate it.
        [RAF1] binds [KSR1] and may regulate growth.
        [RAF1], which binds [KSR1], did not activate {MEK1}.
        Although {BRAF} did not bind {MEK1}, [RAF1] interacted with [KSR1].
        {BRAF} binds {MEK1} but not {ERK1}, and [RAF1] binds [KSR1].
        [RAF1] binds [KSR1], suggesting that it may act as a scaffold.
        The interaction between [RAF1] and [KSR1] may promote growth.
        The [RAF1]-[KSR1] complex did not bind DNA.
        Because [RAF1] binds [KSR1], we asked whether {BRAF} does too.
        We tested whether insulin affects the interaction between [RAF1] and [KSR1].
        [RAF1] binds the putative kinase [KSR1].
        [RAF1] interacts with [KSR1], a potential tumor suppressor.
        To test this hypothesis, we showed that [RAF1] binds [KSR1].
        These data suggest that [RAF1] binds [KSR1].
        As expected, [RAF1] bound [KSR1].
        We tested ten kinases and found that only [RAF1] binds [KSR1].
        We asked whether {BRAF} has other partners and found that [RAF1] binds [KSR1].
        This screen allowed us to identify [RAF1] as a partner of [KSR1].
        [RAF1] binds [KSR1] without activating it.
        Wild-type [RAF1], but not the S259A mutant, bound [KSR1].
        Deletion of the C terminus of [RAF1] did not impair binding to [KSR1].
        The N-terminal domain of [RAF1] is not required for its interaction with [KSR1].
        Neither insulin nor rapamycin affected the binding of [RAF1] to [KSR1].
        [RAF1] interacts with [KSR1] in vitro but not in vivo.
        [RAF1] has no kinase activity and binds [KSR1].
        No other kinase was found in the complex of [RAF1] and [KSR1].
        Cells that do not express {MEK1} retain the [RAF1]-[KSR1] interaction.
        The role of the interaction between [RAF1] and [KSR1] is unknown.
        [RAF1] binds [KSR1], but whether this affects growth is unclear.
    """,
}


@pytest.fixture(scope="module")
def parser():
    return ParserModel.open("starter:parser")


def parse_marked_text(marked_text):
    matches = list(re.finditer(r"\[.*?\]|\{.*?\}", marked_text))
    entities = [
        ((match.start() - 2 * index, match.end() - 2 * index - 2),)
        for index, match in enumerate(matches)
    ]
    pair = MentionPair(*(index for index, match in enumerate(matches) if match[0][0] == "["))
    return PpiSentence("", re.sub(r"[\[\]{}]", "", marked_text), entities, [pair]), pair


@pytest.mark.parametrize(
    ("expected", "marked_text"),
    [(label, line.strip()) for label, lines in CASES.items() for line in lines.strip().split("\n")],
)
def test_classify_assertions(parser, expected, marked_text):
    (result,) = classify_assertions([parse_marked_text(marked_text)], parser)
    assert result.assertion == expected
