// The dialogs, and the lookups of proteins and methods in the pair form.
import {fetchDocument, sendRequest, showError} from "./page.js";

const lookups = new Map();

// Resolves when each list of choices matches its text fields.
export const settleLookups = () => Promise.all(lookups.values());

function updateChoices(fieldset) {
  const parameters = [...fieldset.querySelectorAll("[data-parameter]")].map(input => [input.dataset.parameter, input.value]);
  const select = fieldset.querySelector("select");
  select.selectedIndex = -1; // so that a failed lookup cannot submit an earlier choice
  const lookup = sendRequest(`${fieldset.dataset.choicesUrl}?${new URLSearchParams(parameters)}`).then(async response => {
    const choices = await response.json();
    if (lookups.get(fieldset) !== lookup) return;
    select.replaceChildren(...choices.map(([value, label]) => new Option(label, value)));
    select.selectedIndex = 0;
  }).catch(showError);
  lookups.set(fieldset, lookup);
}

async function openPairForm(url) {
  const dialog = document.getElementById("pair-dialog"), selection = getSelection();
  const sentence = document.getElementById("reader").contains(selection.anchorNode) ? String(selection) : "";
  // It opens at once, so that a key that is typed early is no shortcut.
  dialog.replaceChildren();
  dialog.showModal();
  try {
    dialog.replaceChildren((await fetchDocument(url)).forms[0]);
  } catch (error) {
    dialog.close();
    return showError(error);
  }
  const {elements} = dialog.querySelector("form");
  if (elements.sentence) elements.sentence.value = sentence.trim();
  elements.a_name.focus();
  elements.a_name.select();
}

function openNoteForm(button) {
  const dialog = document.getElementById("note-dialog"), form = dialog.querySelector("form");
  const targetFields = [...button.form.querySelectorAll("[type=hidden]")].map(input => input.cloneNode());
  form.reset();
  form.setAttribute("action", button.form.getAttribute("action"));
  form.querySelector(".form-error").replaceChildren();
  document.getElementById("note-target").replaceChildren(...targetFields);
  document.getElementById("note-subject").textContent = button.dataset.note;
  dialog.showModal();
}

document.addEventListener("click", ({target}) => {
  const button = target.closest("button"), {dialog, formUrl, note, close} = button?.dataset ?? {};
  if (dialog) document.getElementById(dialog).showModal();
  else if (formUrl) openPairForm(formUrl);
  else if (note) openNoteForm(button);
  else if (close !== undefined) button.closest("dialog").close();
});

document.addEventListener("input", ({target}) => target.dataset.parameter && updateChoices(target.closest("fieldset")));

document.addEventListener("keydown", async event => {
  const {target, key} = event, step = {ArrowDown: 1, ArrowUp: -1}[key];
  if (!target.closest("dialog form")) return;
  if (key === "Enter" && (event.ctrlKey || event.metaKey || target.matches("select[size]"))) {
    event.preventDefault();
    target.form.requestSubmit(target.form.querySelector(".primary"));
  } else if (step && target.dataset.parameter === "name") {
    event.preventDefault();
    await settleLookups();
    const select = target.closest("fieldset").querySelector("select");
    select.selectedIndex = Math.max(Math.min(select.selectedIndex + step, select.length - 1), 0);
  }
});
