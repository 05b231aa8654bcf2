// The lists, the item that is shown, and the keys. Names from the user's files are only ever set as text.

import { Decisions } from "./decisions.js";
import * as player from "./player.js";
import * as server from "./server.js";

const KINDS = ["suspect", "proposal"];
const DIGITS = 9;
const MATCHES = 6;
const FETCHED_AHEAD = 3;
const NOTES_DELAY_MS = 400;
const NOTHING_LISTED = {
  suspect: "No label is left to check.",
  proposal: "Nothing is proposed. Start tfasc review with --unlabelled DIR to find the audio most worth labelling.",
};

const $ = (id) => document.getElementById(id);
const state = await server.get("state");
const decisions = new Decisions(state.history);
const itemsById = new Map(state.items.map((item) => [item.id, item]));
const lists = Object.fromEntries(KINDS.map((each) => [each, state.items.filter((item) => item.kind === each)]));
const rows = new Map();
let kind;
let current;
let draft = []; // What Enter would save.
let choices = []; // The classes that the digits stand for.
let matches = [];
let highlighted = 0;
let notesTimer;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function button(onClick, isPressed, ...children) {
  const made = element("button", ...children);
  made.type = "button";
  made.setAttribute("aria-pressed", isPressed);
  made.addEventListener("click", onClick);
  return made;
}

const isDecided = (item) => decisions.labelsById.has(item.id);
const joined = (labels) => labels.join(" + ") || "no class";
const same = (some, others) => some.length === others.length && some.every((name) => others.includes(name));
const plain = (name) => name.normalize("NFC").toLowerCase().trim().split(/\s+/).join(" ");
const nameStart = (item) => item.file.lastIndexOf(state.separator) + 1;

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const rest = String((tenths % 600) / 10).replace(/^\d(?!\d)/, "0$&");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

function rangeText(item) {
  return item.start || item.end !== null ? `${clock(item.start)}–${clock(item.start + item.seconds)}` : "";
}

// A style and some words for what was decided.
function outcome(item) {
  const labels = decisions.labelsById.get(item.id);
  if (labels === undefined) return ["", ""];
  if (labels === null) return ["dropped", item.kind === "proposal" ? "✕ passed over" : "✕ dropped"];
  if (item.kind === "proposal") return ["accepted", `✓ added as ${joined(labels)}`];
  if (same(labels, item.labels)) return ["accepted", `✓ ${joined(labels)}`];
  return ["changed", `${joined(item.labels)} → ${joined(labels)}`];
}

function question(item) {
  if (item.kind === "proposal") return item.known ? `${joined(item.predicted)}?` : "unknown sound";
  return same(item.labels, item.predicted) ? joined(item.labels) : `${joined(item.labels)}, or ${joined(item.predicted)}?`;
}

function namedClasses() {
  const named = decisions.history.flatMap(({ labels }) => labels ?? []);
  return [...new Set(named)].filter((name) => !state.classes.includes(name)).sort();
}

function drawRow(item) {
  const [style, words] = outcome(item);
  const summary = element("span", words || question(item));
  summary.className = style;
  rows.get(item).replaceChildren(summary, element("small", `${item.file.slice(nameStart(item))} ${rangeText(item)}`));
}

function drawHeader() {
  for (const each of KINDS) {
    $(`tab-${each}`).setAttribute("aria-pressed", each === kind);
    $(`tab-${each}`).lastChild.textContent = `${lists[each].filter(isDecided).length} of ${lists[each].length}`;
  }
  $("saving").textContent = decisions.isSaving ? "Saving…" : decisions.history.length ? "Saved" : "";
  $("undo").disabled = !decisions.history.length;
}

