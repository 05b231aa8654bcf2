// The player of every page: the browser's own controls, and a line of text beside them.
//
//   import { Player } from "./shared/player.js";
//   const player = new Player(emptyDiv, { onTime: (seconds) => timeline.showTime(seconds) });
//   if (await player.load([address, otherAddress], { caption: "a.wav", failure: "a.wav is gone." })) player.play(3, 4.5);
//
// `load` tries each address in turn. It resolves to false if none can be played, and then shows `failure` in place of
// the controls, or if another `load` or `clear` came first. `play` takes seconds of the loaded audio, and both may be
// left out. With the option `onClose`, the player has a button that calls it. `player.audio` is the <audio> element.

import { element } from "./text.js";

export class Player {
  audio = Object.assign(element("audio"), { controls: true, preload: "metadata" });
  #caption = Object.assign(element("span", "aside"), { role: "status" });
  #onTime;
  #end = Infinity; // Of the range that is being played.
  #timer;
  #finishLoading = () => {};

  constructor(parent, { onTime = () => {}, onClose } = {}) {
    this.#onTime = onTime;
    parent.classList.add("player");
    parent.append(this.audio, this.#caption);
    if (onClose) parent.append(Object.assign(element("button", "close", "Close"), { onclick: onClose }));
    for (const name of ["play", "seeked"]) this.audio.addEventListener(name, () => this.#follow());
  }

  load(addresses, { caption = "", failure = "This browser cannot play the audio." } = {}) {
    this.clear();
    this.#say(caption);
    const untried = [addresses].flat();
    return new Promise((resolve) => {
      this.#finishLoading = resolve;
      this.audio.onloadedmetadata = () => resolve(true);
      this.audio.onerror = () => {
        if (untried.length) {
          this.audio.src = untried.shift();
          return;
        }
        this.audio.hidden = true;
        this.#say(failure, "error");
        resolve(false);
      };
      this.audio.src = untried.shift();
    });
  }

  play(start, end = Infinity) {
    this.#end = end;
    if (start !== undefined) this.audio.currentTime = start;
    this.audio.play().catch(() => {}); // A browser plays nothing before the first key or click.
  }

  toggle() {
    if (this.audio.paused) this.play();
    else this.audio.pause();
  }

  clear() {
    this.#finishLoading(false);
    this.#end = Infinity;
    this.audio.removeAttribute("src");
    this.audio.load();
    this.audio.hidden = false;
    this.#say("");
  }

  #say(text, className = "aside") {
    Object.assign(this.#caption, { textContent: text, className });
  }

  // The event `timeupdate` comes four times a second, which is too seldom to stop at the end of a short event.
  #follow() {
    clearTimeout(this.#timer);
    if (this.audio.currentTime >= this.#end) {
      if (!this.audio.seeking) this.audio.pause(); // Who seeks past the range wants to hear what is there.
      this.#end = Infinity;
    }
    if (this.audio.readyState) this.#onTime(this.audio.currentTime);
    if (!this.audio.paused) this.#timer = setTimeout(() => this.#follow(), 20);
  }
}
