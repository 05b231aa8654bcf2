// The sound and the spectrogram of the item that is shown.

import { mediaOf } from "./server.js";

const [player, picture, playhead, figure, caption] = ["player", "picture", "playhead", "figure", "caption"].map((id) =>
  document.getElementById(id),
);
let wanted = null;
let isLoading = false;

export function toggle() {
  if (player.paused) player.play().catch(() => {});
  else player.pause();
}

async function present({ item, description }) {
  try {
    const [sound, image] = await mediaOf(item);
    if (wanted.item !== item) return;
    picture.src = image;
    picture.hidden = false;
    caption.textContent = description;
    player.src = sound;
    player.play().catch(() => {}); // A browser plays nothing before the first key or click.
  } catch (error) {
    if (wanted.item === item) caption.textContent = error.message;
  }
}

// One item at a time, so that items which were only passed never hold up a decision's request.
async function load() {
  isLoading = true;
  let done;
  while (done !== wanted) {
    done = wanted;
    await present(done);
    for (const item of done.upcoming) {
      if (done === wanted) await mediaOf(item).catch(() => {});
    }
  }
  isLoading = false;
}

export function clear() {
  player.removeAttribute("src");
  player.load();
  picture.hidden = true;
  playhead.style.left = "0";
}

export function show(item, upcoming, description) {
  clear();
  caption.textContent = "Loading…";
  wanted = { item, upcoming, description };
  if (!isLoading) load();
}

function follow() {
  playhead.style.left = `${(100 * player.currentTime) / player.duration || 0}%`;
  if (!player.paused) requestAnimationFrame(follow);
}

player.addEventListener("play", follow);
player.addEventListener("seeked", () => player.paused && follow());
player.addEventListener("focus", () => player.blur()); // Or it would keep the keys.
figure.addEventListener("click", (event) => {
  if (!player.duration) return;
  const box = figure.getBoundingClientRect();
  player.currentTime = (player.duration * (event.clientX - box.left)) / box.width;
  if (player.paused) toggle();
});
