// Filters the static report. The URL's fragment holds the filters, and everything derives from it.
const PAGE_SIZE = 40, CONTEXT_LENGTH = 60, MAX_NAMES = 4, WORD = /[\p{L}\p{N}]+/gu;
const data = JSON.parse(document.getElementById("data").textContent);
const methods = new Map(data.methods);
const form = document.getElementById("filters"), list = document.getElementById("papers");
const moreButton = document.getElementById("more");
const greekLetterName = new RegExp(Object.values(data.greekLetters).filter(name => name.length > 3).join("|"), "g");
let results = [], explainers = [], renderedHash = null, groupsByKey = null;

// The same rule as curation/search/phrases.py.
const normalizeText = text => text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "")
  .replace(/[α-ω]/g, letter => data.greekLetters[letter]);

function joinWords(text, wordOffsets) {
  let key = "";
  for (const word of (text.match(WORD) ?? []).map(normalizeText)) {
    if (/\d$/.test(key) && /^\d/.test(word)) key += "-";
    wordOffsets?.add(key.length);
    key += word;
  }
  return key;
}

// Returns the protein groups that `text` can name, with a family's members.
function findGroups(text) {
  groupsByKey ??= Map.groupBy(
    data.groups.flatMap(([group, names, members]) => names.map(name => [joinWords(name), group, members])), ([key]) => key);
  return (groupsByKey.get(joinWords(text)) ?? []).flatMap(([, group, members]) => [group, ...members]);
}

function parsePhrase(text) {
  const spaceOffsets = new Set(), key = joinWords(text, spaceOffsets);
  for (const match of [...key.matchAll(greekLetterName), ...key.matchAll(/\d+/g)]) {
    spaceOffsets.add(match.index).add(match.index + match[0].length);
  }
  const parts = key.split("").map((character, offset) => {
    if (character === "-") return "[ -]";
    if (!offset || /^[\d-]\d/.test(key.slice(offset - 1))) return character;
    return (spaceOffsets.has(offset) ? "[ -]?" : "-?") + character;
  });
  return {key, compactKey: key.replaceAll("-", ""), pattern: new RegExp(`[ -]${parts.join("")}(?![^ -])`)};
}

// Returns the [start, end] offsets of the first occurrence of `phrase` in `text`, or null.
function findPhrase(phrase, text) {
  const words = [...text.matchAll(WORD)], getEnd = word => word.index + word[0].length;
  const joined = words.map((word, index) => {
    const followsSpace = !index || /\s/.test(text.slice(getEnd(words[index - 1]), word.index));
    return (followsSpace ? " " : "-") + (/^\w+$/.test(word[0]) ? word[0].toLowerCase() : normalizeText(word[0]));
  }).join("");
  const match = phrase.pattern.exec(joined), countWords = part => part.split(/[ -]/).length - 1;
  if (!match) return null;
  const firstIndex = countWords(joined.slice(0, match.index));
  return [words[firstIndex].index, getEnd(words[firstIndex + countWords(match[0]) - 1])];
}

function parseQuery(query) {
  const tokens = [...query.matchAll(/["“”]([^"“”]*)["“”]|(?:(?:pmid|pmcid|doi):?\s+)?([^\s"“”]+)/gi)], terms = [];
  const joinTokens = count => tokens.slice(0, count).map(token => token[1] ?? token[2]).join(" ");
  while (tokens.length) {
    let count = Math.min(tokens.length, data.maxNameWords);
    while (count > 1 && !findGroups(joinTokens(count)).length) count--;
    const text = joinTokens(count), phrase = parsePhrase(text);
    tokens.splice(0, count);
    const id = text.toLowerCase().replace(/^(pmid:|pmcid:|doi:|https?:\/\/(dx\.)?doi\.org\/)/, "");
    if (phrase.key) terms.push({text, phrase, id, groups: new Set(findGroups(text))});
  }
  return terms;
}

function formatNames(names) {
  const distinctNames = [...new Set(names)];
  return distinctNames.slice(0, MAX_NAMES).join(", ") + (distinctNames.length > MAX_NAMES ? ", …" : "");
}

// An explainer returns why a paper meets its condition, as [label, prefix, match, suffix], or null.
const buildReason = (label, names, suffix = "") => names.length ? [label, "", formatNames(names), suffix] : null;

function explainTerm(paper, term) {
  const proteins = paper.proteins.filter(([group]) => term.groups.has(group));
  if (proteins.length) {
    const names = proteins.map(protein => protein[2]);
    const written = proteins.flatMap(protein => protein.slice(3)).filter(name => !names.includes(name));
    const pairNames = getPairs(paper).filter(([a, b]) => term.groups.has(a) || term.groups.has(b)).map(pair => pair[2]);
    return buildReason("Protein", names, `${written.length ? `, written as ${formatNames(written)}` : ""}, in ${formatNames(pairNames) || "no pair"}`);
  }
  paper.searchFields ??= [...paper.fields, ...paper.proteins.flatMap(protein => protein.slice(3).map(name => ["Name", name]))]
    .map(([label, text]) => [label, text, normalizeText(text)]);
  for (const [label, text, compactText] of paper.searchFields) {
    const span = compactText.includes(term.phrase.compactKey) && findPhrase(term.phrase, text);
    if (!span) continue;
    let prefix = text.slice(0, span[0]), suffix = text.slice(span[1]);
    if (prefix.length > CONTEXT_LENGTH) prefix = prefix.slice(-CONTEXT_LENGTH).replace(/^\S* ?/, "…");
    if (suffix.length > CONTEXT_LENGTH) suffix = suffix.slice(0, CONTEXT_LENGTH).replace(/ ?\S*$/, "…");
    return [label, prefix, text.slice(...span), suffix];
  }
  return buildReason("Identifier", paper.ids.includes(term.id) ? [term.text] : []);
}

