// The answer as the page shows it: a summary, and the spans as a timeline and as a list.

import { Player } from "./shared/player.js";
import { clock, element, percent } from "./shared/text.js";
import { Timeline } from "./shared/timeline.js";
import { laneOf } from "./summaries.js";

const UNPLAYABLE = "This browser cannot play the file's format, though the server reads it. To listen, save it as WAV or FLAC.";

export const part = (id) => document.getElementById(id);

const player = new Player(part("player"), { onTime: (seconds) => timeline.showTime(seconds) });
const timeline = new Timeline(part("timeline"), { onPick: playSpan, onSeek: (seconds) => player.play(seconds) });
let address = null;

function playSpan(span) {
  player.play(span.start, span.end);
}

function barCells({ name, share, threshold, faint }) {
  const bar = element("div", faint ? "bar faint" : "bar");
  bar.appendChild(element("i")).style.width = `${100 * share}%`;
  if (threshold !== undefined) {
    bar.appendChild(element("b")).style.left = `${100 * threshold}%`;
    bar.title = `The threshold is ${percent(threshold)}.`;
  }
  return [element("span", "name", name), bar, element("span", "figure", percent(share))];
}

function spanRow(span, isPlayable) {
  const name = element(isPlayable ? "button" : "span", "", span.lane);
  if (isPlayable) name.onclick = () => playSpan(span);
  const row = element("tr");
  row.appendChild(element("td")).append(name);
  const figures = [clock(span.start), clock(span.end), span.known ? percent(span.confidence) : ""];
  row.append(...figures.map((figure) => element("td", "", figure)));
  return row;
}

export function showSummary({ headline, note = "", warnings = {}, heading = "", bars = [] }) {
  if (part("label").textContent !== headline) part("label").textContent = headline; // Or a screen reader would repeat it.
  part("note").textContent = note;
  part("warnings").textContent = Object.values(warnings).join(" ");
  part("bars-heading").textContent = heading;
  part("bars").replaceChildren(...bars.flatMap(barCells));
  part("result").hidden = false;
}

export function showSpans(spans, from, to, model, isPlayable = false) {
  const shown = spans.map((span) => ({
    ...span,
    lane: laneOf(span, model),
    className: span.known ? "" : "unknown",
    confidence: span.known ? span.confidence : undefined,
  }));
  timeline.draw({ spans: shown, from, to, lanes: spans.length ? [] : ["no class"] });
  part("spans").tBodies[0].replaceChildren(...shown.map((span) => spanRow(span, isPlayable)));
  part("listed").hidden = !spans.length;
}

export function showNoTimeline(reason) {
  part("no-timeline").textContent = reason;
}

// Resolves to whether the browser can play the file.
export function loadAudio(file) {
  address = URL.createObjectURL(file);
  part("player").hidden = false;
  return player.load(address, { failure: UNPLAYABLE });
}

export function clearResult() {
  part("result").hidden = part("player").hidden = part("listed").hidden = true;
  part("timeline").replaceChildren();
  showNoTimeline("");
  timeline.showTime();
  player.clear();
  URL.revokeObjectURL(address);
}
