// What the page says of a file or of the microphone. A summary has a `headline`, and may have a `note`, `warnings`,
// and `bars` under their `heading`. A bar has a `name` and a `share`, and may have a `threshold` and be `faint`.

import { clock } from "./shared/text.js";

const LIKELIEST = 5;
const MOST_NAMED = 8;
const MOSTLY = 2 / 3; // Of a file's time. With less, no one class speaks for the file.
const NO_CLASS = "no class is heard";
const UNLIKE = "This is unlike the audio that the model was trained on.";

export const inSeconds = (seconds) => `${Number(seconds.toFixed(2))} s`;

function listed(names) {
  const others = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(", ") + (others > 0 ? ` and ${others} more` : "");
}

// A class may itself be called "unknown".
export const laneOf = (span, model) => (span.known || !model.classes.includes(span.label) ? span.label : "(unknown)");

const largestFirst = (bars) => bars.toSorted((a, b) => b.share - a.share);

function byProbability(answer) {
  return largestFirst(Object.entries(answer.probabilities).map(([name, share]) => ({ name, share })));
}

function byTime(spans, seconds, model) {
  const lanes = Map.groupBy(spans, (span) => laneOf(span, model));
  return largestFirst(
    [...lanes].map(([name, lane]) => {
      const heardSeconds = lane.reduce((sum, span) => sum + span.end - span.start, 0);
      return { name, share: heardSeconds / seconds, faint: !lane[0].known };
    }),
  );
}

// Every class that is heard has a bar, and the likeliest of the others fill up.
function ofSeveralLabels(answer, spans, model) {
  const heard = new Set([...answer.labels, ...spans.map((span) => span.label)]);
  const bars = byProbability(answer)
    .map((bar) => ({ ...bar, threshold: model.thresholds[bar.name], faint: !heard.has(bar.name) }))
    .sort((a, b) => a.faint - b.faint);
  const figure = model.task === "events" ? "Highest probability" : "Mean probability";
  return {
    headline: listed(bars.slice(0, heard.size).map((bar) => bar.name)) || NO_CLASS,
    heading: `${figure} in the file. Lines mark the thresholds.`,
    bars: bars.slice(0, Math.max(heard.size, LIKELIEST)),
  };
}

function ofChangingSound(answer, bars) {
  const [longest] = bars;
  const isMostlyOne = longest.share >= MOSTLY && longest.name === answer.label;
  return {
    headline: isMostlyOne ? `mostly ${longest.name}` : listed(bars.map((bar) => bar.name)),
    note: "The answer changes in the course of the file.",
    heading: "Share of the time",
    bars,
  };
}

// The probabilities only share the sound out among the classes, so they say nothing of one that belongs to none.
function ofUnknown(warnings = {}, seconds, model) {
  const { too_short: isTooShort, ...others } = warnings;
  if (!isTooShort) return { headline: "unknown", note: UNLIKE, warnings };
  const length = seconds ? `only ${inSeconds(seconds)} long` : "too short";
  const lengths = `It is ${length}, and the model hears ${inSeconds(model.segment_seconds)} at a time`;
  return { headline: "unknown", note: `${lengths}. Try a longer recording.`, warnings: others };
}

export function ofFile(answer, spans, seconds, model) {
  const { warnings } = answer;
  if (model.thresholds) return { ...ofSeveralLabels(answer, spans, model), warnings };
  const shares = byTime(spans, seconds, model);
  if (shares.length > 1) return { ...ofChangingSound(answer, shares), warnings };
  if (!answer.known) return ofUnknown(warnings, seconds, model);
  return { headline: answer.label, heading: "Probability", bars: byProbability(answer).slice(0, LIKELIEST), warnings };
}

// `recent` is the stream's last message. A detector answers a whole hop at once, so all of that hop is the present.
export function ofPresent(recent, model) {
  const { timeline, end, warnings } = recent;
  const heard = model.thresholds ? timeline.filter((span) => span.end > end - 0.99 * model.hop_seconds) : timeline.slice(-1);
  if (heard.some((span) => !span.known)) return ofUnknown(warnings, end, model);
  return { headline: listed([...new Set(heard.map((span) => span.label))]) || NO_CLASS, warnings };
}

export function ofRecording(recent, model) {
  const { timeline, start, end, warnings } = recent;
  if (timeline.length === 1 && !timeline[0].known) return ofUnknown(warnings, end, model);
  const names = new Set(timeline.map((span) => laneOf(span, model)));
  const note = start ? `This is from ${clock(start)} on.` : "";
  return { headline: listed([...names]) || NO_CLASS, note, warnings };
}

export function ofSilentServer(answeredSeconds) {
  const note = `The server has stopped or cannot keep up. Nothing after ${clock(answeredSeconds)} has been answered.`;
  return { headline: "no answer", note };
}
