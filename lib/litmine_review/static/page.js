// Requests, the status bar, the selected item, and replacing parts of the page.
const statusElement = document.getElementById("status");
let selectedId = null, refreshCount = 0;

export async function sendRequest(url, options = {}) {
  const response = await fetch(url, {...options, headers: {"X-Requested-With": "fetch"}}).catch(() => {
    throw new Error("The server does not respond. Is `litmine review` still running?");
  });
  if (!response.ok) throw Object.assign(new Error((await response.json()).error), {status: response.status});
  return response;
}

export async function fetchDocument(url) {
  return new DOMParser().parseFromString(await (await sendRequest(url)).text(), "text/html");
}

export function showStatus(message, isError = false) {
  statusElement.textContent = message;
  statusElement.parentElement.classList.toggle("failed", isError);
}

export const showError = error => showStatus(error.message, true);

export function openPage(url, message) {
  sessionStorage.setItem("status", message);
  location.assign(url);
}

export const listItems = () => [...document.querySelectorAll("[data-item]")];
export const getSelectedItem = () => document.getElementById(selectedId);
export const listSentences = item => (item?.dataset.sentences?.split(" ") ?? []).flatMap(id => document.getElementById(id) ?? []);

export function markSelected(item) {
  const isNew = item.id !== selectedId, sentences = listSentences(item), reader = document.getElementById("reader");
  selectedId = item.id;
  for (const element of document.querySelectorAll(".selected")) element.classList.remove("selected");
  for (const element of [item, ...sentences]) element.classList.add("selected");
  // This scrolls only the reader's own pane, which a narrow screen does not have.
  if (isNew && sentences.length) {
    reader.scrollBy(0, sentences[0].getBoundingClientRect().top - reader.getBoundingClientRect().top - reader.clientHeight / 3);
  }
}

export function selectItem(item) {
  if (!item) return;
  markSelected(item);
  item.closest(".group")?.scrollIntoView({block: "nearest"});
  item.scrollIntoView({block: "nearest"});
  item.focus({preventScroll: true});
}

// Replaces each [data-region] element with the server's current one.
export async function refreshRegions() {
  const refreshIndex = ++refreshCount, freshDocument = await fetchDocument(location.href);
  if (refreshIndex !== refreshCount) return;
  const selectedIndex = listItems().indexOf(getSelectedItem());
  for (const region of document.querySelectorAll("[data-region]")) {
    for (const {id} of region.querySelectorAll("details[open]")) freshDocument.getElementById(id)?.setAttribute("open", "");
    region.replaceWith(freshDocument.getElementById(region.id));
  }
  const item = getSelectedItem() ?? listItems()[Math.min(selectedIndex, listItems().length - 1)];
  if (item) markSelected(item);
  if (document.activeElement === document.body) item?.focus({preventScroll: true});
}

document.addEventListener("focusin", ({target}) => {
  const item = target.closest("[data-item]");
  if (item) markSelected(item);
});
showStatus(sessionStorage.getItem("status") ?? "");
sessionStorage.removeItem("status");
