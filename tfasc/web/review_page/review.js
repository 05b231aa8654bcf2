// The lists, the item that is shown, and the keys. Names from the user's files are only ever set as text.

import { Classes, DIGITS } from "./classes.js";
import { Decisions } from "./decisions.js";
import { drawEstimates } from "./estimates.js";
import { questionAbout } from "./questions.js";
import * as server from "./server.js";
import { clock, element } from "./shared/text.js";
import * as stage from "./stage.js";

const FETCHED_AHEAD = 3;
const NOTES_DELAY_MS = 400;
const TOOLS = ["add-mark", "next-mark", "remove-mark"];
const NOTHING_LISTED = {
  detection: "No detection is left to check.",
  suspect: "No label is left to check.",
  proposal: "Nothing is proposed. Start tfasc review with --unlabelled DIR to find the audio most worth labelling.",
};

const $ = (id) => document.getElementById(id);
const state = await server.get("state");
const decisions = new Decisions(state);
const itemsById = new Map(state.items.map((item) => [item.id, item]));
const lists = { detection: [], suspect: [], proposal: [], ...Object.groupBy(state.items, (item) => item.kind) };
const kinds = Object.keys(lists).filter((each) => each !== "detection" || state.has_detections || lists[each].length);
const rows = new Map();
const classes = new Classes((name) => changing(() => question.choose(name)));
const page = { state, decisions, decide, editsOf, drafts: new Map(), chosenMark: undefined, playhead: stage.playhead };
let kind;
let current;
let question; // About the current item.
let actions = {}; // By the id of their button.
let unapplied = new Set(); // The ids of decided items that the manifest leaves out.
let notes = [];
let notesTimer;

const isDecided = (item) => decisions.byItem.has(item.id);
const nameStart = (item) => item.file.lastIndexOf(state.separator) + 1;
const rangeText = (item) => (item.start || item.end !== null ? `${clock(item.start)}–${clock(item.start + item.seconds)}` : "");

function editsOf(file) {
  return decisions.history.filter(({ id, edit }) => edit && itemsById.get(id).file === file).map(({ edit }) => edit);
}

// In the order in which they were named, so that no button moves.
function namedClasses() {
  const decided = decisions.history.map(({ labels, edit }) => edit ?? labels ?? []);
  const chosen = [...decided, ...page.drafts.values()].flatMap((each) => each.added?.map(({ label }) => label) ?? each);
  return [...new Set(chosen)].filter((name) => !state.classes.includes(name));
}

// A style and some words for what became of the item.
function standing(asked) {
  if (page.drafts.has(asked.item)) return ["warning", "● changed, not saved"];
  if (!isDecided(asked.item)) return ["", ""];
  const [style, words] = asked.outcome;
  return unapplied.has(asked.item.id) ? ["warning", `not applied: ${words}`] : [style, words];
}

function drawRow(item) {
  const asked = questionAbout(item, page);
  const [style, words] = standing(asked);
  const place = element("small", "", `${item.file.slice(nameStart(item))} ${rangeText(item)}`);
  rows.get(item).replaceChildren(element("span", style, words || asked.doubt), place);
}

function savingWords() {
  if (!$("problem").hidden) return ["error", "Not saved"];
  if (decisions.isSaving) return ["aside", "Saving…"];
  if (page.drafts.size) return ["warning", `${page.drafts.size} not saved`];
  return ["aside", decisions.history.length ? "Saved" : ""];
}

function drawHeader() {
  for (const each of kinds) {
    const applied = lists[each].filter((item) => isDecided(item) && !unapplied.has(item.id));
    $(`tab-${each}`).ariaPressed = each === kind;
    $(`tab-${each}`).lastChild.textContent = `${applied.length} of ${lists[each].length}`;
  }
  [$("saving").className, $("saving").textContent] = savingWords();
}

function drawQuestion() {
  drawHeader();
  if (!current) return;
  question = questionAbout(current, page);
  for (const part of ["asking", "label", "hint"]) $(part).textContent = question[part];
  [$("outcome").className, $("outcome").textContent] = standing(question);
  if (lists[kind].every(isDecided)) $("outcome").append(" — this list is done");
  const undoing = { keys: ["U"], text: "Undo", run: decisions.history.length ? undo : undefined };
  actions = { ...question.actions, ...question.tools, undo: undoing };
  for (const id of TOOLS) $(id).hidden = !(id in actions);
  for (const [id, { keys, text, run }] of Object.entries(actions)) {
    $(id).replaceChildren(element("kbd", "", keys[0]), element("span", "", text));
    Object.assign($(id), { title: text, disabled: !run });
  }
  const named = namedClasses();
  const next = kind === "detection" ? [] : [...current.labels, ...named];
  classes.draw([...state.classes, ...named], question, next);
  stage.draw(question);
}

// Run what may change the current item's draft, and show the result.
function changing(change) {
  if (!current) return;
  const item = current;
  change();
  drawRow(item);
  drawQuestion();
}

function timelineHandlers(item) {
  const onPick = (span) => {
    stage.play(span.start, span.end);
    changing(() => (page.chosenMark = span.mark ?? page.chosenMark));
  };
  if (!item.has_marks) return { onPick };
  return {
    onPick,
    onResize: (span, start, end) => changing(() => question.resize(start, end)),
    onDraw: (lane, start, end) => changing(() => question.draw(lane, start, end)),
  };
}

