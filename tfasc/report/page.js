// What a report does. rendering.py joins it to the shared scripts, so no two of them may define one name.
//
//   <a href="a.wav#t=3,4.5" data-name="a.wav">    is played in the page's player. Without scripts it is still a link.
//   <div data-timeline="{...}">                   becomes a timeline. The JSON is what Timeline.draw takes, and a span
//                                                 with `link` and `name` is played as such a link is.

import { Player } from "../web/shared/player.js";
import { Timeline } from "../web/shared/timeline.js";

const dock = document.querySelector("#player");
const player = new Player(dock, { onClose: closePlayer });
let playing = null;

function markPlaying(source) {
  playing?.classList.remove("playing");
  playing = source;
  playing?.classList.add("playing");
  dock.hidden = !source;
}

function closePlayer() {
  if (dock.contains(document.activeElement)) playing.focus({ preventScroll: true });
  player.clear();
  markPlaying(null);
}

async function playLink(source, link, name, caption = name) {
  markPlaying(source);
  const [path, range] = link.split("#t=");
  // The audio is sought from where the report is now, and then from where it was written.
  const addresses = new Set([document.baseURI, dock.dataset.writtenIn].map((base) => new URL(path, base).href));
  const failure = `Cannot be played: it was moved, is out of this page's reach, or has a format that this browser lacks. ${name}`;
  if (await player.load([...addresses], { caption, failure })) player.play(...(range?.split(",").map(Number) ?? []));
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-name]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  playLink(link, link.getAttribute("href"), link.dataset.name, link.querySelector("title")?.textContent);
});

for (const parent of document.querySelectorAll("[data-timeline]")) {
  const onPick = (span) => span.link && playLink(parent, span.link, span.name);
  new Timeline(parent, { onPick }).draw(JSON.parse(parent.dataset.timeline));
}

// A list stands above the player, however high that is.
new ResizeObserver(() => document.body.style.setProperty("--player-height", `${dock.offsetHeight}px`)).observe(dock);

function closeList(list) {
  location.replace("#closed");
  document.querySelector(`a[href="#${list.id}"]`).focus({ preventScroll: true });
}

for (const list of document.querySelectorAll(".list")) {
  list.querySelector(".close").addEventListener("click", (event) => {
    event.preventDefault();
    closeList(list);
  });
}

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  const list = document.querySelector(".list:target");
  if (list) closeList(list);
  else closePlayer();
});

const keys = [...document.querySelectorAll(".legend button")];
for (const key of keys) {
  key.addEventListener("click", () => {
    const isChosen = key.ariaPressed !== "true";
    for (const other of keys) other.ariaPressed = String(other === key && isChosen);
    for (const dots of document.querySelectorAll(".map g")) {
      dots.classList.toggle("faint", isChosen && dots.dataset.stratum !== key.dataset.stratum);
    }
  });
}
