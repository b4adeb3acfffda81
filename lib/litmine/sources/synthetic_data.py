"""A small, deterministic, labelled synthetic corpus for the demo. All its content is fictional."""

import gzip
import random
import re
from collections.abc import Iterator
from itertools import combinations

# The verbs of a group occur in the same contexts, so training should give them similar vectors.
_VERB_GROUP_CONTEXTS = {
    "binds contacts engages recruits": "through its {} domain|at the {} interface|in a {} complex",
    "activates stimulates enhances induces": "and raises {} output|to promote {} growth",
    "inhibits blocks represses suppresses": "and lowers {} output|to prevent {} growth",
    "phosphorylates acetylates methylates modifies": "on a {} residue|at two {} sites",
}
_ADJECTIVES = [
    "nuclear",
    "conserved",
    "basal",
    "distal",
    "mitotic",
    "neuronal",
    "hepatic",
    "acidic",
]
_CELL_TYPES = ["fibroblasts", "neurons", "hepatocytes", "yeast", "embryos", "myoblasts"]
_ASSAYS = ["co-immunoprecipitation", "two-hybrid screening", "pull-down", "western blot"]
_POSITIVE_TEMPLATES = [
    "{a} {verb} {b} {context}.",
    "We found that {a} {verb} {b} {context} in {cells}.",
    "Unlike {c}, {a} directly {verb} {b} {context}.",
    "By {assay}, {a} {verb} {b} {context}, whereas {c} does not.",
]
_NEGATIVE_TEMPLATES = [
    "{a} and {b} were measured in {cells} by {assay}.",
    "Levels of {a}, {b} and {c} were unchanged in {cells}.",
    "There was no sign that {a} {verb} {b}.",
]
_FIRST_PMID = 900_000_001


class _SampleGenerator:
    def __init__(self) -> None:
        self.rng = random.Random(0)
        self.proteins = [f"SYN{letter}{number}" for letter in "ABCDEF" for number in range(1, 9)]

    def generate_sentence(self) -> tuple[str, list[str], bool]:
        """Return (sentence, its protein names, whether the first two proteins interact)."""
        choose, (a, b, c) = self.rng.choice, self.rng.sample(self.proteins, 3)
        verb_group, interacts = choose(list(_VERB_GROUP_CONTEXTS)), self.rng.random() < 0.6
        context = choose(_VERB_GROUP_CONTEXTS[verb_group].split("|")).format(choose(_ADJECTIVES))
        text = choose(_POSITIVE_TEMPLATES if interacts else _NEGATIVE_TEMPLATES).format(
            a=a,
            b=b,
            c=c,
            verb=choose(verb_group.split()),
            context=context,
            cells=choose(_CELL_TYPES),
            assay=choose(_ASSAYS),
        )
        return text, [name for name in (a, b, c) if name in text], interacts

    def generate_text(self, sentence_count: int) -> str:
        return " ".join(self.generate_sentence()[0] for _ in range(sentence_count))

    def generate_pubmed_record(self, pmid: int) -> str:
        return (
            f'<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID><Article><Journal>'
            f"<JournalIssue><PubDate><Year>{2000 + pmid % 25}</Year></PubDate></JournalIssue>"
            "<Title>Synthetic sample</Title></Journal>"
            f"<ArticleTitle>{self.generate_text(1)}</ArticleTitle>"
            f"<Abstract><AbstractText>{self.generate_text(9)}</AbstractText></Abstract></Article>"
            "</MedlineCitation></PubmedArticle>\n"
        )

    def generate_jats_article(self, pmid: int) -> str:
        results = "".join(
            f"<p>To test this, we used {assay}. {self.generate_text(1)[:-1]} (Fig. 1{panel}).</p>"
            for panel, assay in zip("AB", _ASSAYS, strict=False)
        )
        return (
            f'<article><front><article-meta><article-id pub-id-type="pmid">{pmid}</article-id>'
            f"<title-group><article-title>{self.generate_text(1)}</article-title></title-group>"
            f"<abstract><p>{self.generate_text(9)}</p></abstract></article-meta></front>"
            f"<body><sec><title>Results</title>{results}<fig><label>Figure 1</label><caption><p>"
            f"(A) {self.generate_text(2)} (B) {self.generate_text(2)}</p></caption>"
            "</fig></sec></body></article>\n"
        )

    def generate_method_tsv(self, pmids: range) -> Iterator[str]:
        yield "id\tlabel\ttext\n"
        for pmid in pmids:
            assay, cell_type = self.rng.choice(_ASSAYS), self.rng.choice(_CELL_TYPES)
            protein = self.rng.choice(self.proteins)
            yield f"{pmid}\t{assay}\t{protein} was tested by {assay} in {cell_type}.\n"

    def generate_triage_tsv(self, pmids: range) -> Iterator[str]:
        yield "pmid\tdecision\ttitle\tabstract\n"
        for pmid in pmids:
            text, _, interacts = self.generate_sentence()
            title = f"A study of {self.rng.choice(_CELL_TYPES)}"
            yield f"{pmid}\t{'yes' if interacts else 'no'}\t{title}\t{text}\n"

    def generate_ppi_xml(self, pmids: range) -> Iterator[str]:
        yield '<corpus source="synthetic">'
        for pmid in pmids:
            yield f'<document id="d{pmid}" origId="{pmid}">'
            for sentence_index in range(5):
                text, proteins, interacts = self.generate_sentence()
                yield f'<sentence id="d{pmid}.s{sentence_index}" text="{text}">'
                for protein in proteins:
                    span = f"{text.index(protein)}-{text.index(protein) + len(protein) - 1}"
                    yield f'<entity id="{protein}" charOffset="{span}" text="{protein}"/>'
                for pair in combinations(proteins, 2):
                    label = interacts and [*pair] == proteins[:2]
                    yield f'<pair e1="{pair[0]}" e2="{pair[1]}" interaction="{label}"/>'
                yield "</sentence>"
            yield "</document>\n"
        yield "</corpus>"


