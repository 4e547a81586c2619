// Where and when fares are lost, and how often the alerts were right.
import { card, fill, h, icon } from "./dom.js";
import { HOUR, address, get, lastDays, state } from "./server.js";
import { KINDS, count, dated, evasions, isDate, percent, plural, sum } from "./words.js";

const RANGES = { "24 hours": 1, "7 days": 7, "30 days": 30, "90 days": 90 };
const COLUMNS = 24;

const rate = (rows) => `${((evasions(rows) / (sum(rows, "passages") || 1)) * 100).toFixed(1)}%`;
const summary = (name, rows) =>
  `${name}: ${plural(evasions(rows), "evasion")} in ${plural(sum(rows, "passages"), "passage")}`;
const described = (text) => ({ title: text, role: "img", "aria-label": text });

function stack(rows, most, side) {
  const part = (kind) =>
    h("i", { "data-kind": kind, style: { [side]: `${(sum(rows, kind) / most) * 100}%` } });
  return Object.keys(KINDS)
    .filter((kind) => sum(rows, kind))
    .map(part);
}

const legend = () =>
  h(
    ".legend",
    {},
    Object.entries(KINDS).map(([kind, name]) => h("span", { "data-kind": kind }, name)),
  );

function overTime(hours, until, days) {
  const [step, length] = days === 1 ? [HOUR, COLUMNS] : [24 * HOUR, days];
  const unit = days === 1 ? { hour: "2-digit", minute: "2-digit" } : { day: "numeric", month: "short" };
  const last = hours.at(-1).hour + Math.floor((until - hours.at(-1).hour) / HOUR) * HOUR;
  const name = (seconds) =>
    isDate(until) ? dated(seconds, unit) : `${Math.floor(seconds / step)} ${days === 1 ? "h" : "d"}`;
  const groups = new Map(
    Array.from({ length }, (_, index) => [name(last - (length - 1 - index) * step), []]),
  );
  for (const row of hours) groups.get(name(row.hour))?.push(row);
  const bars = [...groups].filter(([label]) => !label.startsWith("-"));
  const most = Math.ceil(Math.max(1, ...bars.map(([, rows]) => evasions(rows))) / 4) * 4;
  const every = Math.ceil(bars.length / (innerWidth < 860 ? 4 : 8));
  const columns = bars.map(([label, rows], index) =>
    h(
      ".column",
      described(summary(label, rows)),
      stack(rows, most, "height"),
      index % every === 0 && h("small", {}, label),
    ),
  );
  const scale = [most, most / 2, 0].map((value) => h("small", {}, count(value)));
  return [legend(), h(".plot", {}, h(".scale", {}, scale), h(".area", {}, columns))];
}

function byGate(gates) {
  const most = Math.max(1, ...gates.map((gate) => evasions([gate])));
  return gates
    .toSorted((a, b) => evasions([b]) - evasions([a]))
    .map((gate) =>
      h(
        ".opinion",
        { title: summary(gate.gate, [gate]) },
        h("b", {}, gate.gate),
        h("span", {}, h("b", {}, count(evasions([gate]))), h("small", {}, ` · ${rate([gate])} of passages`)),
        h(".bar", {}, stack([gate], most, "width")),
      ),
    );
}

// With no time zone in the site file, the server counts by its own hours and this page shows the reader's.
function hoursAhead({ timezone, utc_offset: offset }) {
  const server = Number(offset.slice(0, 3)) + Number(offset[0] + offset.slice(3)) / 60;
  return timezone ? 0 : Math.round(-new Date().getTimezoneOffset() / 60 - server);
}

