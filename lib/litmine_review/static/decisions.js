// Submits decisions in order, and reports each as saved only when the server has confirmed it.
import {listItems, openPage, refreshRegions, selectItem, sendRequest, showError, showStatus} from "./page.js";
import {settleLookups} from "./dialogs.js";

const undoButton = document.getElementById("undo");
const undoStack = JSON.parse(sessionStorage.getItem("undo") ?? "[]");
let lastTask = Promise.resolve(), pendingCount = 0, isLeaving = false;

function storeUndoStack() {
  sessionStorage.setItem("undo", JSON.stringify(undoStack));
  undoButton.disabled = !undoStack.length && !pendingCount;
}

// Runs `task` after the earlier ones. It returns the server's result, and a URL to open or nothing.
function enqueue(task, onError = showError) {
  pendingCount++;
  storeUndoStack();
  lastTask = lastTask.then(async () => {
    let result, nextUrl;
    try {
      showStatus("Saving…");
      [result, nextUrl] = await task();
      if (result.undo) undoStack.push(result.undo);
    } catch (error) {
      isLeaving = false;
      showStatus("");
      // Without a response, the event may or may not have been written.
      onError(new Error(`${error.status < 500 ? "Not saved" : "Not confirmed"}. ${error.message}`));
      if (error.status === 409) await refreshRegions().catch(showError);
      return;
    } finally {
      pendingCount--;
      storeUndoStack();
    }
    if (nextUrl) {
      isLeaving = true;
      openPage(nextUrl, result.message);
    } else {
      await refreshRegions().then(() => showStatus(result.message), error => showStatus(`${result.message} ${error.message}`, true));
    }
  });
}

const post = async (url, fields) => (await sendRequest(url, {method: "POST", body: new URLSearchParams(fields)})).json();

document.addEventListener("submit", event => {
  const form = event.target, dialog = form.closest("dialog"), url = form.getAttribute("action");
  if (form.getAttribute("method") !== "post") return; // a field named "method" shadows `form.method`
  event.preventDefault();
  if (isLeaving || form.dataset.isSubmitting) return;
  if (dialog) {
    form.dataset.isSubmitting = true;
    enqueue(async () => {
      await settleLookups();
      const result = await post(url, new FormData(form, event.submitter)).finally(() => delete form.dataset.isSubmitting);
      dialog.close();
      return [result];
    }, error => form.querySelector(".form-error").textContent = error.message);
    return;
  }
  const fields = new FormData(form, event.submitter), items = listItems();
  isLeaving = form.dataset.then === "open-next";
  if (form.dataset.then === "select-next") selectItem(items[items.indexOf(form.closest("[data-item]")) + 1]);
  enqueue(async () => {
    const result = await post(url, fields);
    return [result, form.dataset.then === "open-next" && result.next];
  });
});

undoButton.addEventListener("click", () => isLeaving || enqueue(async () => {
  const entry = undoStack.at(-1);
  if (!entry) return [{message: "Nothing to undo."}];
  const result = await post(undoButton.dataset.url, entry).catch(error => {
    if (error.status === 404) undoStack.pop(); // it belongs to another ledger or curator
    throw error;
  });
  undoStack.pop();
  const openPaperId = document.querySelector("#paper-header [name=id]")?.value;
  return [result, openPaperId && openPaperId !== entry.id && result.paper];
}));

// The second click of a double click could land on the item that has replaced the decided one.
document.addEventListener("click", event => event.detail > 1 && event.target.closest("button[name=action]") && event.preventDefault());
addEventListener("beforeunload", event => pendingCount && event.preventDefault());
storeUndoStack();
