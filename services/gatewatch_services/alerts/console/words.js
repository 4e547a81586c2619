// Names, numbers and times as staff read them.
import { h } from "./dom.js";
import { state } from "./server.js";

export const KINDS = {
  jump_over: "Jumped over",
  sneak_under: "Sneaked under",
  tailgate: "Tailgated",
  unpaid: "No fare",
};
export const BEHAVIOURS = { normal: "Walked through", ...KINDS };
export const LABELS = { ...KINDS, normal: "False alarm", exempt: "Exempt", unclear: "Unclear" };

const YEAR = 365 * 86400;

export const capital = (text) => text[0].toUpperCase() + text.slice(1).replaceAll("_", " ");
export const count = (number) => number.toLocaleString();
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// Of rows of counts.
export const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);
export const evasions = (rows) => Object.keys(KINDS).reduce((total, kind) => total + sum(rows, kind), 0);

// Never rounded to certainty.
export const percent = (share) => (share > 0.99 && share < 1 ? ">99%" : `${Math.round(share * 100)}%`);

// A recording's clock may count from its own start, or from when its camera was switched on.
export const isDate = (seconds) => seconds > 10 * YEAR;

const formats = new Map();

export function dated(seconds, parts) {
  if (!isDate(seconds)) {
    const minutes = Math.floor(seconds / 60);
    return `${minutes}:${(Math.floor((seconds - minutes * 60) * 10) / 10).toFixed(1).padStart(4, "0")}`;
  }
  const settings = { ...parts, hourCycle: "h23", timeZone: state.station.timezone ?? undefined };
  const key = JSON.stringify(settings);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(undefined, settings));
  return formats.get(key).format(seconds * 1000);
}

export const stamp = (seconds) => dated(seconds, { dateStyle: "medium", timeStyle: "medium" });

export function span(seconds) {
  if (seconds < 60) return `${Math.max(0, Math.round(seconds))} s`;
  return seconds < 3600 ? `${Math.floor(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

function agoText(seconds) {
  const age = Date.now() / 1000 + state.skew - seconds;
  if (age > -5 && age < 3600) return age < 2 ? "just now" : `${span(age)} ago`;
  return dated(seconds, { timeStyle: "short", dateStyle: Math.abs(age) < 12 * 3600 ? undefined : "short" });
}

export const ago = (seconds) =>
  seconds == null ? "never" : h("time", { "data-seconds": seconds, title: stamp(seconds) }, agoText(seconds));

setInterval(() => {
  for (const element of document.querySelectorAll("time[data-seconds]")) {
    const text = agoText(Number(element.dataset.seconds));
    if (text !== element.textContent) element.textContent = text;
  }
}, 1000);
