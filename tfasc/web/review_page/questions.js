// What is asked of each kind of item, and what its buttons and classes do.
//
// `page` has the `state`, the `decisions`, `decide(choice)`, and the `drafts`: by item, what is chosen but not saved.
// An action has its `keys`, its `text`, and `run` unless it is disabled.

import * as marks from "./marks.js";
import { percent } from "./shared/text.js";

const NEW_MARK_SECONDS = 1;

const joined = (labels) => labels.join(" + ") || "no class";
const labelsOf = (some) => [...new Set(some.map((mark) => mark.label))];
const same = (some, others) => some.length === others.length && some.every((name) => others.includes(name));

class Question {
  spans = []; // For the timeline.
  lanes = [];
  pressed = []; // The classes that are shown as chosen.
  tools = {};

  constructor(item, page) {
    this.item = item;
    this.page = page;
  }

  get decisions() {
    return this.page.decisions.byItem.get(this.item.id) ?? [];
  }

  // Undefined while it is open, and null if it was dropped.
  get decided() {
    return this.decisions.at(-1)?.labels;
  }

  get opinion() {
    return this.item.opinion;
  }

  get doubt() {
    const { labels, predicted } = this.item;
    return same(labels, predicted) ? joined(labels) : `${joined(labels)}, or ${joined(predicted)}?`;
  }

  saving(labels) {
    return () => this.page.decide({ labels });
  }
}

// A whole recording, an example or a proposal.
class Labels extends Question {
  isProposal = this.item.kind === "proposal";
  offered = this.isProposal ? this.item.predicted : this.item.labels;
  label = joined(this.offered);
  pressed = this.page.drafts.get(this.item) ?? this.decided ?? this.offered;

  get asking() {
    if (!this.isProposal) return "Labelled";
    return this.item.known ? "The model hears" : "Unlike the training audio. Nearest:";
  }

  get doubt() {
    if (!this.isProposal) return super.doubt;
    return this.item.known ? `${this.label}?` : "unknown sound";
  }

  get hint() {
    const whose = this.isProposal ? "the model" : "a model that never heard this audio";
    const several = this.page.state.several ? " A class adds or removes itself, and the first button saves." : "";
    return `The percentages are the opinion of ${whose}.${several}`;
  }

  // A style and some words.
  get outcome() {
    const labels = this.decided;
    if (labels === null) return ["dropped", this.isProposal ? "✕ passed over" : "✕ dropped"];
    if (this.isProposal) return ["accepted", `✓ added as ${joined(labels)}`];
    if (same(labels, this.item.labels)) return ["accepted", `✓ ${joined(labels)}`];
    return ["changed", `${this.label} → ${joined(labels)}`];
  }

  get actions() {
    const { labels, predicted } = this.item;
    const verb = this.isProposal ? "Add as" : same(this.pressed, labels) ? "Keep as" : "Relabel as";
    return {
      accept: { keys: ["Enter"], text: `${verb} ${joined(this.pressed)}`, run: this.saving(this.pressed) },
      agree: { keys: ["M"], text: `As the model says: ${joined(predicted)}`, run: this.saving(predicted) },
      drop: { keys: ["D"], text: this.isProposal ? "Pass over" : "Drop from the corpus", run: this.saving(null) },
    };
  }

  choose(name) {
    if (!this.page.state.several) return this.page.decide({ labels: [name] });
    const labels = this.pressed.includes(name) ? this.pressed.filter((each) => each !== name) : [...this.pressed, name];
    if (same(labels, this.decided ?? this.offered)) this.page.drafts.delete(this.item);
    else this.page.drafts.set(this.item, labels);
  }
}

class Detection extends Question {
  asking = "Is this";
  label = `${this.item.labels[0]}?`;
  pressed = this.decided ?? [];
  hint = "If it is another class, choose that one.";
  spans = [{ ...this.item, label: this.item.labels[0], text: `${percent(this.item.score)}` }];

  get opinion() {
    return [];
  }

  get doubt() {
    return `${this.label} ${percent(this.item.score)}`;
  }

  get outcome() {
    const [detected] = this.item.labels;
    if (this.decided === null) return ["", `${detected}: cannot tell`];
    if (!this.decided.length) return ["dropped", `✕ not ${detected}`];
    if (same(this.decided, this.item.labels)) return ["accepted", `✓ ${detected}`];
    return ["changed", `${detected} → ${joined(this.decided)}`];
  }

  get actions() {
    return {
      accept: { keys: ["Y", "Enter"], text: "Yes", run: this.saving(this.item.labels) },
      agree: { keys: ["N"], text: "No, none of the classes", run: this.saving([]) },
      drop: { keys: ["D"], text: "Cannot tell", run: this.saving(null) },
    };
  }

  choose(name) {
    this.page.decide({ labels: [name] });
  }
}

// A marked event, or a stretch in which the model hears a class that is not marked. Its draft is an edit.
class Marks extends Question {
  isMarked = this.item.labels.length > 0;
  asking = this.isMarked ? "Marked" : "The model hears";
  label = joined(this.isMarked ? this.item.labels : this.item.predicted);
  hint = "A class replaces that of the outlined mark. Drag a mark's edges, or drag over the picture to draw one.";

