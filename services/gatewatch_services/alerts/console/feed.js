// The list of alerts, beside the one that is open.
import { showDetail } from "./detail.js";
import { fill, h, icon, options, pill } from "./dom.js";
import { address, alertPath, get, news, state } from "./server.js";
import { KINDS, ago, capital } from "./words.js";

const PAGE = 50;
const MOST_ROWS = 500;
const VIEWS = {
  "To review": ["new", "acknowledged"],
  Reviewed: ["confirmed", "dismissed"],
  Withheld: ["withheld"],
};
const sideBySide = matchMedia("(min-width: 860px)");

const linkTo = (id) => `#/alerts/${encodeURIComponent(id)}`;

function row(alert) {
  const status =
    alert.status === "new" ? h("i.unread", { title: "New" }) : pill(alert.status, capital(alert.status));
  return h(
    "a.row",
    { href: linkTo(alert.id), "data-kind": alert.alert, "data-id": alert.id },
    h("span.mark", {}, icon(alert.alert)),
    h("span.what", {}, h("b", {}, KINDS[alert.alert]), h("span", {}, alert.gate)),
    h("span.when", {}, ago(alert.time), status),
  );
}

export function alertsPage(element, signal) {
  const filter = { status: VIEWS["To review"], gate: "", alert: "", text: "" };
  let alerts = [];
  let open = null;
  let loading = null;

  const list = h(".rows", { "aria-live": "polite", "aria-relevant": "additions" });
  const more = h("button.more", { hidden: true, onclick: () => load(alerts.at(-1)?.id) }, "Show older");
  const detail = h("article.detail");
  const download = h(
    "a.button.quiet",
    { title: "Download as CSV", "aria-label": "Download as CSV" },
    icon("download"),
  );
  const narrow = (change) => {
    Object.assign(filter, change);
    load();
  };
  const tabs = Object.entries(VIEWS).map(([name, status]) =>
    h("button", { onclick: () => narrow({ status }) }, name),
  );
  const chooser = (key, label, pairs) =>
    h(
      "select",
      { "aria-label": label, onchange: (e) => narrow({ [key]: e.target.value }) },
      options([["", label], ...pairs]),
    );
  const search = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search",
    maxlength: 200,
    oninput: (event) => narrow({ text: event.target.value }),
  });
  const gates = state.station.gates.map(({ gate }) => [gate, gate]);
  const filters = [
    search,
    chooser("gate", "All gates", gates),
    chooser("alert", "All kinds", Object.entries(KINDS)),
  ];
  const tools = [h(".tools", {}, h(".segments", {}, tabs), download), h(".tools", {}, filters)];
  fill(element, h("section.feed", { "aria-label": "Alerts" }, tools, h(".scroller", {}, list, more)), detail);

  const fits = (alert) =>
    filter.status.includes(alert.status) &&
    ["gate", "alert"].every((key) => !filter[key] || filter[key] === alert[key]) &&
    [alert.id, alert.gate, alert.reason, alert.note].some((text) =>
      text?.toLowerCase().includes(filter.text.toLowerCase()),
    );

  async function load(before) {
    const mine = (loading = { missed: [] });
    const page = await get("alerts", { ...filter, before, limit: PAGE });
    if (loading !== mine || signal.aborted) return;
    loading = null;
    alerts = before ? [...alerts, ...page] : page;
    more.hidden = page.length < PAGE;
    download.href = address("alerts.csv", filter);
    tabs.forEach((tab) => tab.setAttribute("aria-pressed", VIEWS[tab.textContent] === filter.status));
    fill(list, alerts.map(row));
    mine.missed.forEach(update);
    settle();
  }

  function update(alert) {
    loading?.missed.push(alert);
    if (open?.id === alert.id) open.view?.update(alert);
    const known = alerts.findIndex(({ id }) => id === alert.id);
    if (known >= 0) {
      alerts.splice(known, 1);
      list.children[known].remove();
      if (open?.id === alert.id) open.next = alerts[known] ?? alerts[known - 1];
    }
    const place = alerts.findIndex(({ time }) => time <= alert.time);
    if (fits(alert) && (place >= 0 || more.hidden)) {
      const added = row(alert);
      added.classList.toggle("fresh", known < 0);
      alerts.splice(place < 0 ? alerts.length : place, 0, alert);
      list.insertBefore(added, list.children[place] ?? null);
    }
    if (alerts.length > MOST_ROWS) {
      alerts.pop();
      list.lastChild.remove();
      more.hidden = false;
    }
  }

  // A new alert never replaces the open one: a key meant for one person must not judge another.
  function settle() {
    for (const child of list.children) child.ariaCurrent = child.dataset.id === open?.id ? "true" : null;
    if (!open && alerts.length && sideBySide.matches) location.replace(linkTo(alerts[0].id));
  }

  function reviewed(alert) {
    update(alert);
    if (open?.id === alert.id && !fits(alert)) {
      const next = sideBySide.matches && open.next;
      location.replace(next ? linkTo(next.id) : "#/alerts");
    }
    settle();
  }

  function step(by) {
    const next = list.children[alerts.findIndex(({ id }) => id === open?.id) + by];
    next?.focus();
    next?.click();
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input:not([type=range]), select, textarea")) {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    const key = event.key.toLowerCase();
    const moves = { j: () => step(1), k: () => step(-1), "/": () => search.focus() };
    const act = moves[key] ?? (!event.repeat && open?.view?.keys[key]);
    if (!act) return;
    event.preventDefault();
    act();
  }

  async function show(id) {
    open?.life.abort();
    const mine = (open = id ? { id, life: new AbortController() } : null);
    element.classList.toggle("opened", Boolean(id));
    fill(
      detail,
      !id && h(".empty", {}, icon("alerts"), h("p", {}, "New alerts appear here as they happen.")),
    );
    settle();
    if (!id) return;
    const alert = alerts.find((listed) => listed.id === id) ?? (await get(alertPath(id)).catch(leave));
    if (open === mine && !signal.aborted) mine.view = showDetail(detail, alert, reviewed, mine.life.signal);
  }

  function leave(error) {
    location.replace("#/alerts");
    throw error;
  }

  const onAlert = ({ detail: { data } }) => {
    update(data);
    settle();
  };
  news.addEventListener("alert", onAlert, { signal });
  addEventListener("keydown", onKey, { signal });
  signal.addEventListener("abort", () => open?.life.abort());
  load();
  return show;
}
