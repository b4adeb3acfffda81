"""A sentence's dependency tree, in the form that the assertion rules read."""

from collections.abc import Iterator, Sequence

from litmine.classifiers.ppi.preprocessing import ParsedPpiSentence
from litmine.extraction import cues
from litmine.syntax.trees import ROOT


class SentenceTree:
    """Every `token` is an index into the sentence. Words and lemmas are lowercase."""

    def __init__(self, sentence: ParsedPpiSentence) -> None:
        self.sentence = sentence
        self.heads, self.labels, self.tags = sentence.heads, sentence.labels, sentence.tags
        self.words = [word.lower() for word in sentence.passages[0]]
        self.lemmas = [lemma.lower() for lemma in sentence.lemmas]
        self.children: list[list[int]] = [[] for _ in self.heads]
        for token, head in enumerate(self.heads):
            if head != ROOT:
                self.children[head].append(token)

    def is_trigger(self, token: int) -> bool:
        return bool(cues.TRIGGER.fullmatch(self.words[token]))

    def is_verb(self, token: int) -> bool:
        return self.tags[token].startswith(("VB", "MD"))

    def iter_subtree(self, token: int, excluded_labels: Sequence[str] = ()) -> Iterator[int]:
        stack = [token]
        while stack:
            yield (token := stack.pop())
            stack += (c for c in self.children[token] if self.labels[c] not in excluded_labels)