  constructor(item, page) {
    super(item, page);
    const edits = page.editsOf(item.file);
    const inView = (mark) => mark.end > item.view.start && mark.start < item.view.end;
    this.saved = edits.reduce(marks.applied, page.state.marks[item.file] ?? []).filter(inView);
    this.marks = page.drafts.has(item) ? marks.applied(this.saved, page.drafts.get(item)) : this.saved;
    const under = this.marks.filter((mark) => marks.shared(mark, item) > 0);
    const byOverlap = under.toSorted((one, other) => marks.shared(other, item) - marks.shared(one, item));
    this.own = marks.find(this.marks, { ...item, label: item.labels[0] }) ?? byOverlap.find(({ label }) => label === item.labels[0]);
    this.under = labelsOf(byOverlap);
    this.chosen = marks.find(this.marks, page.chosenMark) ?? this.own ?? byOverlap[0];
    this.pressed = this.chosen ? [this.chosen.label] : [];
    this.lanes = labelsOf(this.saved).sort();
    this.spans = this.marks.map((mark) => {
      const isChosen = mark === this.chosen;
      return { ...mark, mark, text: mark.label, className: isChosen ? "marked chosen" : "marked", isEditable: isChosen };
    });
    if (!this.isMarked) this.spans.push({ ...item, label: this.label, lane: "(heard)", text: this.label, className: "unknown" });
  }

  get doubt() {
    if (this.isMarked) return super.doubt;
    return this.under.length ? `${joined(this.under)}, or ${this.label}?` : `${this.label}, not marked?`;
  }

  get outcome() {
    const { removed, added } = marks.combined(this.decisions.map(({ edit }) => edit));
    const [before, after] = [removed, added].map((some) => joined(labelsOf(some)));
    if (!removed.length && !added.length) return ["accepted", `✓ ${joined(this.under)}`];
    if (!added.length) return ["dropped", `✕ ${before}`];
    if (!removed.length) return ["changed", `+ ${after}`];
    return ["changed", before === after ? `${after}, moved` : `${before} → ${after}`];
  }

  get actions() {
    const isChanged = !marks.isEmpty(marks.editBetween(this.saved, this.marks));
    const keeping = this.marks.length ? "Keep the marks" : "Leave it unmarked";
    const [heard] = this.item.predicted;
    const { start, end } = this.own ?? this.item;
    const others = marks.without(this.marks, this.own ? [this.own] : []);
    return {
      accept: { keys: ["Enter"], text: isChanged ? "Save the marks" : keeping, run: () => this.#save(this.marks) },
      agree: {
        keys: ["M"],
        text: this.isMarked ? `As the model says: ${joined(this.item.predicted)}` : `Add a mark of ${heard}`,
        run: () => this.#save(heard ? marks.merged({ start, end, label: heard }, others).flat() : others),
      },
      drop: {
        keys: ["D"],
        text: this.chosen ? `No such ${this.chosen.label}` : "No such event",
        run: () => this.#save(this.#unchosen),
      },
    };
  }

  // They change the draft, and save nothing.
  tools = {
    "add-mark": { keys: ["A"], text: "Add mark", run: () => this.#addAt(this.page.playhead()) },
    "next-mark": { keys: ["E"], text: "Next mark", run: () => this.#chooseNext() },
    "remove-mark": { keys: ["X"], text: "Remove mark", run: () => this.#draft(this.#unchosen) },
  };

  get #unchosen() {
    return this.marks.filter((mark) => mark !== this.chosen);
  }

  #save(after) {
    this.page.decide({ edit: marks.editBetween(this.saved, after) });
  }

  #draft(after) {
    const edit = marks.editBetween(this.saved, after);
    if (marks.isEmpty(edit)) this.page.drafts.delete(this.item);
    else this.page.drafts.set(this.item, edit);
  }

  #put(mark, others) {
    const [grown, rest] = marks.merged(mark, others);
    this.page.chosenMark = grown;
    this.#draft([...rest, grown]);
  }

  #chooseNext() {
    const inOrder = this.marks.toSorted((one, other) => one.start - other.start);
    this.page.chosenMark = inOrder[(inOrder.indexOf(this.chosen) + 1) % inOrder.length];
  }

  #addAt(seconds) {
    const { view } = this.item;
    const start = +Math.max(Math.min(seconds, view.end - NEW_MARK_SECONDS), view.start).toFixed(2);
    this.draw(null, start, Math.min(start + NEW_MARK_SECONDS, view.end));
  }

  // Outside a class's lane it is of the likeliest class, and joins no other mark until it is given its own.
  draw(lane, start, end) {
    if (labelsOf([...this.saved, ...this.marks]).includes(lane)) return this.#put({ start, end, label: lane }, this.marks);
    this.page.chosenMark = { start, end, label: this.item.opinion[0][0] };
    this.#draft([...this.marks, this.page.chosenMark]);
  }

  resize(start, end) {
    this.#put({ start, end, label: this.chosen.label }, this.#unchosen);
  }

  choose(label) {
    const { start, end } = this.chosen ?? this.item;
    this.#put({ start, end, label }, this.#unchosen);
  }
}

export function questionAbout(item, page) {
  if (item.has_marks) return new Marks(item, page);
  return item.kind === "detection" ? new Detection(item, page) : new Labels(item, page);
}
