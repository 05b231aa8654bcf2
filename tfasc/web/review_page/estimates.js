// For each class, what the answers say of all its detections, and the threshold for a wanted precision.

import { element } from "./shared/text.js";

const $ = (id) => document.getElementById(id);
const interval = ({ low, high }) => (low === high ? "" : ` (${low}–${high})`);
const realOf = ({ real, detections }) => `${real.likeliest}${interval(real)} of ${detections}`;
let latest;

function row({ label, answers, missing_answers, estimate }) {
  const made = element("tr");
  made.append(element("td", "", label), element("td", "", answers));
  if (!estimate) {
    const words = missing_answers ? `Answer ${missing_answers} more for an estimate` : "Nothing was detected";
    made.append(Object.assign(element("td", "aside", words), { colSpan: 3 }));
    return made;
  }
  const { at_own, events, for_wanted } = estimate;
  const offered = for_wanted[$("wanted").value];
  const cells = [
    `${realOf(at_own)} at ${at_own.threshold}`,
    `${events.likeliest}${interval(events)}`,
    offered ? `${offered.threshold}, with ${realOf(offered)}` : "none reaches it",
  ];
  made.append(...cells.map((text) => element("td", "", text)));
  return made;
}

export function drawEstimates(estimates = latest) {
  latest = estimates;
  if (!$("wanted").length) {
    const options = Object.keys(estimates.options).map((wanted) => new Option(`${wanted}%`, wanted));
    $("wanted").append(...options);
    $("wanted").value = estimates.usual;
  }
  $("by-class").replaceChildren(...estimates.classes.map(row));
  $("thresholds").textContent = estimates.options[$("wanted").value];
  $("offer").hidden = !$("thresholds").textContent;
}

$("wanted").addEventListener("change", () => drawEstimates());
