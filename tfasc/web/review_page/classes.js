// A button for every class, always in the same place, and the box that finds a class or names a new one.

import { element, percent } from "./shared/text.js";

export const DIGITS = 9;

const [choices, matches, typed] = ["choices", "matches", "typed"].map((id) => document.getElementById(id));
const plain = (name) => name.normalize("NFC").toLowerCase().replace(/[\s_-]+/g, " ").trim();

export class Classes {
  #onChoose;
  #names = [];
  #byDigit = [];
  #matching = [];
  #highlighted = 0;

  constructor(onChoose) {
    this.#onChoose = onChoose;
    typed.addEventListener("input", () => this.#drawMatches(0));
    typed.addEventListener("blur", () => {
      typed.value = "";
      this.#drawMatches(0);
    });
  }

  // What the keys do while the box has the focus.
  typingKeys = {
    enter: () => this.#take(this.#matching[this.#highlighted]),
    escape: () => typed.blur(),
    arrowdown: () => this.#drawMatches(this.#highlighted + 1),
    arrowup: () => this.#drawMatches(this.#highlighted - 1),
  };

  // The digits go to the classes of the `opinion`, then to those that come `next`, and then in order.
  draw(names, { opinion, pressed }, next) {
    const shares = new Map(opinion.map(([name, probability]) => [name, percent(probability)]));
    const focused = [...choices.children].indexOf(document.activeElement);
    this.#names = names;
    this.#byDigit = [...new Set([...shares.keys(), ...next, ...names])].slice(0, DIGITS);
    choices.replaceChildren(...names.map((name) => this.#choice(name, shares.get(name), pressed.includes(name))));
    choices.children[focused]?.focus();
  }

  chooseDigit(digit) {
    this.#take(this.#byDigit[digit - 1]);
  }

  #button(name, isPressed) {
    return Object.assign(element("button"), { title: name, ariaPressed: isPressed, onclick: () => this.#take(name) });
  }

  #choice(name, share = "", isPressed) {
    const button = this.#button(name, isPressed);
    if (this.#byDigit.includes(name)) button.append(element("kbd", "", this.#byDigit.indexOf(name) + 1));
    button.append(element("span", "", name), element("small", "", share));
    button.style.setProperty("--share", share);
    return button;
  }

  #take(name) {
    if (name === undefined) return;
    typed.blur();
    this.#onChoose(name);
  }

  // Enter takes the first. That is what was typed: the class of that spelling if there is one, and else a new class.
  #drawMatches(highlighted) {
    const text = typed.value.trim();
    const exact = this.#names.filter((name) => name === text);
    const alike = this.#names.filter((name) => plain(name) === plain(text));
    const isNew = !alike.some((name) => name.toLowerCase() === text.toLowerCase());
    const longer = this.#names.filter((name) => plain(name).includes(plain(text)));
    this.#matching = plain(text) ? [...new Set([...exact, ...alike, ...(isNew ? [text] : []), ...longer])] : [];
    this.#highlighted = Math.max(Math.min(highlighted, this.#matching.length - 1), 0);
    const buttons = this.#matching.map((name, index) => {
      const button = this.#button(name, index === this.#highlighted);
      return Object.assign(button, { textContent: this.#names.includes(name) ? name : `New class: ${name}` });
    });
    matches.replaceChildren(...buttons);
    matches.hidden = !buttons.length;
    choices.hidden = !matches.hidden;
    buttons[this.#highlighted]?.scrollIntoView({ block: "nearest" });
  }
}
