"""Reading and writing CoNLL-U."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain, pairwise
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.errors import InputError
from litmine.sources.input_discovery import find_files
from litmine.sources.streams import iter_stream_lines, open_stream
from litmine.store.location import Location, PathLike
from litmine.syntax.trees import Token, Trees
from litmine.text.segmentation import get_utf8_buffers

_BATCH_SENTENCES = 30_000
_HEAD = re.compile(r"[0-9]{1,9}")
_NEW_DOCUMENT = re.compile(r"#\s*newdoc(?:\s+id\s*=\s*(.*))?")


class ConlluSentence(NamedTuple):
    document: str
    starts_paragraph: bool
    tokens: list[Token]
    space_after: list[bool]
    """Whether a space follows each token."""

    @property
    def text(self) -> str:
        spaced_tokens = zip(self.tokens, self.space_after, strict=True)
        return "".join(token.word + " " * space for token, space in spaced_tokens).rstrip()


def find_treebanks(arguments: Sequence[PathLike]) -> list[Location]:
    return find_files(arguments, (".conllu", ".conll"))


def read_conllu(path: PathLike) -> list[ConlluSentence]:
    return [sentence for batch in iter_conllu_batches(path) for sentence in batch]


def iter_conllu_batches(path: PathLike) -> Iterator[tuple[ConlluSentence, ...]]:
    """Yield batches of sentences, without multiword ranges and empty nodes.

    A token's tag is its XPOS, or its UPOS if XPOS is `_`.
    """
    with open_stream(path) as stream:
        sentences = _parse_sentences(iter_stream_lines(stream), stream.name.partition(".")[0])
        if (first_sentence := next(sentences, None)) is None:
            raise InputError("the file contains no CoNLL-U sentences.")
        yield from batched(chain([first_sentence], sentences), _BATCH_SENTENCES, strict=False)


def _parse_sentences(raw_lines: Iterable[str], document: str) -> Iterator[ConlluSentence]:
    tokens, spaces, starts_paragraph = list[Token](), list[bool](), True
    for line_number, raw_line in enumerate(chain(raw_lines, [""]), 1):
        if (line := raw_line.strip()).startswith("#"):
            if match := _NEW_DOCUMENT.match(line):
                document = match[1] or document
            starts_paragraph = starts_paragraph or "newdoc" in line[:9] or "newpar" in line[:9]
        elif line:
            cells = line.split("\t")
            if len(cells) >= 8 and ("-" in cells[0] or "." in cells[0]):
                continue
            if len(cells) < 8 or cells[0] != str(len(tokens) + 1) or not _HEAD.fullmatch(cells[6]):
                raise InputError(
                    f"line {line_number} is not a parsed CoNLL-U token: expected 10 tab-separated "
                    "columns, with the next token id in column 1 and a head in column 7."
                )
            _, word, lemma, upos, tag, _, head, label = cells[:8]
            lemma, tag = word if lemma == "_" else lemma, upos if tag == "_" else tag
            tokens.append(Token(word, lemma, tag, int(head), label))
            spaces.append("SpaceAfter=No" not in cells[-1])
        elif tokens:
            if compute_token_depths([token.head for token in tokens]) is None:
                raise InputError(
                    f"the heads of the sentence above line {line_number} are not a tree."
                )
            yield ConlluSentence(document, starts_paragraph, tokens, spaces)
            tokens, spaces, starts_paragraph = [], [], False


def compute_token_depths(heads: Sequence[int]) -> list[int] | None:
    """Return each token's depth, or None unless all reach the root. `heads` are 1-based."""
    if max(heads) > len(heads):
        return None
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for token, head in enumerate(heads, 1):
        children[head].append(token)
    token_depths, visited = [0] * (len(heads) + 1), [0]
    for head in visited:
        for child in children[head]:
            token_depths[child] = token_depths[head] + 1
        visited += children[head]
    return token_depths[1:] if len(visited) > len(heads) else None


def write_conllu(trees: Trees, documents: Sequence[str], sink: BinaryIO) -> None:
    """Write `trees` to `sink`. `documents` has the document id of each sentence."""
    newdoc_lines = [
        f"# newdoc id = {document}\n" * (document != previous)
        for previous, document in pairwise(["", *documents])
    ]
    id_strings = pa.array([str(index) for index in range(trees.lengths.max(initial=0) + 1)])
    for batch_start in range(0, len(documents), _BATCH_SENTENCES):
        bounds = trees.bounds[batch_start : batch_start + _BATCH_SENTENCES + 1]
        tokens, bounds = trees.tokens[bounds[0] : bounds[-1]].combine_chunks(), bounds - bounds[0]
        word, lemma, tag, label = (
            tokens[name].chunk(0).dictionary_decode() for name in ("word", "lemma", "tag", "label")
        )
        token_ids = id_strings.take(
            np.arange(len(tokens)) - np.repeat(bounds[:-1], np.diff(bounds)) + 1
        )
        heads = id_strings.take(tokens["head"].chunk(0))
        rows = pc.binary_join_element_wise(
            token_ids, word, lemma, "_", tag, "_", heads, label, "_", "_\n", "\t"
        )
        sentences = pc.binary_join(pa.ListArray.from_arrays(bounds, rows), "")
        headers = pa.array(newdoc_lines[batch_start : batch_start + _BATCH_SENTENCES])
        text, ends = get_utf8_buffers(pc.binary_join_element_wise(headers, sentences, "\n", ""))
        sink.write(text[: ends[-1]].data)