function drawChoices() {
  const probabilities = new Map(current.opinion);
  choices = [...new Set([...probabilities.keys(), ...current.labels, ...draft, ...namedClasses()])];
  const buttons = choices.map((name, index) => {
    const share = probabilities.has(name) ? `${Math.round(100 * probabilities.get(name))}%` : "";
    const key = index < DIGITS ? element("kbd", index + 1) : "";
    const made = button(() => choose(name), draft.includes(name), key, element("span", name), element("small", share));
    made.style.setProperty("--share", share);
    return made;
  });
  $("choices").replaceChildren(...buttons);
}

function drawVerdict() {
  const isProposal = current.kind === "proposal";
  const hears = current.known ? "The model hears" : "Unlike the training audio. The nearest class is";
  $("label-heading").textContent = isProposal ? hears : "Labelled";
  $("label").textContent = joined(isProposal ? current.predicted : current.labels);
  [$("outcome").className, $("outcome").textContent] = outcome(current);
  const verb = isProposal ? "Add as" : same(draft, current.labels) ? "Keep as" : "Relabel as";
  $("accept").lastChild.textContent = `${verb} ${joined(draft)}`;
  $("agree").lastChild.textContent = `As the model says: ${joined(current.predicted)}`;
  $("agree").hidden = same(draft, current.predicted);
  $("drop").lastChild.textContent = isProposal ? "Pass over" : state.events ? "No such event" : "Drop from the corpus";
  const opinion = isProposal ? "The model's opinion" : "The opinion of a model that never heard it";
  $("opinion-heading").textContent = state.several ? `${opinion}. A digit adds or removes a class.` : opinion;
  drawChoices();
}

function show(item) {
  rows.get(current)?.removeAttribute("aria-current");
  current = item;
  $("item").hidden = !item;
  $("empty").hidden = Boolean(item);
  $("empty").textContent = NOTHING_LISTED[kind];
  drawHeader();
  if (!item) return player.clear();

  draft = decisions.labelsById.get(item.id) ?? (item.kind === "proposal" ? item.predicted : item.labels);
  $("name").textContent = item.file.slice(nameStart(item));
  $("folder").textContent = item.file.slice(0, nameStart(item));
  $("range").textContent = rangeText(item);
  drawVerdict();
  rows.get(item).setAttribute("aria-current", "true");
  rows.get(item).scrollIntoView({ block: "nearest" });
  const next = lists[kind].indexOf(item) + 1;
  const length = item.seconds > state.max_seconds ? `The first ${state.max_seconds} s` : `${+item.seconds.toFixed(1)} s`;
  player.show(item, lists[kind].slice(next, next + FETCHED_AHEAD), `${length}, up to ${+(state.high_hz / 1000).toFixed(1)} kHz`);
}

function openList(wanted, item = lists[wanted].find((each) => !isDecided(each)) ?? lists[wanted].at(-1)) {
  if (wanted !== kind) $("list").replaceChildren(...lists[wanted].map((each) => rows.get(each)));
  kind = wanted;
  history.replaceState(null, "", `#${kind}`);
  show(item);
}

function move(step) {
  const item = lists[kind][lists[kind].indexOf(current) + step];
  if (item) show(item);
}

function decide(labels) {
  if (!current) return;
  $("problem").hidden = true;
  decisions.decide(current, labels);
  drawRow(current);
  const later = lists[kind].slice(lists[kind].indexOf(current));
  const next = later.find((item) => !isDecided(item));
  if (next) return show(next);
  draft = labels ?? draft;
  drawHeader();
  drawVerdict();
  $("outcome").append(" — the last of this list");
}

function choose(name) {
  if (!current || name === undefined) return;
  if (!state.several) return decide([name]);
  draft = draft.includes(name) ? draft.filter((each) => each !== name) : [...draft, name];
  drawVerdict();
}

function undo() {
  const item = itemsById.get(decisions.history.at(-1)?.id);
  if (!item) return;
  decisions.undo(item);
  drawRow(item);
  openList(item.kind, item);
}

