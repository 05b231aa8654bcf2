// The timeline of every page: spans in lanes, on an axis of seconds.
//
//   import { Timeline } from "./shared/timeline.js";
//   const timeline = new Timeline(emptyDiv, { onPick: (span) => player.play(span.start, span.end) });
//   timeline.draw({ spans, from: 0, to: 60 });
//   timeline.showTime(12.5); // The playhead. With no time, there is none.
//
// A span has `label`, `start` and `end`. It may have `confidence` (darker is surer), `lane` (by default its label),
// `text` (written in it), `className` (style.css has "unknown", "marked" and "chosen") and `isEditable`.
// `draw` also takes `lanes`, the names that come first and are shown even if empty, and `picture`, the address of a
// spectrogram from `from` to `to`. Each handler is optional. The timeline changes no span: the page does, and draws again.
//
//   onPick(span)                  a click on a span, or Enter. Tab reaches each lane, and Left and Right its spans.
//   onSeek(seconds)               a click anywhere else
//   onResize(span, start, end)    an editable span's edge was dragged, or moved by Left or Right (with Shift, further)
//   onDraw(lane, start, end)      a drag over a lane or the picture (whose lane is null), or the lane's button "+"
//
// Keys that the timeline uses do not reach the page's own handlers.

import { clock, element, percent } from "./text.js";

const DRAG_PIXELS = 4; // A shorter drag is a click.
const SHORTEST_SECONDS = 0.05;
const ADDED_SECONDS = 1;
const ARROWS = { ArrowLeft: -1, ArrowRight: 1 };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const toHundredths = (seconds) => Math.round(100 * seconds) / 100;

function describe(span) {
  const sureness = span.confidence === undefined ? "" : `, ${percent(span.confidence)}`;
  return `${span.label}, ${clock(span.start)} to ${clock(span.end)}${sureness}`;
}

// The range of `span`, with one edge as near to `seconds` as leaves it a length.
function withEdge({ start, end }, edge, seconds) {
  if (edge === "start") return { start: toHundredths(Math.min(seconds, end - SHORTEST_SECONDS)), end };
  return { start, end: toHundredths(Math.max(seconds, start + SHORTEST_SECONDS)) };
}

export class Timeline {
  #root;
  #handlers;
  #from = 0;
  #to = 1;
  #time;

  constructor(parent, handlers = {}) {
    this.#root = parent;
    this.#handlers = handlers;
    parent.classList.add("timeline");
    parent.classList.toggle("drawable", Boolean(handlers.onDraw));
  }

  draw({ spans, from, to, lanes = [], picture }) {
    const controls = () => [...this.#root.querySelectorAll("button, .edge")];
    const focused = controls().indexOf(document.activeElement);
    this.#from = from;
    this.#to = to;
    const inOrder = spans.filter((span) => span.end > from && span.start < to).sort((a, b) => a.start - b.start);
    const byLane = Map.groupBy(inOrder, (span) => span.lane ?? span.label);
    const names = new Set([...lanes, ...[...byLane.keys()].sort()]);
    const rows = [...names].flatMap((name) => this.#lane(name, byLane.get(name) ?? []));
    const axis = element("div", "axis aside");
    axis.append(...[from, (from + to) / 2, to].map((seconds) => element("span", "", clock(seconds))));
    this.#root.replaceChildren(...(picture ? [this.#picture(picture)] : []), ...rows, axis);
    this.showTime(this.#time);
    controls()[focused]?.focus({ preventScroll: true });
  }

  showTime(seconds) {
    this.#time = seconds;
    const isShown = seconds >= this.#from && seconds <= this.#to;
    this.#root.style.setProperty("--played", isShown ? `${100 * this.#share(seconds)}%` : "-1em");
  }

  #share(seconds) {
    return clamp((seconds - this.#from) / (this.#to - this.#from), 0, 1);
  }

  #secondsAt(event, track) {
    const box = track.getBoundingClientRect();
    const share = clamp((event.clientX - box.left) / box.width, 0, 1);
    return toHundredths(this.#from + share * (this.#to - this.#from));
  }

  #place(shape, { start, end }) {
    shape.style.setProperty("--start", `${100 * this.#share(start)}%`);
    shape.style.width = `${100 * (this.#share(end) - this.#share(start))}%`;
  }

  // Follows the pointer from a press. `onEnd` is told whether it was a "drag", a "click" or "cancelled".
  #follow(press, track, { onMove, onEnd }) {
    const held = press.currentTarget;
    let gesture = "click";
    held.setPointerCapture(press.pointerId);
    held.onpointermove = (event) => {
      if (Math.abs(event.clientX - press.clientX) >= DRAG_PIXELS) gesture = "drag";
      if (gesture === "drag") onMove(this.#secondsAt(event, track));
    };
    held.onpointerup = held.onpointercancel = (event) => {
      held.onpointermove = held.onpointerup = held.onpointercancel = null;
      onEnd(event.type === "pointerup" ? gesture : "cancelled");
    };
  }

  #track(lane) {
    const { onDraw, onSeek } = this.#handlers;
    const track = element("div", "track");
    track.onpointerdown = (press) => {
      if (press.target !== track || press.button) return;
      const anchor = this.#secondsAt(press, track);
      const sketch = element("div", "span sketch");
      let range;
      this.#follow(press, track, {
        onMove: (seconds) => {
          range = { start: Math.min(anchor, seconds), end: Math.max(anchor, seconds) };
          this.#place(sketch, range);
          if (onDraw) track.append(sketch);
        },
        onEnd: (gesture) => {
          sketch.remove();
          if (gesture === "click") onSeek?.(anchor);
          if (gesture === "drag" && range.end - range.start >= SHORTEST_SECONDS) onDraw?.(lane, range.start, range.end);
        },
      });
    };
    return track;
  }

