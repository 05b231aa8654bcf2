import { clock, drawProbabilities, drawTimeline, percent } from "./drawing.js";
import { listen } from "./microphone.js";

const LIVE_STEPS = 60; // How many the microphone's timeline shows.
const NO_CLASS = "no class is heard";
const UNKNOWN_NOTE = "This is unlike the audio that the model was trained on.";

const part = (id) => document.getElementById(id);
let turn = 0; // Each file and each recording takes the next. An answer to an earlier one is dropped.
let stopListening = null;
let fileSeconds = 0;

function showError(message) {
  part("error").textContent = message;
  part("error").hidden = false;
}

async function ask(route, body) {
  const response = await fetch(route, body && { method: "POST", body }).catch(() => {
    throw new Error("The server does not answer.");
  });
  const content = await response.json();
  if (!response.ok) throw new Error(content.error);
  return { content, headers: response.headers };
}

// It is asked anew each time, as the server may have taken up another model.
async function describeModel() {
  const model = (await ask("metadata")).content;
  const seconds = Number(model.segment_seconds.toFixed(2));
  document.title = part("name").textContent = model.name;
  part("facts").textContent = `${model.classes.length} classes, in segments of ${seconds} s. Version ${model.version}.`;
  part("classes").textContent = model.classes.join(", ");
  return model;
}

function begin(status) {
  stopListening?.();
  part("status").textContent = status;
  part("error").hidden = part("result").hidden = part("player").hidden = true;
  part("player").pause();
  part("timeline").style.removeProperty("--played");
  const own = ++turn;
  return () => own === turn;
}

function showAnswer(labels, note, probabilities, warnings = {}) {
  const label = labels.join(", ") || NO_CLASS;
  if (part("label").textContent !== label) part("label").textContent = label; // Or a screen reader would repeat it.
  part("note").textContent = note;
  part("warnings").textContent = Object.values(warnings).join(" ");
  drawProbabilities(part("probabilities"), probabilities);
  part("result").hidden = false;
}

async function classify(file) {
  const isLatest = begin(`Classifying ${file.name}…`);
  try {
    const { limits } = await describeModel();
    if (file.size > limits.max_bytes) throw new Error(`It is over this server's limit of ${limits.max_bytes / 1e6} MB.`);
    const answer = (await ask("predict", file)).content;
    const { content, headers } = await ask("timeline", file);
    if (!isLatest()) return;
    fileSeconds = Number(headers.get("X-Audio-Seconds"));
    part("status").textContent = `${file.name}, ${clock(fileSeconds)}`;
    const note = answer.known ? "" : UNKNOWN_NOTE;
    showAnswer(answer.labels ?? [answer.label], note, Object.entries(answer.probabilities), answer.warnings);
    drawTimeline(part("timeline"), content.timeline, 0, fileSeconds);
    URL.revokeObjectURL(part("player").src);
    part("player").src = URL.createObjectURL(file);
  } catch (error) {
    if (!isLatest()) return;
    part("status").textContent = file.name;
    showError(error.message);
  }
}

function showLive(spans, seconds, model) {
  const shownSeconds = LIVE_STEPS * model.hop_seconds;
  const from = Math.max(seconds - shownSeconds, 0);
  while (spans.length && spans[0].end < from) spans.shift();
  // With several labels, a quiet step sends nothing. So an answer lasts only until the next one is overdue.
  const newest = spans.at(-1);
  const isOverdue = model.thresholds && performance.now() - newest?.came > 2000 * model.hop_seconds;
  const middle = (newest?.start + newest?.end) / 2;
  const heard = isOverdue ? [] : spans.filter((span) => span.start <= middle && middle < span.end);
  const isUnknown = heard.some((span) => !span.known);
  const note = isUnknown ? UNKNOWN_NOTE : heard.map((span) => percent(span.confidence)).join(", ");
  showAnswer(heard.map((span) => span.label), note, [], newest?.warnings);
  drawTimeline(part("timeline"), spans, from, seconds);
}

function showListening(stop) {
  stopListening = stop;
  part("listen").textContent = stop ? "Stop" : "Use the microphone";
  part("listen").classList.toggle("listening", Boolean(stop));
}

async function record() {
  const isLatest = begin("Waiting for the microphone…");
  const spans = [];
  let seconds = 0;
  try {
    const model = await describeModel();
    const stop = await listen({
      onSeconds(sent) {
        seconds = sent;
        const isEarly = seconds < model.segment_seconds;
        const wait = isEarly ? ` The first answer comes at ${clock(model.segment_seconds)}, or when you stop.` : "";
        part("status").textContent = `Listening: ${clock(seconds)}.${wait}`;
        if (spans.length || (model.thresholds && !isEarly)) showLive(spans, seconds, model);
      },
      onSpan(span) {
        spans.push({ ...span, came: performance.now() });
        if (isLatest()) showLive(spans, seconds, model);
      },
      onError: (message) => isLatest() && showError(message),
      onEnd() {
        if (!isLatest()) return;
        showListening(null);
        part("status").textContent = `The microphone, ${clock(seconds)}`;
        if (spans.length || (model.thresholds && seconds)) showLive(spans, seconds, model);
      },
    });
    if (!isLatest()) return stop();
    showListening(() => {
      showListening(null);
      stop();
    });
  } catch (error) {
    if (!isLatest()) return;
    part("status").textContent = "";
    showError(error.message);
  }
}

function classifyFirst(files) {
  if (files.length) classify(files[0]);
  if (files.length > 1) showError(`Only the first of the ${files.length} files is classified. Drop one at a time.`);
}

part("listen").onclick = () => (stopListening ? stopListening() : record());
part("choose").onclick = () => part("file").click();
part("file").onchange = ({ target }) => {
  classifyFirst(target.files);
  target.value = "";
};
document.ondragover = (event) => {
  event.preventDefault();
  part("drop").classList.add("over");
};
document.ondragleave = () => part("drop").classList.remove("over");
document.ondrop = (event) => {
  event.preventDefault();
  part("drop").classList.remove("over");
  classifyFirst(event.dataTransfer.files);
};
// The server reads formats that a browser cannot play.
part("player").onloadedmetadata = ({ target }) => (target.hidden = false);
part("player").ontimeupdate = ({ target }) => {
  if (!target.hidden) part("timeline").style.setProperty("--played", `${(100 * target.currentTime) / fileSeconds}%`);
};
describeModel().catch((error) => showError(error.message));
