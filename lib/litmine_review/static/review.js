// The entry point: keyboard shortcuts, and the controls of a paper's page.
import "./decisions.js";
import {bindFilters} from "./filters.js";
import {fetchDocument, getSelectedItem, listItems, listSentences, markSelected, selectItem} from "./page.js";

const shortcutsCheckbox = document.getElementById("shortcuts-enabled");
const defaultItem = () => document.querySelector("[data-default-item]");

function showText(item) {
  const target = listSentences(item)[0] ?? document.getElementById("reader");
  target?.scrollIntoView({block: target.id === "reader" ? "nearest" : "center"});
  target?.focus({preventScroll: true});
}

// A key clicks the control with that `data-key`: the selected item's, or else the page's.
function findControl(key, hasShift) {
  const selector = `[data-key="${CSS.escape(key)}"]`, isItemKey = "arsnoc".includes(key);
  const item = hasShift ? defaultItem() : getSelectedItem();
  return isItemKey ? item?.querySelector(selector) : document.querySelector(selector);
}

document.addEventListener("keydown", event => {
  const {target} = event, key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (target.matches("input, select, textarea")) {
    if (key === "escape") {
      event.preventDefault(); // it would clear a search field
      target.blur();
    }
    return;
  }
  if (!shortcutsCheckbox.checked) return;
  const items = listItems(), step = {j: 1, k: -1}[key];
  if (step) selectItem(items[Math.max(items.indexOf(getSelectedItem()) + step, 0)]);
  else if (event.repeat) return;
  else if (key === "t") showText(getSelectedItem());
  else if (key === "enter" && target.matches("[data-item]")) findControl("o")?.click();
  else if (key === "/" && document.getElementById("search")) document.getElementById("search").focus();
  else if (key === "/") location.assign(`${findControl("q").href}#search`);
  else if (key.length === 1 && findControl(key, event.shiftKey)) findControl(key, event.shiftKey).click();
  else return;
  event.preventDefault();
});

document.addEventListener("click", event => {
  const item = event.target.closest("[data-item]"), quoteLink = event.target.closest("a[data-quote]");
  if (event.target.closest("[data-show-text]")) showText(item);
  if (quoteLink) {
    event.preventDefault();
    const quote = document.getElementById(quoteLink.hash.slice(1));
    quote.closest("details")?.setAttribute("open", "");
    quote.tabIndex = -1;
    quote.focus();
  }
});

function bindExplanation(details) {
  const content = details.querySelector("[data-content]");
  details.addEventListener("toggle", async () => {
    localStorage.setItem("explanation", details.open);
    if (!details.open || content.hasChildNodes()) return;
    content.textContent = "Finding the words that matter…";
    await fetchDocument(details.dataset.url).then(
      ({body}) => content.replaceChildren(...body.childNodes), error => content.textContent = error.message);
  });
  details.open = localStorage.getItem("explanation") === "true";
}

shortcutsCheckbox.checked = localStorage.getItem("shortcuts") !== "false";
shortcutsCheckbox.addEventListener("change", () => localStorage.setItem("shortcuts", shortcutsCheckbox.checked));
// A page from the back/forward cache would show decisions as they were.
addEventListener("pageshow", event => event.persisted && location.reload());
if (document.getElementById("filters")) bindFilters(document.getElementById("filters"));
if (defaultItem()) {
  markSelected(defaultItem());
  bindExplanation(document.getElementById("explanation"));
}
document.documentElement.dataset.ready = "";