  #picture(address) {
    const track = this.#track(null);
    track.classList.add("picture");
    track.append(Object.assign(element("img"), { src: address, alt: "Spectrogram" }));
    return track;
  }

  #lane(name, spans) {
    const heading = element("span", "name", name);
    if (this.#handlers.onDraw) heading.append(this.#adder(name));
    const track = this.#track(name);
    for (const span of spans) track.append(this.#shape(span, track));
    const buttons = [...track.querySelectorAll("button")];
    if (buttons.length) buttons[0].tabIndex = 0;
    track.addEventListener("keydown", (event) => {
      if (!buttons.includes(event.target) || event.altKey) return;
      if (event.key in ARROWS) {
        event.preventDefault();
        buttons[buttons.indexOf(event.target) + ARROWS[event.key]]?.focus();
      }
      if (event.key in ARROWS || event.key === "Enter") event.stopPropagation();
    });
    track.addEventListener("focusin", ({ target }) => {
      if (!buttons.includes(target)) return;
      for (const button of buttons) button.tabIndex = button === target ? 0 : -1;
    });
    return [heading, track];
  }

  #adder(lane) {
    const button = element("button", "add", "+");
    button.title = button.ariaLabel = `Add to ${lane}, at the playhead`;
    button.onkeydown = (event) => {
      if (event.key === "Enter") event.stopPropagation();
    };
    button.onclick = () => {
      const latest = Math.max(this.#to - ADDED_SECONDS, this.#from);
      const start = toHundredths(clamp(this.#time ?? this.#from, this.#from, latest));
      this.#handlers.onDraw(lane, start, Math.min(start + ADDED_SECONDS, this.#to));
    };
    return button;
  }

  #shape(span, track) {
    const shape = element("div", `span ${span.className ?? ""}`);
    shape.style.setProperty("--confidence", span.confidence ?? 1);
    this.#place(shape, span);
    const button = element("button", "", span.text);
    button.title = button.ariaLabel = describe(span);
    button.tabIndex = -1;
    button.onclick = () => this.#handlers.onPick?.(span);
    shape.append(button);
    if (span.isEditable) shape.append(...["start", "end"].map((edge) => this.#edge(span, edge, shape, track)));
    return shape;
  }

  #edge(span, edge, shape, track) {
    const handle = Object.assign(element("span", `edge ${edge}`), {
      tabIndex: 0,
      role: "slider",
      ariaLabel: `The ${edge} of ${span.label}`,
      ariaValueMin: this.#from,
      ariaValueMax: this.#to,
      ariaValueNow: span[edge],
      ariaValueText: clock(span[edge]),
    });
    const report = ({ start, end }) => this.#handlers.onResize(span, start, end);
    handle.onpointerdown = (press) => {
      if (press.button) return;
      let range;
      this.#follow(press, track, {
        onMove: (seconds) => {
          range = withEdge(span, edge, seconds);
          this.#place(shape, range);
        },
        onEnd: (gesture) => (gesture === "drag" ? report(range) : this.#place(shape, span)),
      });
    };
    handle.onkeydown = (event) => {
      if (!(event.key in ARROWS) || event.altKey) return;
      event.preventDefault();
      event.stopPropagation();
      const seconds = span[edge] + ARROWS[event.key] * (event.shiftKey ? 1 : 0.1);
      report(withEdge(span, edge, clamp(seconds, this.#from, this.#to)));
    };
    return handle;
  }
}
