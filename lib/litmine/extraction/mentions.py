"""The first extraction steps: tag the mentions of each paper, assign species and link them."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from litmine.corpus.stored_document import DocumentContent
from litmine.entities.entity_linking import LinkedMention, load_linker
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.link_queries import PaperInput
from litmine.entities.mention_types import CANDIDATE_TYPES, GENE_TYPES, MentionType, TypedSpan
from litmine.entities.name_mentions import AnnotatedSpan
from litmine.entities.organisms import NameRole, OrganismMention, get_organism_lexicon
from litmine.entities.species import SentenceContext
from litmine.entities.tagger import MentionTagger
from litmine.sources.entity_types import normalize_entity_type, parse_protein_type
from litmine.text.passage import SegmentedPassage

_PROSE_KINDS = ("title", "abstract", "heading", "paragraph", "caption")
_SPECIES_ANNOTATION_TYPES = ("species", "organism", "organismtaxon")
_TAXON_IDENTIFIER = re.compile(r"(?i)(?:[a-z_ ]+:)?([1-9][0-9]{0,8})")
_METHODS_HEADING = re.compile(r"(?i)method|material|procedure|experimental")
_BACKGROUND_HEADING = re.compile(r"(?i)introduction|background|discussion")
_WEIGHTS_BY_KIND = {"title": 2.0, "abstract": 1.0}


class MentionSentence(NamedTuple):
    """The sentence `passages[passage_index].text[start:end]` of a paper."""

    passage_index: int
    start: int
    end: int
    text: str
    mentions: list[LinkedMention]
    """Its proteins, families and complexes, sorted by offset in `text` and without overlaps."""
    other_mentions: Sequence[LinkedMention] = ()
    """Its other entities, which take part in no relation. Transcripts and loci are linked."""
    organisms: Sequence[OrganismMention] = ()


def extract_mentions(
    papers: Sequence[DocumentContent],
    tagger: MentionTagger,
    dictionary: GeneDictionary,
    counts: Counter[str],
) -> list[list[MentionSentence]]:
    """Return every prose sentence of each paper, in order, with its linked mentions.

    A paper's protein annotations override overlapping tagged mentions.
    """
    sentences_by_paper = list(map(list_sentences, papers))
    spans_by_paper = tagger.tag_documents(
        [[sentence.text for sentence in sentences] for sentences in sentences_by_paper]
    )
    linker, results = load_linker(dictionary), []
    for paper, sentences, spans in zip(papers, sentences_by_paper, spans_by_paper, strict=True):
        links = linker.link_paper(build_paper_input(paper, sentences, spans), counts)
        results.append(list(map(_add_mentions, sentences, spans, *links, strict=True)))
        counts["sentences"] += len(sentences)
        counts["mentions"] += sum(len(sentence.mentions) for sentence in results[-1])
    return results


def list_sentences(paper: DocumentContent) -> list[MentionSentence]:
    """Return the prose sentences of `paper`, with no mentions."""
    return [
        MentionSentence(passage_index, start, end, passage.text[start:end], [])
        for passage_index, passage in enumerate(paper.passages)
        if passage.kind in _PROSE_KINDS
        for start, end in passage.sentences
    ]


def build_paper_input(
    paper: DocumentContent,
    sentences: Sequence[MentionSentence],
    tagged_spans: Sequence[Sequence[TypedSpan]],
) -> PaperInput:
    """Return what the linker reads: `sentences` with their spans and the input's annotations."""
    weights = list(map(_weigh_passage, paper.passages))
    contexts, annotations = [], []
    for sentence in sentences:
        genes, organisms = _get_annotations(paper.passages[sentence.passage_index], sentence)
        index = sentence.passage_index
        contexts.append(SentenceContext(index, weights[index], organisms))
        annotations.append(genes)
    texts = [sentence.text for sentence in sentences]
    return PaperInput(texts, contexts, tagged_spans, annotations, paper.mesh_headings)


def _weigh_passage(passage: SegmentedPassage) -> float:
    """Return how much an organism in `passage` says about the paper's own."""
    if passage.kind in _WEIGHTS_BY_KIND:
        return _WEIGHTS_BY_KIND[passage.kind]
    heading = passage.section[0] if passage.section else ""
    return 0.15 if _METHODS_HEADING.search(heading) or _BACKGROUND_HEADING.search(heading) else 0.3


def _get_annotations(
    passage: SegmentedPassage, sentence: MentionSentence
) -> tuple[list[AnnotatedSpan], list[OrganismMention]]:
    """Return the input's genes and organisms in `sentence`, with offsets relative to it."""
    genes, organisms = [], []
    first, last = (
        bisect_left(passage.mentions, offset, key=lambda mention: mention.start)
        for offset in (sentence.start, sentence.end)
    )
    for start, end, type_name, identifier in passage.mentions[first:last]:
        if not start < end <= sentence.end:
            continue
        span = start - sentence.start, end - sentence.start
        if protein_type := parse_protein_type(type_name):
            genes.append(AnnotatedSpan(*span, MentionType(protein_type), identifier))
        elif normalize_entity_type(type_name) in _SPECIES_ANNOTATION_TYPES and (
            match := _TAXON_IDENTIFIER.fullmatch(identifier or "")
        ):
            taxon = get_organism_lexicon().get_species(int(match[1]))
            organisms.append(OrganismMention(*span, taxon, NameRole.DIRECT))
    return genes, organisms


def _add_mentions(
    sentence: MentionSentence,
    spans: Sequence[TypedSpan],
    mentions: Sequence[LinkedMention],
    organisms: Sequence[OrganismMention],
) -> MentionSentence:
    starts = [mention.start for mention in mentions]
    others = [mention for mention in mentions if mention.type not in CANDIDATE_TYPES] + [
        LinkedMention(start, end, "", sentence.text[start:end], None, start, mention_type)
        for start, end, mention_type in spans
        if mention_type not in GENE_TYPES
        and not ((index := bisect_left(starts, end)) and mentions[index - 1].end > start)
    ]
    candidates = [mention for mention in mentions if mention.type in CANDIDATE_TYPES]
    return MentionSentence(*sentence[:4], candidates, others, organisms)
