"""Helpers that several test modules share: CLI runners and builders of input files."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import openpyxl
import pytest

PROJECT_ROOT = Path(__file__).parent.parent
DATA_DIRECTORY = Path(
    os.getenv("LITMINE_TEST_DATA") or PROJECT_ROOT.parent / "shared" / "data"
).resolve()
LITMINE_EXECUTABLE = Path(sys.executable).with_name("litmine")
LOOPBACK_ADDRESSES = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def run_litmine(*arguments, check=True, command_prefix=()):
    """Run the CLI, and assert that it prints no traceback and succeeds if and only if `check`."""
    result = subprocess.run(
        [*command_prefix, LITMINE_EXECUTABLE, *map(str, arguments)],
        capture_output=True,
        text=True,
        check=False,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert (result.returncode == 0) == check, result.stderr
    return result


def run_litmine_json(*arguments, command_prefix=()):
    return json.loads(run_litmine(*arguments, "--json", command_prefix=command_prefix).stdout)


def require_executable(name):
    """Return the path of executable `name`. If it is missing, skip the test, or fail it in CI."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.getenv("CI") else pytest.skip)(f"{name} is not installed")
    return path


@contextmanager
def open_browser_page():
    """Yield a page of a Chromium that resolves no host except 127.0.0.1."""
    from playwright.sync_api import sync_playwright  # noqa: PLC0415 (GPU hosts may lack it)

    resolver_rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=require_executable("chromium"),
            args=["--disable-background-networking", resolver_rules],
        )
        yield browser.new_page()
        browser.close()


@contextmanager
def trace_sockets(trace_directory):
    """Yield a command prefix that runs strace. On exit, assert that every socket used loopback."""
    syscall_filter = "trace=bind,connect,sendto,sendmsg,sendmmsg"
    trace_path = trace_directory / "sockets.trace"
    # With this hostname, a socket bound to the host's own address is detected, but is still local.
    set_hostname = 'hostname 127.0.0.9 && exec "$@"'
    unshare_prefix = ["unshare", "--map-root-user", "--uts", "sh", "-c", set_hostname, "sh"]
    can_unshare = subprocess.run([*unshare_prefix, "true"], check=False).returncode == 0
    strace = [
        require_executable("strace"),
        "-fqq",
        "--seccomp-bpf",
        "-e",
        syscall_filter,
        "-s0",
        "-o",
        trace_path,
    ]
    yield [*unshare_prefix * can_unshare, *strace]
    socket_call_pattern = re.compile(
        r'(\w+)\(.*?port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"'
    )
    socket_calls = set(socket_call_pattern.findall(trace_path.read_text()))
    assert socket_calls
    assert not {
        call for call in socket_calls if call[2] not in LOOPBACK_ADDRESSES or call[1] == "53"
    }


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was not met within {timeout} s"
        time.sleep(0.02)
    return value


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content.encode() if isinstance(content, str) else content
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def build_citation_xml(
    pmid, abstract="Some text.", *, version=1, year=2020, mesh=(), ids=None, extra=""
):
    headings = "".join(
        f'<MeshHeading><DescriptorName UI="{ui}">{name}</DescriptorName></MeshHeading>'
        for ui, name in mesh
    )
    article_ids = "".join(
        f'<ArticleId IdType="{id_type}">{value}</ArticleId>'
        for id_type, value in (ids or {}).items()
    )
    return (
        f'<PubmedArticle><MedlineCitation><PMID Version="{version}">{pmid}</PMID><Article>'
        f"<Journal><JournalIssue><PubDate><Year>{year}</Year></PubDate></JournalIssue></Journal>"
        f"<ArticleTitle>Title {pmid}</ArticleTitle><Abstract><AbstractText>{abstract}</AbstractText>"
        f"</Abstract>{extra}</Article><MeshHeadingList>{headings}</MeshHeadingList></MedlineCitation>"
        f"<PubmedData><ArticleIdList>{article_ids}</ArticleIdList></PubmedData></PubmedArticle>\n"
    )


