// Bars and lanes. A class's name is only ever set as text.

const LIKELIEST = 5;

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

function bar(from, to) {
  const shape = element("i");
  shape.style.left = `${100 * from}%`;
  shape.style.width = `${100 * (to - from)}%`;
  return shape;
}

function row(name, bars, figure, isKnown = true) {
  const track = element("div", isKnown ? "track" : "track unknown");
  track.append(...bars);
  return [element("span", "name", name), track, element("span", "figure aside", figure)];
}

// `probabilities` is a list of [name, probability].
export function drawProbabilities(parent, probabilities) {
  const likeliest = probabilities.toSorted((a, b) => b[1] - a[1]).slice(0, LIKELIEST);
  parent.replaceChildren(...likeliest.flatMap(([name, share]) => row(name, [bar(0, share)], percent(share))));
}

// A lane for each label that is heard between `from` and `to`, with how long it is heard.
export function drawTimeline(parent, spans, from, to) {
  const place = (seconds) => Math.max(seconds - from, 0) / (to - from);
  const lanes = Map.groupBy(spans, (span) => `${!span.known} ${span.label}`);
  parent.replaceChildren();
  for (const key of [...lanes.keys()].sort()) {
    const lane = lanes.get(key);
    const bars = lane.map((span) => {
      const shape = bar(place(span.start), place(span.end));
      shape.style.opacity = span.known ? 0.35 + 0.65 * span.confidence : 1;
      shape.title = `${clock(span.start)} to ${clock(span.end)}${span.known ? `: ${percent(span.confidence)}` : ""}`;
      return shape;
    });
    const share = lane.reduce((sum, span) => sum + place(span.end) - place(span.start), 0);
    parent.append(...row(lane[0].label, bars, clock(share * (to - from)), lane[0].known));
  }
  if (!spans.length) parent.append(...row("no class", [], ""));
  const axis = element("div", "axis aside");
  axis.append(...[from, (from + to) / 2, to].map((seconds) => element("span", "", clock(seconds))));
  parent.append(axis);
}
