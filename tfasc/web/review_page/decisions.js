// The decisions. Each shows at once and is then saved, in order. If one cannot be, it and those after it are taken back.

import * as server from "./server.js";

export class Decisions extends EventTarget {
  #saved;
  #revision;
  #pending = [];

  // `history` has an `id` and `labels` for each decision, and perhaps an `edit` of marks. Null labels drop the item.
  constructor(state) {
    super();
    this.#load(state);
  }

  #load({ history, revision }) {
    this.#saved = history;
    this.#revision = revision;
    this.#update();
  }

  get isSaving() {
    return this.#pending.length > 0;
  }

  #update() {
    this.history = [...this.#saved];
    for (const change of this.#pending) change.applyTo(this.history);
    this.byItem = Map.groupBy(this.history, ({ id }) => id);
  }

  async #saveAll() {
    while (this.isSaving) {
      const [change] = this.#pending;
      try {
        await change.save();
        this.#revision += 1;
        this.#pending.shift().applyTo(this.#saved);
        this.#update();
        this.dispatchEvent(new CustomEvent("saved", { detail: change.item }));
      } catch (error) {
        const present = error.isOutdated && (await server.get("state").catch(() => null));
        const lost = this.#pending.splice(0);
        if (present) this.#load(present);
        else this.#update();
        this.dispatchEvent(new CustomEvent("failed", { detail: { items: lost.map(({ item }) => item), error } }));
      }
    }
  }

  #make(change) {
    this.#pending.push(change);
    this.#update();
    if (this.#pending.length === 1) this.#saveAll();
  }

  decide(item, choice) {
    this.#make({
      item,
      applyTo: (history) => history.push({ id: item.id, ...choice }),
      save: async () => (choice = await server.decide(item, choice, this.#revision)), // In the corpus's own spelling.
    });
  }

  undo(item) {
    this.#make({ item, applyTo: (history) => history.pop(), save: () => server.undo(item, this.#revision) });
  }
}
