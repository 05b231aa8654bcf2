// What the page asks of `tfasc review`.

async function request(path, options) {
  let response;
  try {
    response = await fetch(path, options);
  } catch {
    throw new Error("tfasc review has stopped. Start it again, and open the address that it prints.");
  }
  if (!response.ok) throw Object.assign(new Error((await response.json()).error), { isOutdated: response.status === 409 });
  return response;
}

export async function get(path) {
  return (await request(path)).json();
}

// `choice` has `labels` or `edit`. It is refused unless `revision` is still that of the journal.
export async function decide(item, choice, revision) {
  const options = { method: "PUT", body: JSON.stringify(choice), headers: { "Content-Type": "application/json" } };
  return (await request(`items/${item.id}/decision?revision=${revision}`, options)).json();
}

export async function undo(item, revision) {
  await request(`items/${item.id}/decision?revision=${revision}`, { method: "DELETE" });
}

const KEPT = 12;
const media = new Map(); // By an item's id, the latest used last.

async function objectUrl(path) {
  return URL.createObjectURL(await (await request(path)).blob());
}

// The addresses of an item's sound and picture, in the browser's memory.
export function mediaOf(item) {
  const files = ["sound.wav", "picture.png"];
  const loading = media.get(item.id) ?? Promise.all(files.map((file) => objectUrl(`items/${item.id}/${file}`)));
  media.delete(item.id);
  media.set(item.id, loading);
  loading.catch(() => media.delete(item.id));
  if (media.size > KEPT) {
    const [[oldestId, oldest]] = media;
    media.delete(oldestId);
    oldest.then((urls) => urls.forEach((url) => URL.revokeObjectURL(url)), () => {});
  }
  return loading;
}