def build_deletion_xml(pmid, version=1):
    return f'<DeleteCitation><PMID Version="{version}">{pmid}</PMID></DeleteCitation>\n'


def build_pubmed_xml(*records):
    return f'<?xml version="1.0"?>\n<PubmedArticleSet>\n{"".join(records)}</PubmedArticleSet>\n'


def build_article_xml(body="<p>Body text.</p>", *, meta="", after="", **ids):
    article_ids = "".join(
        f'<article-id pub-id-type="{id_type}">{value}</article-id>'
        for id_type, value in ids.items()
    )
    return (
        f"<article><front><article-meta>{article_ids}<title-group><article-title>Full title</article-title>"
        f"</title-group>{meta}<abstract><p>Full abstract.</p></abstract></article-meta></front>"
        f"<body>{body}</body>{after}</article>\n"
    )


FIGURE_SECTION_XML = (
    "<sec><title>Results</title><p>We asked whether they meet. Mdm2 binds directly to p53 (Fig. 1A).</p>"
    "<p>Next we used yeast. Colonies grew (Fig. 1B).</p><fig><label>Figure 1</label><caption><p>(A) Co-immunoprecipitation "
    "shows that p53 interacts with Mdm2. Lysates were immunoprecipitated. (B) A two-hybrid assay.</p></caption></fig></sec>"
)
HGNC_TSV = "hgnc_id\tsymbol\tname\tstatus\talias_symbol\tuniprot_ids\n" + "".join(
    f"HGNC:{hgnc_id}\t{symbol}\t{name}\tApproved\t{aliases}\t{accession}\n"
    for hgnc_id, symbol, name, aliases, accession in [
        (11998, "TP53", "tumor protein p53", '"p53|LFS1"', "P04637"),
        (6973, "MDM2", "MDM2 proto-oncogene", "", ""),
        *(
            (member, f"SMAD{member}", f"SMAD family member {member}", "", "")
            for member in (1, 3, 5)
        ),
        (10, "SET", "SET nuclear proto-oncogene", "", ""),
        (11, "ESR1", "estrogen receptor 1", "ER", ""),
        (12, "EREG", "epiregulin", "ER", ""),
        (13, "WHOLE", "a synthetic entry", "Ab1/2", ""),
    ]
)


def build_mitab_row(pmid, method, participant, legend):
    cells = ["-"] * 42
    cells[6], cells[8] = f'psi-mi:"MI:{method}"(x)', f"imex:IM-1|pubmed:{pmid}"
    cells[27], cells[40] = f'comment:a|figure legend:"{legend}"', f'psi-mi:"MI:{participant}"(y)'
    return "\t".join(cells) + "\n"


def build_conllu_text(*sentences):
    """Return CoNLL-U for `sentences`, whose space-separated tokens are `word/tag/head/label`."""
    format_line = "{0}\t{1}\t_\t_\t{2}\t_\t{3}\t{4}\t_\t_\n".format
    return "".join(
        "".join(
            format_line(token_id, *token.split("/"))
            for token_id, token in enumerate(sentence.split(), 1)
        )
        + "\n"
        for sentence in sentences
    )


def edit_workbook_rows(path, sheet, changes):
    """Edit the workbook at `path`. `changes` maps a row's first cell to `{heading: value}`."""
    workbook = openpyxl.load_workbook(path)
    header, *rows = workbook[sheet].rows
    for row in rows:
        for heading, value in changes.get(row[0].value, {}).items():
            cell = row[[cell.value for cell in header].index(heading)]
            cell.value, cell.data_type = value, "s"
    workbook.save(path)


def run_trials_sequentially(searcher, started_candidates, limit=None):
    """Run trials in-process instead of on Tune, appending each to `started_candidates`.

    Raise KeyboardInterrupt when that list has `limit` entries.
    """
    while candidate := searcher.suggest_candidate():
        if len(started_candidates) == limit:
            raise KeyboardInterrupt
        started_candidates.append(candidate)
        searcher.runner.run_trial(candidate, (reports := []).append)
        searcher.record_result(reports[-1])
