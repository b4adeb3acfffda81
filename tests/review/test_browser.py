"""The review page and the static report in Chromium, with axe-core's accessibility rules."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from litmine.curation.report import page as report_page
from litmine.curation.search.matches import list_relations
from tests.review.support import EXPECTED_SEARCH_RESULTS, MARKUP_TITLE, PAPER_COUNT, ReviewClient
from tests.support import open_browser_page

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 640}
IS_FOCUS_VISIBLE = """() => [...document.activeElement.getClientRects()].some(box => [0.1, 0.5].some(fraction =>
    document.activeElement.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height * fraction))))"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with open_browser_page() as page:
        yield page.context.browser


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error, an alert, or a request to another host."""
    page, problems = browser.new_page(viewport=DESKTOP), []
    for event in ("dialog", "pageerror"):
        page.on(event, lambda problem: problems.append(problem))  # noqa: PLW0108
    page.on(
        "console",
        lambda message: "Content Security" in message.text and problems.append(message.text),
    )
    page.on(
        "request",
        lambda request: (
            re.match(r"file:|http://127\.0\.0\.1:", request.url) or problems.append(request)
        ),
    )
    yield page
    page.close()
    assert not problems


@pytest.fixture
def origin(page, review_url):
    page.goto(review_url)
    return page.url.removesuffix("/")


@pytest.fixture(params=["report", "server"])
def list_url(request, review_queue):
    """The URL of the list of papers, ready for filter parameters."""
    if request.param == "report":
        return f"file://{review_queue.report}#"
    return request.getfixturevalue("origin") + "/?"


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def wait_for_paper(page, title):
    expect(page.locator("html[data-ready] .paper-header h1")).to_contain_text(title)


def get_listed_ids(page):
    return {
        text.removeprefix("PMID ")
        for text in page.locator("article a:text('PMID')").all_inner_texts()
    }


def assert_accessible(page):
    results = Axe().run(page)
    assert not results.violations_count, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_curator_works_from_the_keyboard(page, origin, workspace):
    status = page.locator("#status")
    page.keyboard.press("/")
    page.keyboard.type("PMC77\n")
    expect(page.locator("article.selected")).to_contain_text("Full title")
    page.keyboard.press("Enter")
    wait_for_paper(page, "Full title")

    press_keys(page, "j", "r")
    expect(page.locator(".relation.rejected")).to_have_count(1)
    expect(page.locator("#reader .evidence.selected").first).to_contain_text("Mdm2 binds directly")
    page.keyboard.press("u")
    expect(status).to_contain_text("Undone: rejected")

    page.keyboard.press("c")
    expect(page.locator("[name=a_name]")).to_be_focused()
    page.keyboard.type("MDMX")
    page.locator("[name=method_query]").focus()
    page.keyboard.type("pull-down\n")
    expect(page.locator(".relation.accepted")).to_contain_text(
        re.compile(r"MDM4.*pull down", re.DOTALL)
    )

    page.keyboard.press("n")
    page.keyboard.type("See panel A.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".relation .note")).to_have_text("first: See panel A.")

    page.keyboard.press("p")
    expect(page.locator("[name=a_name]")).to_be_focused()
    page.keyboard.type("p53")
    press_keys(page, "Tab", "Tab", "Tab")
    page.keyboard.type("p300\n")
    expect(status).to_have_text("Saved: added TP53 + EP300.")

    page.keyboard.press("Shift+A")
    expect(page.locator("#summary")).to_contain_text("0 undecided papers")
    expect(status).to_contain_text("accepted the paper")
    state = workspace.ledger.get_paper("1")
    assert [state.status, *(pair.status for pair in state.pairs.values())] == ["accepted"] * 3


def test_fast_keys_decide_each_pair_once(page, origin, workspace):
    page.goto(f"{origin}/paper?id=9")
    press_keys(page, "j", *"arsa")
    expect(page.locator(".relation.accepted")).to_have_count(2)
    pairs = workspace.ledger.get_paper("9").pairs.values()
    assert [pair.status for pair in pairs] == ["accepted", "rejected", "skipped", "accepted"]


def test_double_click_decides_one_paper(page, origin, workspace):
    page.get_by_role("button", name="Reject").first.dblclick(delay=200)
    expect(page.locator("#status")).to_contain_text("Saved")
    assert workspace.ledger.position == 1


def test_undo_returns_to_the_previous_paper(page, origin, workspace):
    page.goto(f"{origin}/paper?id=3")
    page.keyboard.press("r")
    expect(page.locator("html[data-ready] #status")).to_contain_text("rejected the paper “Title 3”")
    page.keyboard.press("u")
    wait_for_paper(page, "Title 3")
    assert workspace.ledger.get_paper("3").status == "undecided"


def test_failed_write_is_not_reported_as_saved(page, origin, workspace, tmp_path):
    page.goto(f"{origin}/paper?id=3")
    (tmp_path / "ledger" / "log").touch()  # the log's directory cannot be created
    page.keyboard.press("a")
    expect(page.locator(".status-bar.failed")).to_contain_text("Not confirmed")
    assert (page.url, workspace.ledger.position) == (f"{origin}/paper?id=3", 0)


def test_filters_survive_back_and_reload_and_clear(page, list_url):
    papers, species = page.locator("article"), page.locator("[name=species]")
    page.goto(list_url)
    page.fill("#search", "TP53")
    expect(papers).to_have_count(3)
    species.select_option("10090")
    expect(papers).to_have_count(1)
    page.reload()
    expect(papers).to_have_count(1)
    expect(species).to_have_value("10090")
    page.go_back()
    expect(papers).to_have_count(3)
    expect(species).to_have_value("")
    page.goto("about:blank")
    page.go_back()
    expect(papers).to_have_count(3)
    expect(page.locator("#search")).to_have_value("TP53")
    page.click("#clear-filters")
    expect(papers).to_have_count(PAPER_COUNT)
    expect(page.locator("#search")).to_have_value("")


def test_list_shows_text_links_and_pairs(page, list_url):
    page.goto(list_url)
    expect(page.get_by_text("are predictions")).to_be_in_viewport()
    expect(page.locator("article", has_text="BARD1").locator("h2")).to_have_text(MARKUP_TITLE)
    article = page.locator("article", has_text="Full title")
    expect(article.locator(".rank")).to_contain_text("paper score")
    assert article.locator(".facts a").evaluate_all("links => links.map(link => link.href)") == [
        "https://pubmed.ncbi.nlm.nih.gov/1/",
        "https://pmc.ncbi.nlm.nih.gov/articles/PMC77/",
        "https://doi.org/10.1000/a%28b%29%3Cc%3E%23d%3Fe%3Bf",
    ]
    article.get_by_title("Find this pair in other papers").click()
    expect(page.locator("#summary")).to_contain_text("with the selected pair")
    assert get_listed_ids(page) == {"1", "10"}


def test_focus_is_never_covered_on_a_phone(page, list_url):
    page.set_viewport_size(PHONE)
    page.goto(list_url)
    assert page.locator("article").first.bounding_box()["y"] < PHONE["height"] * 0.6
    page.locator("article a").last.focus()
    for _ in range(25):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(IS_FOCUS_VISIBLE)
    assert_accessible(page)


def test_report_searches_as_the_server_does(page, review_queue):
    page.goto(f"file://{review_queue.report}")
    expect(page.locator("main")).to_contain_text("litmine review queue --ledger ledger")
    for query, expected_ids in EXPECTED_SEARCH_RESULTS.items():
        page.fill("#search", query)
        assert get_listed_ids(page) == expected_ids, query
    page.fill("#search", "TP53")
    expect(page.locator(".reasons").first).to_contain_text("Protein")
    page.click("#clear-filters")
    page.select_option("[name=novelty]", "known")
    assert get_listed_ids(page) == {"2"}
    page.click("#clear-filters")
    page.select_option("[name=method]", "MI:0018")
    assert get_listed_ids(page) == {"5", "10"}


def test_report_has_every_pair_and_quotes_a_sentence_once(page, review_queue):
    relations = list_relations(next(paper for paper in review_queue if paper["id"] == "9"))
    page.goto(f"file://{review_queue.report}#q=UBE2I")
    page.get_by_text(f"Evidence for {len(relations) - 1} more relations").click()
    assert page.locator(".relation:visible").count() == len(relations) > 30
    page.fill("#search", "TRRAP")
    assert page.locator(".relation").count() > page.locator("blockquote").count() == 1
    page.fill("#search", "PMC77")
    assert {
        *page.locator(".relation a[target]").evaluate_all("links => links.map(link => link.href)")
    } >= {
        "https://www.uniprot.org/uniprotkb/P04637",
        "https://www.ebi.ac.uk/ols4/ontologies/mi/classes?obo_id=MI:0019",
    }
    assert_accessible(page)


def test_long_report_is_drawn_a_page_at_a_time(page, review_queue, tmp_path, monkeypatch):
    monkeypatch.setattr(report_page, "MAX_PAPERS", 100)
    monkeypatch.setattr(report_page, "_DETAILED_PAPER_COUNT", 1)
    ranking = review_queue.ranking.take([review_queue.ranking["id"].index("6").as_py()] * 101)
    with (tmp_path / "long.html").open("wb") as sink:
        report_page.write_report(type(review_queue)(review_queue.artifact, ranking), sink)
    page.goto(f"file://{tmp_path}/long.html")
    expect(page.locator("article")).to_have_count(40)
    expect(page.locator("main")).to_contain_text("all 101 papers; this page has the best 100")
    expect(page.locator("article").nth(1).locator(".relation .negated")).to_be_attached()
    page.keyboard.press("End")
    expect(page.locator("article").nth(79)).to_be_attached()


@pytest.mark.parametrize(("color_scheme", "viewport"), [("light", DESKTOP), ("dark", PHONE)])
def test_every_page_is_accessible(page, origin, review_url, color_scheme, viewport):
    for curator, action in (("second", "accept"), ("third", "reject")):
        client = ReviewClient(review_url, curator)
        client.submit(client.get_pair_form("1"), action=action, note="A note.")
    page.emulate_media(color_scheme=color_scheme)
    page.set_viewport_size(viewport)
    for path in ("/?q=p53", "/protein?name=p53", "/conflicts", "/progress", "/paper?id=1"):
        page.goto(origin + path)
        assert_accessible(page)
    press_keys(page, "j", "c")
    expect(page.locator("#pair-dialog form")).to_be_visible()
    assert_accessible(page)
