"""Projecting treebank trees onto litmine's tokens, which keep the hyphens that CRAFT splits."""

from collections.abc import Sequence

from litmine.syntax.conllu import ConlluSentence, compute_token_depths
from litmine.syntax.trees import Token
from litmine.text.segmentation import tokenize


def retokenize_sentences(sentences: Sequence[ConlluSentence]) -> list[list[Token]]:
    tokenized = tokenize([sentence.text for sentence in sentences])
    return [
        _project_tree(sentence.tokens, words)
        for sentence, words in zip(sentences, tokenized, strict=True)
        if words
    ]


def _project_tree(tokens: Sequence[Token], words: Sequence[str]) -> list[Token]:
    """Return the tree of `tokens` (the source), projected onto `words` (the target).

    A merged token takes the annotation of its source token nearest the root. The anchor of a split
    token is its last alphanumeric part, which takes the annotation and heads the other parts.
    """
    source_by_char = [
        index for index, token in enumerate(tokens) for _ in "".join(token.word.split())
    ]
    target_by_char = [index for index, word in enumerate(words) for _ in word]
    targets_by_source: list[list[int]] = [[] for _ in tokens]
    sources = [0] * len(words)
    for source, target in dict.fromkeys(zip(source_by_char, target_by_char, strict=False)):
        targets_by_source[source].append(target)
        sources[target] = source
    anchors = [
        max(targets or [0], key=lambda index: (_is_word(words[index]), index))
        for targets in targets_by_source
    ]
    source_depths = compute_token_depths([token.head for token in tokens]) or []
    source_by_anchor = {
        anchors[source]: source
        for source in sorted(range(len(tokens)), key=lambda source: -source_depths[source])
    }

    projected = []
    for index, word in enumerate(words):
        if index in source_by_anchor:
            token = tokens[source_by_anchor[index]]
            head = anchors[token.head - 1] + 1 if token.head else 0
            lemma = (
                word.removesuffix(token.word) + token.lemma if word.endswith(token.word) else word
            )
            projected.append(Token(word, lemma, token.tag, head, token.label))
        else:
            tag, label = (
                (tokens[sources[index]].tag, "compound") if _is_word(word) else ("SYM", "punct")
            )
            projected.append(Token(word, word, tag, anchors[sources[index]] + 1, label))
    return projected


def _is_word(text: str) -> bool:
    return any(map(str.isalnum, text))