function heatMap(cells, gates) {
  const most = Math.max(1, ...cells.map((cell) => evasions([cell])));
  const ahead = hoursAhead(state.station);
  const found = new Map(
    cells.map((cell) => [`${(cell.hour_of_day + ahead + 48) % 24} ${cell.gate}`, [cell]]),
  );
  const hours = Array.from({ length: 24 }, (_, hour) => hour);
  const square = (gate, hour) => {
    const rows = found.get(`${hour} ${gate}`) ?? [];
    const style = { "--heat": `${evasions(rows) && 15 + (evasions(rows) / most) * 85}%` };
    return h(
      "i",
      { ...described(summary(`${gate}, ${hour}:00`, rows)), style },
      evasions(rows) > 0 && most < 1000 && evasions(rows),
    );
  };
  const rows = gates.map(({ gate }) => [h("b", {}, gate), hours.map((hour) => square(gate, hour))]);
  return h(
    ".heat",
    {},
    rows,
    h("b"),
    hours.map((hour) => h("small", {}, hour % 3 === 0 && String(hour).padStart(2, "0"))),
  );
}

function accuracy(reviews) {
  if (!reviews.length)
    return h("p.muted", {}, "Confirm or dismiss some alerts, and this shows how many were right.");
  return reviews.map(({ alert, confirmed, dismissed }) => {
    const share = confirmed / (confirmed + dismissed);
    return h(
      ".opinion",
      {},
      h("b", {}, KINDS[alert]),
      h(
        "span",
        {},
        h("b", {}, percent(share)),
        h("small", {}, ` · ${count(confirmed)} of ${count(confirmed + dismissed)} confirmed`),
      ),
      h(".bar", {}, h("i", { "data-kind": alert, style: { width: `${share * 100}%` } })),
    );
  });
}

function tiles(gates, reviews) {
  const [right, wrong] = [sum(reviews, "confirmed"), sum(reviews, "dismissed")];
  const tile = (name, value, remark) => card(name, h("p.figure", {}, value), h("small", {}, remark));
  return h(
    ".tiles",
    {},
    tile("Passages", count(sum(gates, "passages")), "in both directions"),
    tile("Evasions", count(evasions(gates)), "alerts not dismissed"),
    tile("Evasion rate", rate(gates), `${plural(sum(gates, "withheld"), "alert")} withheld`),
    tile(
      "Right alerts",
      right + wrong ? percent(right / (right + wrong)) : "–",
      `of ${count(right + wrong)} reviewed`,
    ),
  );
}

export function chartsPage(element, signal) {
  const body = h(".stack");
  const download = h("a.button", {}, icon("download"), "CSV");
  const tabs = Object.entries(RANGES).map(([name, days]) => h("button", { onclick: () => load(days) }, name));
  fill(
    element,
    h("header", {}, h("h1", {}, "Fare evasion"), h(".all", {}, h(".segments", {}, tabs), download)),
    body,
  );
  let chosen;

  async function load(days) {
    chosen = days;
    const { since: roughly, until } = lastDays(days);
    const hours = await get("counts", { since: roughly, by: "hour" });
    const since = hours[0]?.hour; // Counts are of whole hours, and the reviews and the CSV must match them.
    const [cells, reviews] = await Promise.all([
      get("counts", { since, by: ["gate", "hour_of_day"] }),
      get("counts/reviews", { since }),
    ]);
    if (chosen !== days) return;
    tabs.forEach((tab) => tab.setAttribute("aria-pressed", RANGES[tab.textContent] === days));
    download.href = address("alerts.csv", { since });
    if (!hours.length)
      return fill(body, h(".empty", {}, icon("charts"), h("p", {}, "Nobody has passed yet.")));
    const totals = ([gate, rows]) => ({
      gate,
      ...Object.fromEntries(
        ["passages", "withheld", ...Object.keys(KINDS)].map((key) => [key, sum(rows, key)]),
      ),
    });
    const gates = [...Map.groupBy(cells, ({ gate }) => gate)].map(totals);
    fill(
      body,
      tiles(gates, reviews),
      card(days === 1 ? "By hour" : "By day", overTime(hours, until, days)),
      h(
        ".columns",
        {},
        card("By gate", byGate(gates)),
        card("Reviewed alerts that were right", accuracy(reviews)),
      ),
      isDate(until) && card("By gate and hour of the day", heatMap(cells, gates)),
    );
  }

  const timer = setInterval(() => load(chosen), 30_000);
  signal.addEventListener("abort", () => clearInterval(timer));
  load(1);
}