// The classes that fit what is typed, and last the text itself as a new class.
function drawMatches() {
  const typed = plain($("typed").value);
  const classes = [...state.classes, ...namedClasses()];
  const order = (name) => (plain(name) === typed ? -1 : plain(name).indexOf(typed));
  const fitting = classes.filter((name) => plain(name).includes(typed)).sort((one, other) => order(one) - order(other));
  matches = document.activeElement === $("typed") ? fitting.slice(0, MATCHES) : [];
  if (typed && !classes.some((name) => plain(name) === typed)) matches.push($("typed").value.trim());
  highlighted = Math.max(Math.min(highlighted, matches.length - 1), 0);
  const buttons = matches.map((name, index) =>
    button(() => takeTyped(name), index === highlighted, classes.includes(name) ? name : `New class: ${name}`),
  );
  $("matches").replaceChildren(...buttons);
  buttons[highlighted]?.scrollIntoView({ block: "nearest" });
}

function takeTyped(name) {
  $("typed").blur();
  choose(name);
}

function highlight(step) {
  highlighted += step;
  drawMatches();
}

async function drawNotes() {
  const manifest = await server.get("manifest").catch((error) => ({ notes: [error.message] }));
  $("notes").replaceChildren(...manifest.notes.map((note) => element("li", note)));
  $("rows").textContent = "rows" in manifest ? `The manifest has ${manifest.rows.toLocaleString("en")} rows.` : "";
}

const KEYS = {
  enter: () => decide(draft),
  m: () => current && decide(current.predicted),
  d: () => decide(null),
  u: undo,
  l: () => $("typed").focus(),
  t: () => openList(KINDS.find((each) => each !== kind)),
  " ": player.toggle,
  ...Object.fromEntries(Array.from({ length: DIGITS }, (_, index) => [index + 1, () => choose(choices[index])])),
};
const MOVING_KEYS = { arrowdown: () => move(1), j: () => move(1), arrowup: () => move(-1), k: () => move(-1) };
const TYPING_KEYS = {
  enter: () => takeTyped(matches[highlighted]),
  escape: () => $("typed").blur(),
  arrowdown: () => highlight(1),
  arrowup: () => highlight(-1),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = event.key.toLowerCase();
  if (event.target instanceof HTMLButtonElement && ["enter", " "].includes(key)) return; // Reached by Tab.
  const action = event.target === $("typed") ? TYPING_KEYS[key] : (MOVING_KEYS[key] ?? KEYS[key]);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key in MOVING_KEYS) action(); // A key that is held must not decide on what was never heard.
});
// A click leaves the focus where it was, so that Enter and Space keep their meaning.
document.addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
window.addEventListener("beforeunload", (event) => decisions.isSaving && event.preventDefault());

$("accept").addEventListener("click", KEYS.enter);
$("agree").addEventListener("click", KEYS.m);
$("drop").addEventListener("click", KEYS.d);
$("undo").addEventListener("click", undo);
$("typed").addEventListener("focus", drawMatches);
$("typed").addEventListener("input", () => highlight(-highlighted));
$("typed").addEventListener("blur", () => {
  $("typed").value = "";
  highlight(-highlighted);
});

decisions.addEventListener("saved", ({ detail: item }) => {
  drawRow(item);
  drawHeader();
  clearTimeout(notesTimer);
  notesTimer = setTimeout(drawNotes, NOTES_DELAY_MS);
});
decisions.addEventListener("failed", ({ detail: { items, error } }) => {
  items.forEach(drawRow);
  openList(items[0].kind, items[0]);
  $("problem").textContent = `Not saved${items.length > 1 ? `, from here on` : ""}. ${error.message}`;
  $("problem").hidden = false;
});

for (const item of state.items) {
  rows.set(item, element("li"));
  rows.get(item).addEventListener("click", () => show(item));
  drawRow(item);
}
for (const each of KINDS) $(`tab-${each}`).addEventListener("click", () => openList(each));
document.title = `${state.run} · tfasc review`;
$("run").textContent = state.run;
$("command").textContent = state.command;
openList(KINDS.find((each) => location.hash === `#${each}`) ?? "suspect");
drawNotes();
