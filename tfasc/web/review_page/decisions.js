// The decisions. Each shows at once and is then saved, in order. If one cannot be, it and those after it are taken back.

import * as server from "./server.js";

export class Decisions extends EventTarget {
  #saved;
  #pending = [];

  // `history` has an `id` and `labels` for each decision. Null labels drop the item.
  constructor(history) {
    super();
    this.#saved = history;
    this.#update();
  }

  get isSaving() {
    return this.#pending.length > 0;
  }

  #update() {
    this.history = [...this.#saved];
    for (const change of this.#pending) change.applyTo(this.history);
    this.labelsById = new Map(this.history.map(({ id, labels }) => [id, labels]));
  }

  async #saveAll() {
    while (this.isSaving) {
      const [change] = this.#pending;
      try {
        await change.save();
        this.#pending.shift().applyTo(this.#saved);
        this.#update();
        this.dispatchEvent(new CustomEvent("saved", { detail: change.item }));
      } catch (error) {
        const lost = this.#pending.splice(0);
        this.#update();
        this.dispatchEvent(new CustomEvent("failed", { detail: { items: lost.map(({ item }) => item), error } }));
      }
    }
  }

  #make(change) {
    this.#pending.push(change);
    this.#update();
    if (this.#pending.length === 1) this.#saveAll();
  }

  decide(item, labels) {
    this.#make({
      item,
      applyTo: (history) => history.push({ id: item.id, labels }),
      save: async () => ({ labels } = await server.decide(item, labels)), // In the corpus's own spelling.
    });
  }

  undo(item) {
    this.#make({ item, applyTo: (history) => history.pop(), save: () => server.undo(item) });
  }
}
