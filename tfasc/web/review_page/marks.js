// Marks of events, each a `start`, an `end` and a `label`, and edits to them, which have `removed` and `added` marks.

const isSame = (one, other) => one.start === other.start && one.end === other.end && one.label === other.label;

export const shared = (one, other) => Math.min(one.end, other.end) - Math.max(one.start, other.start);
export const find = (marks, wanted) => wanted && marks.find((mark) => isSame(mark, wanted));
export const without = (marks, others) => marks.filter((mark) => !find(others, mark));
export const editBetween = (before, after) => ({ removed: without(before, after), added: without(after, before) });
export const isEmpty = (edit) => !edit.removed.length && !edit.added.length;

export function applied(marks, edit) {
  const kept = without(marks, edit.removed);
  return [...kept, ...without(edit.added, kept)];
}

// What the edits amount to, one after the other.
export function combined(edits) {
  let total = { removed: [], added: [] };
  for (const edit of edits) {
    const removed = [...total.removed, ...without(edit.removed, total.added)];
    total = editBetween(removed, applied(total.added, edit));
  }
  return total;
}

// The mark, grown to take in those of its class that it overlaps, and the others. So no event is entered twice.
export function merged(mark, marks) {
  const alike = [mark, ...marks.filter((other) => other.label === mark.label && shared(other, mark) > 0)];
  const start = Math.min(...alike.map((each) => each.start));
  const end = Math.max(...alike.map((each) => each.end));
  return [{ start, end, label: mark.label }, without(marks, alike)];
}
