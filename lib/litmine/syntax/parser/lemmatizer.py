"""A lemmatizer that learns suffix replacement rules for each tag from a treebank."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from itertools import takewhile
from operator import eq

from litmine.syntax.trees import Token

_MAX_SUFFIX_LENGTH = 7
_MIN_STEM_LENGTH = 2


@dataclass(frozen=True)
class Lemmatizer:
    """A table of known lemmas, and suffix rules for the other words."""

    words: dict[str, str]
    """The lemma for each key `"<tag> <word>"`."""
    edits: dict[str, list[tuple[str, str]]]
    """`(old_suffix, new_suffix)` rules for each key `"<tag> <suffix>"`, most frequent first."""

    @classmethod
    def from_tokens(cls, tokens: Iterable[Token]) -> Lemmatizer:
        lemma_counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for token in tokens:
            # CRAFT writes 0 for digits and #crd# for numbers, which would merge BMP2 with BMP4.
            if token.word.isalpha() and token.lemma.isalpha():
                lemma_counts[token.tag, token.word.lower()][token.lemma.lower()] += 1
        lemmas = {key: counts.most_common(1)[0][0] for key, counts in lemma_counts.items()}
        changed_counts = Counter(tag for (tag, word), lemma in lemmas.items() if word != lemma)
        inflected_tags = {
            tag
            for tag, count in Counter(tag for tag, _ in lemmas).items()
            if changed_counts[tag] > count / 20
        }
        edits: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        for (tag, word), lemma in lemmas.items():
            stem_length = sum(takewhile(bool, map(eq, word, lemma, strict=False)))
            if tag in inflected_tags and stem_length >= _MIN_STEM_LENGTH:
                for suffix_length in range(
                    max(1, len(word) - stem_length), min(len(word), _MAX_SUFFIX_LENGTH) + 1
                ):
                    edits[f"{tag} {word[-suffix_length:]}"][
                        word[stem_length:], lemma[stem_length:]
                    ] += 1
        return cls(
            {
                f"{tag} {word}": lemma
                for (tag, word), lemma in lemmas.items()
                if tag in inflected_tags or word != lemma
            },
            {key: [edit for edit, _ in counts.most_common()] for key, counts in edits.items()},
        )

    @property
    def inflected_tags(self) -> set[str]:
        """The tags for which a word can differ from its lemma."""
        return {key.partition(" ")[0] for key in self.words}

    def lemmatize_word(self, word: str, tag: str, vocabulary: Container[str]) -> str:
        """Return the lemma of a lowercased `word`.

        For a word that is not in `words`, prefer the longest suffix whose rule gives a lemma in
        `vocabulary`.
        """
        prefix, hyphen, last_part = word.rpartition("-")
        if (stored_lemma := self.words.get(f"{tag} {last_part}")) is not None:
            return prefix + hyphen + stored_lemma
        candidates = [
            last_part.removesuffix(old_suffix) + new_suffix
            for suffix_length in range(min(len(last_part) - 1, _MAX_SUFFIX_LENGTH), 0, -1)
            for old_suffix, new_suffix in self.edits.get(f"{tag} {last_part[-suffix_length:]}", ())
            if len(last_part) - len(old_suffix) >= _MIN_STEM_LENGTH
        ]
        lemma = next(
            (
                candidate
                for candidate in candidates
                if candidate != last_part and candidate in vocabulary
            ),
            candidates[0] if candidates else last_part,
        )
        return prefix + hyphen + lemma
