import { listen } from "./microphone.js";
import { clearResult, loadAudio, part, showNoTimeline, showSpans, showSummary } from "./result.js";
import { clock } from "./shared/text.js";
import { inSeconds, ofFile, ofPresent, ofRecording, ofSilentServer } from "./summaries.js";

const OVERDUE_SECONDS = 5; // That the answers may trail the microphone, beyond one segment.
const METADATA_SECONDS = 15;

let turn = 0; // Each file and each recording takes the next. An answer to an earlier one is dropped.
let stopListening = null;

function showError(message) {
  part("error").textContent = message;
  part("error").hidden = false;
}

async function ask(route, body) {
  const options = body ? { method: "POST", body } : { signal: AbortSignal.timeout(1000 * METADATA_SECONDS) };
  const response = await fetch(route, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  const content = await response.json();
  if (!response.ok) throw new Error(content.error);
  return { content, headers: response.headers };
}

// It is asked anew each time, as the server may have taken up another model.
async function describeModel() {
  const model = (await ask("metadata")).content;
  const segment = inSeconds(model.segment_seconds);
  document.title = part("name").textContent = model.name;
  part("facts").textContent = `${model.classes.length} classes, in segments of ${segment}. Version ${model.version}.`;
  part("classes").textContent = model.classes.join(", ");
  return model;
}

function showListening(stop) {
  stopListening = stop;
  part("listen").textContent = stop ? "Stop" : "Use the microphone";
  part("listen").classList.toggle("listening", Boolean(stop));
}

function begin(status) {
  stopListening?.();
  clearResult();
  part("status").textContent = status;
  part("error").hidden = true;
  const own = ++turn;
  return () => own === turn;
}

// A classifier of isolated clips answers a file, but refuses its timeline.
async function timelineOf(file) {
  try {
    const { content, headers } = await ask("timeline", file);
    return { spans: content.timeline, seconds: Number(headers.get("X-Audio-Seconds")) };
  } catch (error) {
    return { spans: [], refusal: error.message };
  }
}

async function classify(file, isFolder) {
  const isLatest = begin(`Classifying ${file.name}…`);
  try {
    if (isFolder) throw new Error("This is a folder. Drop one of its files, or give the folder to tfasc predict.");
    if (!file.size) throw new Error("This file is empty.");
    const model = await describeModel();
    const { max_bytes: maxBytes } = model.limits;
    if (file.size > maxBytes) throw new Error(`It is over this server's limit of ${maxBytes / 1e6} MB.`);
    const answer = (await ask("predict", file)).content;
    const { spans, seconds, refusal } = await timelineOf(file);
    const isPlayable = isLatest() && (await loadAudio(file));
    if (!isLatest()) return;
    part("status").textContent = refusal ? file.name : `${file.name}, ${clock(seconds)}`;
    showSummary(ofFile(answer, spans, seconds, model));
    if (refusal) showNoTimeline(refusal);
    else showSpans(spans, 0, seconds, model, isPlayable);
  } catch (error) {
    if (!isLatest()) return;
    part("status").textContent = file.name;
    showError(error.message);
  }
}

function listenTo(model, isLatest) {
  let recent = null; // The server's last message.
  let seconds = 0;

  function showPresent() {
    const answeredSeconds = recent?.end ?? 0;
    if (seconds - answeredSeconds > model.segment_seconds + OVERDUE_SECONDS) showSummary(ofSilentServer(answeredSeconds));
    else if (recent) showSummary(ofPresent(recent, model));
  }

  return listen({
    onSeconds(heard) {
      if (!isLatest()) return;
      seconds = heard;
      const isEarly = seconds < model.segment_seconds;
      const wait = isEarly ? ` The first answer comes at ${clock(model.segment_seconds)}, or when you stop.` : "";
      part("status").textContent = `Listening: ${clock(seconds)}.${wait}`;
      showPresent();
    },
    onTimeline(message) {
      if (!isLatest()) return;
      recent = message;
      showPresent();
      showSpans(recent.timeline.toReversed(), recent.start, recent.end, model);
    },
    onError: (message) => isLatest() && showError(message),
    onEnd() {
      if (!isLatest()) return;
      showListening(null);
      part("status").textContent = `The microphone, ${clock(seconds)}`;
      if (recent) showSummary(ofRecording(recent, model));
    },
  });
}

async function record() {
  const isLatest = begin("Waiting for the microphone…");
  try {
    const stop = await listenTo(await describeModel(), isLatest);
    if (!isLatest()) return stop();
    showListening(() => {
      showListening(null);
      part("status").textContent = "Waiting for the last answers…";
      stop();
    });
  } catch (error) {
    if (!isLatest()) return;
    part("status").textContent = "";
    showError(error.message);
  }
}

function classifyFirst(files, isFolder = false) {
  if (files.length) classify(files[0], isFolder);
  if (files.length > 1 && !isFolder) showError(`Only the first of the ${files.length} files is classified. Drop one at a time.`);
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
  const first = [...event.dataTransfer.items].find((item) => item.kind === "file");
  classifyFirst(event.dataTransfer.files, first?.webkitGetAsEntry()?.isDirectory);
};
describeModel().catch((error) => showError(error.message));
