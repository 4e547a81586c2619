// Every element is made here. Strings only ever become text nodes, so nobody's text can become markup.

export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

// Redraws without losing the keyboard's place, which is found again by its data-key.
export function refill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, children);
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

const ICONS = {
  alerts: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  station: "M4 20V8h4v12zM16 20V8h4v12zM8 13h8",
  charts: "M5 20v-8M12 20V5M19 20v-5",
  admin: "M12 3l8 3v6c0 4-3 7-8 9-5-2-8-5-8-9V6z",
  account: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM5 20c1-6 13-6 14 0",
  jump_over: "M3 17C5 3 19 3 21 17M17.5 14.5L21 17l1.5-4M12 13v8",
  sneak_under: "M3 8c2 14 16 14 18 0M17.5 10.5L21 8l1.5 4M12 3v8",
  tailgate: "M5 6l6 6-6 6M13 6l6 6-6 6",
  unpaid: "M3 7h18v11H3zM3 11h18M5 21L19 3",
  play: "M8 5l11 7-11 7z",
  pause: "M8 5v14M16 5v14",
  back: "M15 5l-7 7 7 7",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  sound: "M4 10v4h4l5 4V6l-5 4zM17 9c2 2 2 4 0 6",
  warning: "M12 4l9 16H3zM12 10v4M12 17v.1",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

export const options = (pairs) => pairs.map(([value, text]) => h("option", { value }, text));

export const card = (title, ...children) => h("section.card", {}, h("h2", {}, title), children);

export const pill = (state, text) => h("span.pill", { "data-state": state }, text);

export function table(headings, rows) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      headings.map((heading) => h("th", { scope: "col" }, heading)),
    ),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    ),
  );
  return h(".scroll", {}, h("table", {}, head, h("tbody", {}, body)));
}

export function form(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)), event.target);
  };
  return h("form", { onsubmit }, children);
}

export const field = (label, attributes) =>
  h("label.field", {}, label, h("input", { required: true, ...attributes }));

let toastTimer;

export function toast(...children) {
  const element = fill(document.getElementById("toast"), children);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), 5000);
}
