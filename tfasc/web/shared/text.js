// Text for every page. A name of the user's is only ever set as text, never as HTML.

export function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// A detector's thresholds often lie over 99%, so there the tenths are shown too.
export function percent(share) {
  return share > 0.99 ? `${Math.floor(1000 * share + 1e-6) / 10}%` : `${Math.round(100 * share)}%`;
}

// As 1:05.3, or from an hour on as 1:01:05.3.
export function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  const hours = Math.floor(tenths / 36000);
  const minutes = String(Math.floor(tenths / 600) % 60);
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${minutes.padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}
