// Plays the page's links to audio in one player. Without it, they are still links.
const player = document.querySelector("#player");
const audio = player.querySelector("audio");
const caption = player.querySelector("span");
let playing = null;
let addresses = [];

function playNextAddress() {
  audio.src = addresses.shift();
  audio.play().catch(() => {}); // The error event reports what matters.
}

audio.addEventListener("error", () => {
  if (addresses.length) return playNextAddress();
  caption.textContent = `${playing.dataset.name} cannot be played: it is not where it was in training, ` +
    "this page may not reach it, or the browser does not know its format.";
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-name]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  playing?.classList.remove("playing");
  playing = link;
  link.classList.add("playing");
  caption.textContent = link.querySelector("title")?.textContent ?? link.dataset.name;
  player.hidden = false;
  // The audio is sought from where the report is now, and then from where it was written.
  const href = link.getAttribute("href");
  addresses = [...new Set([document.baseURI, player.dataset.writtenIn].map((base) => new URL(href, base).href))];
  playNextAddress();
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