def _lemmatize_verb(verb: str) -> str:
    return re.sub("(?<=ss)es$|s$", "", verb.replace("ies", "ys"))


def generate_sample_files() -> dict[str, bytes]:
    """Return the content of each sample file, keyed by relative path."""
    generator, pmids = _SampleGenerator(), range(_FIRST_PMID, _FIRST_PMID + 2000)
    citations, articles = (
        map(generator.generate_pubmed_record, pmids),
        map(generator.generate_jats_article, pmids[:20]),
    )
    group_by_verb = {verb: group for group in _VERB_GROUP_CONTEXTS for verb in group.split()}
    rated_pairs = [
        (a, b, 9 if group_by_verb[a] == group_by_verb[b] else 1)
        for a, b in combinations(group_by_verb, 2)
    ]
    classes = [[*map(_lemmatize_verb, group.split())] for group in _VERB_GROUP_CONTEXTS]
    class_rows = (
        f"{class_id}\t{lemmas[0]}\t{lemmas[0]} {lemmas[1]}\n"
        for class_id, lemmas in enumerate(classes, 1)
    )
    abstracts = f"<PubmedArticleSet>\n{''.join(citations)}</PubmedArticleSet>\n".encode()
    return {
        "papers/abstracts.xml.gz": gzip.compress(abstracts, 1, mtime=0),
        "papers/articles.xml": f"<pmc-articleset>\n{''.join(articles)}</pmc-articleset>\n".encode(),
        "similarity.tsv": "".join(f"{a}\t{b}\t{rating}\n" for a, b, rating in rated_pairs).encode(),
        "lemmas.tsv": "".join(
            f"{_lemmatize_verb(a)}\t{_lemmatize_verb(b)}\t{rating}\n"
            for a, b, rating in rated_pairs
        ).encode(),
        "classes.tsv": "".join(["class\tname\tverbs\n", *class_rows]).encode(),
        "ppi-train.xml": "".join(generator.generate_ppi_xml(pmids[:150])).encode(),
        "ppi-test.xml": "".join(generator.generate_ppi_xml(pmids[150:200])).encode(),
        **{
            f"{task}-{split}.tsv": "".join(generate_tsv(split_pmids)).encode()
            for task, generate_tsv in (
                ("methods", generator.generate_method_tsv),
                ("triage", generator.generate_triage_tsv),
            )
            for split, split_pmids in (("train", pmids[:400]), ("test", pmids[400:500]))
        },
    }