const getPairs = paper => paper.relations.filter(relation => !relation[3]);

function buildExplainers(parameters) {
  const {q = "", method, species, novelty} = Object.fromEntries(parameters);
  const pairKey = parameters.getAll("pair").toSorted().join();
  const explainPair = paper => buildReason("Pair", paper.relations
    .filter(([a, b]) => [a, b].sort().join() === pairKey)
    .map(([, , name, reason]) => reason ? `${name} (${reason})` : name));
  const explainMethod = paper => {
    const matches = paper.methods.filter(([value]) => methods.get(value)[1].includes(method));
    return buildReason("Method", matches.map(([value]) => methods.get(value)[0]), ` in ${formatNames(matches.map(match => match[1]))}`);
  };
  const explainSpecies = paper => buildReason("Proteins of this species",
    paper.proteins.filter(protein => protein[1] === Number(species)).map(protein => protein[2]));
  const explainNovelty = paper => buildReason(novelty === "any" ? "Pairs" : `Pairs that are ${novelty}`,
    getPairs(paper).filter(pair => novelty === "any" || pair[4] === novelty).map(pair => pair[2]));
  return [
    pairKey && explainPair, method && explainMethod, species && explainSpecies, novelty && explainNovelty,
    ...parseQuery(q).map(term => paper => explainTerm(paper, term)),
  ].filter(Boolean);
}

const SORT_KEYS = new Map(Object.entries({
  pairs: paper => -getPairs(paper).length,
  year: paper => -(paper.year ?? 0),
  novelty: paper => Math.min(...getPairs(paper).map(pair => ({new: 0, known: 1})[pair[4]] ?? 3), getPairs(paper).length ? 3 : 2),
}));

function createElement(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children); // a string becomes a text node
  return element;
}

function showMore() {
  for (const paper of results.slice(list.childElementCount, list.childElementCount + PAGE_SIZE)) {
    list.insertAdjacentHTML("beforeend", paper.html); // escaped by the template engine
    const card = list.lastElementChild;
    card.querySelector(".abstract")?.append(paper.fields.find(([label]) => label === "Abstract")[1]);
    card.querySelector(".reasons").append(...explainers.map(explain => explain(paper)).map(
      ([label, prefix, match, suffix]) => createElement("li", createElement("b", label), " ", prefix, createElement("mark", match), suffix)));
  }
  moreButton.hidden = list.childElementCount >= results.length;
}

function render() {
  renderedHash = location.hash;
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const field of form.elements) {
    const value = parameters.get(field.name) ?? "";
    if (field.value !== value) field.value = value;
  }
  const {from_year: fromYear, to_year: toYear, added_since: addedSince = "", order} = Object.fromEntries(parameters);
  explainers = buildExplainers(parameters);
  results = data.papers.filter(paper => paper.added >= addedSince
    && (!fromYear || paper.year >= Number(fromYear)) && (!toYear || (paper.year ?? Infinity) <= Number(toYear))
    && explainers.every(explain => explain(paper)));
  const getSortKey = SORT_KEYS.get(order);
  if (getSortKey) results.sort((first, second) => getSortKey(first) - getSortKey(second));
  const total = `${data.papers.length.toLocaleString("en")} paper${data.papers.length === 1 ? "" : "s"}`;
  document.getElementById("summary").textContent = (parameters.size ? `${results.length.toLocaleString("en")} of ${total}` : total)
    + (parameters.has("pair") ? ", with the selected pair" : "");
  list.replaceChildren();
  showMore();
  scrollTo(0, 0);
}

let lastEditedField = null;
form.addEventListener("input", event => {
  const parameters = new URLSearchParams(location.hash.slice(1));
  if (event.target.value) parameters.set(event.target.name, event.target.value);
  else parameters.delete(event.target.name);
  // Typing one value makes one history entry.
  const isContinuation = event.target === lastEditedField && event.target.matches("input");
  history[isContinuation ? "replaceState" : "pushState"](null, "", `#${parameters}`);
  lastEditedField = event.target;
  render();
});
form.addEventListener("submit", event => event.preventDefault());
list.addEventListener("click", event => {
  const link = event.target.closest("a[data-quote]");
  if (!link) return;
  event.preventDefault();
  const quote = document.getElementById(link.hash.slice(1));
  for (let details = quote; (details = details.parentElement.closest("details"));) details.open = true;
  quote.tabIndex = -1;
  quote.focus();
});
addEventListener("keydown", event => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  form.elements.q.focus();
});
addEventListener("hashchange", () => {
  lastEditedField = null;
  if (location.hash !== renderedHash) render();
});
moreButton.addEventListener("click", showMore);
new IntersectionObserver(([entry]) => entry.isIntersecting && showMore(), {rootMargin: "800px"}).observe(moreButton);
document.getElementById("filter-fields").open = matchMedia("(width >= 60rem)").matches;
render();
