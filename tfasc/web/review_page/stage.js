// The sound, the spectrogram and the spans of the item that is shown.

import { mediaOf } from "./server.js";
import { Player } from "./shared/player.js";
import { Timeline } from "./shared/timeline.js";

const LEAD_SECONDS = 1; // Playing starts this long before the item.
const BLANK = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>";

const board = document.getElementById("timeline");
const player = new Player(document.getElementById("player"), { onTime: () => timeline?.showTime(playhead()) });
let timeline;
let wanted = null; // The `item`, those that are `upcoming`, and a `caption`.
let drawn;
let isLoading = false;

// The page's own keys play and seek. With the focus, these controls would answer the same keys.
player.audio.tabIndex = -1;
player.audio.addEventListener("focus", () => player.audio.blur());

// Times are in seconds of the item's file.
export const playhead = () => (wanted?.item.view.start ?? 0) + player.audio.currentTime;
export const toggle = () => player.toggle();

export function play(start, end = Infinity) {
  const offset = wanted.item.view.start;
  player.play(Math.max(start - offset, 0), end - offset);
}

export function skip(seconds) {
  player.audio.currentTime = Math.max(player.audio.currentTime + seconds, 0);
}

export function draw({ spans, lanes }) {
  const { start, end } = wanted.item.view;
  drawn = { ...drawn, spans, lanes };
  board.style.setProperty("--lanes", new Set([...lanes, ...spans.map((span) => span.lane ?? span.label)]).size);
  timeline.draw({ ...drawn, from: start, to: end });
}

async function present(asked) {
  const { item, caption } = asked;
  let media;
  try {
    media = await mediaOf(item);
  } catch (error) {
    if (wanted === asked) await player.load(BLANK, { failure: error.message });
    return;
  }
  if (wanted !== asked) return;
  const [sound, picture] = media;
  if (!(await player.load(sound, { caption }))) return;
  item.view.end = item.view.start + player.audio.duration; // The file may end before the view does.
  drawn.picture = picture;
  draw(drawn);
  play(item.start - LEAD_SECONDS);
}

// One item at a time, so that items which were only passed never hold up a decision's request.
async function load() {
  isLoading = true;
  let done;
  while (wanted && done !== wanted) {
    done = wanted;
    await present(done);
    for (const item of done.upcoming) {
      if (done === wanted) await mediaOf(item).catch(() => {});
    }
  }
  isLoading = false;
}

export function clear() {
  wanted = null;
  player.clear();
}

// `handlers` are the timeline's. Call `draw` next.
export function show(item, { upcoming, caption, handlers }) {
  player.clear();
  wanted = { item, upcoming, caption };
  drawn = { picture: BLANK };
  timeline = new Timeline(board, { onSeek: play, ...handlers });
  if (!isLoading) load();
}
