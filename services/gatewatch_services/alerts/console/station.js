// Each gate's mode, each camera's health, the fare feed and the destinations.
import { card, h, icon, pill, refill, table, toast } from "./dom.js";
import { call, get, lastDays, mayReview, news, refreshStation, state } from "./server.js";
import { ago, capital, count, evasions, plural, sum } from "./words.js";

const MODES = ["normal", "open", "emergency", "maintenance"];
const CAMERA_STATES = {
  running: ["good", "Watching"],
  waiting: ["idle", "Waiting"],
  silent: ["bad", "Silent"],
  ended: ["idle", "Recording ended"],
};

// All that keeps an alert from being raised or from arriving, as sentences.
export function problems() {
  const { gates, faults, destinations, disk_low: diskLow } = state.station;
  const held = MODES.slice(1).flatMap((mode) => {
    const names = gates.filter((gate) => gate.mode === mode).map(({ gate }) => gate);
    const who = names.length === 1 ? `${names[0]} is` : `${names.length} gates are`;
    return names.length ? [`${who} in ${mode} mode: alerts there are withheld.`] : [];
  });
  return [
    ...held,
    ...faults.map(({ subject, reason }) => `${subject}: ${reason}`),
    ...destinations
      .filter(({ error }) => error)
      .map((d) => `${d.name} has yet to take ${plural(d.backlog, "event")}.`),
    ...(diskLow ? ["The disk is nearly full: alerts are stored without evidence."] : []),
  ];
}

async function setMode(gates, mode) {
  await call("PUT", "modes", { body: { gates, mode } });
  toast(`${gates.length === 1 ? gates[0] : "All gates"}: ${mode} mode`);
  await refreshStation();
}

function modeButtons(gates, label) {
  const names = gates.map(({ gate }) => gate);
  const buttons = MODES.map((mode) => {
    const attributes = {
      "aria-pressed": String(gates.every((gate) => gate.mode === mode)),
      "data-key": `${mode} ${label}`,
      "data-mode": mode,
      disabled: !mayReview(),
      onclick: () => setMode(names, mode),
    };
    return h("button", attributes, capital(mode));
  });
  return h(".segments", { role: "group", "aria-label": `Mode of ${label}` }, buttons);
}

function tally(rows) {
  const figures = {
    "passages in 24 h": sum(rows, "passages"),
    evasions: evasions(rows),
    withheld: sum(rows, "withheld"),
  };
  return Object.entries(figures).map(([name, number]) => h("p", {}, h("b", {}, count(number)), h("small", {}, name)));
}

function gateCard(gate, counts) {
  const normal = gate.mode === "normal";
  return h(
    "section.card.gate",
    { "data-mode": gate.mode },
    h(
      "header",
      {},
      icon("station"),
      h("h3", {}, gate.gate),
      normal ? pill("good", "Alerts on") : pill("warn", "Alerts withheld"),
    ),
    h("p.muted", {}, `${gate.camera} · last passage `, ago(gate.last_passage)),
    h(".tally", {}, tally(counts.filter((row) => row.gate === gate.gate))),
    modeButtons([gate], gate.gate),
    gate.set_by && h("p.muted", {}, `Set by ${gate.set_by} · `, ago(gate.since)),
  );
}

function sources({ cameras, has_fares: hasFares, last_fare: lastFare, faults }) {
  const rows = cameras.map(({ id, state: condition, seen, fault }) => [
    id,
    fault ? pill("bad", "Moved") : pill(...CAMERA_STATES[condition]),
    ago(seen),
  ]);
  const silent = faults.some(({ kind }) => kind === "fare_feed_silent");
  const feed = silent ? ["bad", "Silent"] : lastFare == null ? ["idle", "Waiting"] : ["good", "Live"];
  rows.push(["Fare feed", hasFares ? pill(...feed) : pill("idle", "None"), hasFares && ago(lastFare)]);
  return table(["Source", "State", "Last heard"], rows);
}

function deliveries(destinations) {
  if (!destinations.length)
    return h(
      "p.muted",
      {},
      "Alerts go only to this console. The site file can add webhooks, MQTT and syslog.",
    );
  const rows = destinations.map(({ name, kind, backlog, delivered, error }) => [
    [name, h("small", {}, ` ${kind}`)],
    error
      ? [pill("bad", "Failing"), h("small", {}, ` ${error}`)]
      : pill(delivered ? "good" : "idle", delivered ? "Delivering" : "Ready"),
    count(backlog),
    delivered ? ago(delivered) : "",
  ]);
  return table(["Destination", "State", "Waiting", "Last sent"], rows);
}

export function stationPage(element, signal) {
  let pressing = false;
  let counts = [];
  function draw() {
    if (pressing) return; // A button that is replaced between press and release never gets its click.
    const { station } = state;
    const troubles = problems().map((text) => h("li", {}, text));
    refill(
      element,
      h(
        "header",
        {},
        h("h1", {}, "Station"),
        mayReview() && h(".all", {}, "All gates", modeButtons(station.gates, "all gates")),
      ),
      troubles.length > 0 && card("Needs attention", h("ul", {}, troubles)),
      h(".gates", {}, station.gates.map((gate) => gateCard(gate, counts))),
      h(
        ".columns",
        {},
        card("Cameras and fares", sources(station)),
        card("Delivery", deliveries(station.destinations)),
      ),
    );
  }
  addEventListener("pointerdown", () => (pressing = true), { signal });
  for (const end of ["pointerup", "pointercancel"])
    addEventListener(end, () => (pressing = false), { signal });
  async function recount() {
    draw();
    if (!state.connected) return;
    counts = await get("counts", { since: lastDays(1).since });
    draw();
  }
  news.addEventListener("station", recount, { signal });
  recount();
}
