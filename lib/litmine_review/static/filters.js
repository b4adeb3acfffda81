// Keeps the queue's filter form, its URL and its results equal.
import {fetchDocument, refreshRegions, showError} from "./page.js";

const TYPING_DELAY_MS = 150;

export function bindFilters(form) {
  let timer, lastEditedField = null;

  async function applyFilters(field) {
    const parameters = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    for (const key of new URLSearchParams(location.search).getAll("pair")) parameters.append("pair", key);
    // Typing one value makes one history entry.
    const isContinuation = field === lastEditedField && field.matches("input");
    history[isContinuation ? "replaceState" : "pushState"](null, "", parameters.size ? `?${parameters}` : location.pathname);
    lastEditedField = field;
    form.parentElement.classList.add("loading");
    await refreshRegions().catch(showError);
    form.parentElement.classList.remove("loading");
  }

  form.addEventListener("input", ({target}) => {
    clearTimeout(timer);
    if (target.validity.valid) timer = setTimeout(applyFilters, target.matches("input") ? TYPING_DELAY_MS : 0, target);
  });
  form.addEventListener("submit", async event => {
    event.preventDefault();
    clearTimeout(timer);
    await applyFilters(form.elements.q);
    document.querySelector("[data-item]")?.focus();
  });
  addEventListener("popstate", () => location.reload());
  document.getElementById("filter-fields").open = matchMedia("(width >= 60rem)").matches
    || [...new URLSearchParams(location.search).keys()].some(name => name !== "q" && form.elements[name]);

  // The first page does not wait for the index that lists the methods and species.
  const {optionsUrl} = form.parentElement.dataset;
  if (optionsUrl) {
    fetchDocument(optionsUrl).then(freshDocument => {
      for (const select of [form.elements.method, form.elements.species]) {
        const {value} = select;
        select.replaceChildren(...freshDocument.getElementById(select.id).options);
        select.value = value;
      }
    }, showError);
  }
}