function show(item) {
  rows.get(current)?.removeAttribute("aria-current");
  current = item;
  page.chosenMark = undefined;
  $("item").hidden = !item;
  $("empty").hidden = Boolean(item);
  $("empty").textContent = NOTHING_LISTED[kind];
  if (!item) {
    actions = {};
    stage.clear();
    return drawHeader();
  }
  $("name").textContent = item.file.slice(nameStart(item));
  $("folder").textContent = `in ${item.file.slice(0, nameStart(item))}`;
  $("range").textContent = rangeText(item);
  rows.get(item).ariaCurrent = true;
  rows.get(item).scrollIntoView({ block: "nearest", inline: "center" });
  const next = lists[kind].indexOf(item) + 1;
  const length = item.seconds > state.max_seconds ? `The first ${state.max_seconds} s, up` : "Up";
  stage.show(item, {
    upcoming: lists[kind].slice(next, next + FETCHED_AHEAD),
    caption: `${length} to ${+(state.high_hz / 1000).toFixed(1)} kHz. Space plays, ↑ ↓ move.`,
    handlers: timelineHandlers(item),
  });
  drawRow(item);
  drawQuestion();
}

function openList(wanted, item = lists[wanted].find((each) => !isDecided(each)) ?? lists[wanted].at(-1)) {
  if (wanted !== kind) $("list").replaceChildren(...lists[wanted].map((each) => rows.get(each)));
  kind = wanted;
  $("estimates").hidden = kind !== "detection" || !state.has_detections;
  history.replaceState(null, "", `#${kind}`);
  show(item);
}

function move(step) {
  const item = lists[kind][lists[kind].indexOf(current) + step];
  if (item) show(item);
}

function decide(choice) {
  $("problem").hidden = true;
  page.drafts.delete(current);
  decisions.decide(current, choice);
  $("item").focus({ preventScroll: true }); // Left on a button, the focus would give the next item the same answer.
  const next = lists[kind].slice(lists[kind].indexOf(current)).find((item) => !isDecided(item));
  if (next) show(next);
}

function undo() {
  const item = itemsById.get(decisions.history.at(-1).id);
  $("problem").hidden = true;
  decisions.undo(item);
  openList(item.kind, item);
}

async function drawNotes() {
  if (state.has_detections) server.get("estimates").then(drawEstimates, () => {}); // The manifest's note has the cause.
  const manifest = await server.get("manifest").catch((error) => ({ notes: [error.message], unapplied }));
  const latest = manifest.notes.filter((note) => !notes.includes(note));
  notes = [...latest, ...notes.filter((note) => manifest.notes.includes(note))];
  $("notes").replaceChildren(...notes.map((note) => element("li", "", note)));
  $("rows").textContent = "rows" in manifest ? `The manifest has ${manifest.rows.toLocaleString("en")} rows.` : "";
  const affected = [...unapplied, ...manifest.unapplied];
  unapplied = new Set(manifest.unapplied);
  for (const id of affected) drawRow(itemsById.get(id));
  drawHeader();
}

const KEYS = {
  l: () => $("typed").focus(),
  t: () => openList(kinds[(kinds.indexOf(kind) + 1) % kinds.length]),
  " ": stage.toggle,
  ...Object.fromEntries(Array.from({ length: DIGITS }, (_, index) => [index + 1, () => classes.chooseDigit(index + 1)])),
};
const MOVING_KEYS = {
  arrowdown: () => move(1),
  j: () => move(1),
  arrowup: () => move(-1),
  k: () => move(-1),
  arrowleft: () => stage.skip(-1),
  arrowright: () => stage.skip(1),
};

function actionOf(key, target) {
  if (target === $("typed")) return classes.typingKeys[key];
  if (target instanceof HTMLSelectElement && (key.startsWith("arrow") || ["enter", " "].includes(key))) return undefined;
  if (key === "enter" && target instanceof HTMLButtonElement) return () => target.click(); // It was reached by Tab.
  const action = Object.values(actions).find(({ keys }) => keys.some((each) => each.toLowerCase() === key));
  return action?.run ? () => changing(action.run) : (MOVING_KEYS[key] ?? KEYS[key]);
}

// Space only ever plays, whichever button has the focus.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = event.key.toLowerCase();
  const action = actionOf(key, event.target);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key in MOVING_KEYS) action(); // A key that is held must not decide on what was never heard.
});
document.addEventListener("keyup", (event) => event.key === " " && event.target.matches("button") && event.preventDefault());
// A click leaves the focus where it was, so that Enter keeps its meaning.
document.addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
// The second click of a double click would land on the next item.
$("item").addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), { capture: true });
window.addEventListener("beforeunload", (event) => (decisions.isSaving || page.drafts.size) && event.preventDefault());

for (const id of ["accept", "agree", "drop", "undo", ...TOOLS]) $(id).onclick = () => changing(actions[id].run);
$("copy").onclick = () => navigator.clipboard.writeText(state.command);

decisions.addEventListener("saved", ({ detail: item }) => {
  drawRow(item);
  drawHeader();
  clearTimeout(notesTimer);
  notesTimer = setTimeout(drawNotes, NOTES_DELAY_MS);
});
decisions.addEventListener("failed", ({ detail: { items, error } }) => {
  $("problem").textContent = `Not saved${items.length > 1 ? `, from here on` : ""}. ${error.message}`;
  $("problem").hidden = false;
  state.items.forEach(drawRow);
  openList(items[0].kind, items[0]);
  if (error.isOutdated) drawNotes();
});

for (const item of state.items) {
  rows.set(item, Object.assign(element("li"), { onclick: () => show(item) }));
  drawRow(item);
}
$("tab-detection").hidden = !kinds.includes("detection");
for (const each of kinds) $(`tab-${each}`).onclick = () => openList(each);
document.title = `${state.run} · tfasc review`;
$("run").textContent = state.run;
$("command").textContent = state.command;
openList(kinds.find((each) => location.hash === `#${each}`) ?? (state.has_detections ? "detection" : "suspect"));
drawNotes();
