// One alert: its evidence, the reason, each model's opinion, and the reviewer's decision.
import { card, fill, h, icon, options, pill, toast } from "./dom.js";
import { showEvidence } from "./evidence.js";
import { alertPath, call, mayReview } from "./server.js";
import { BEHAVIOURS, KINDS, LABELS, ago, capital, isDate, percent, stamp } from "./words.js";

const DECISIONS = [
  { key: "c", text: "Confirm", action: "confirm", look: ".confirm" },
  {
    key: "d",
    text: "Dismiss",
    action: "dismiss",
    label: "normal",
    look: ".dismiss",
    title: "It was a false alarm",
  },
  {
    key: "a",
    text: "On my way",
    action: "acknowledge",
    title: "Tell colleagues that you are going to the gate",
  },
  {
    key: "e",
    text: "Exempt",
    action: "dismiss",
    label: "exempt",
    title: "Dismiss: staff, a child, or let through",
  },
  {
    key: "u",
    text: "Unclear",
    action: "dismiss",
    label: "unclear",
    title: "Dismiss: the evidence does not show",
  },
];

function opinion({ model, votes, probabilities }) {
  const shares = Object.entries(probabilities);
  const [best, share] = shares.reduce((a, b) => (b[1] > a[1] ? b : a), ["nothing", 0]);
  const name = (kind) => BEHAVIOURS[kind] ?? kind;
  const parts = shares.map(([kind, value]) =>
    h("i", {
      "data-kind": kind,
      title: `${name(kind)}: ${percent(value)}`,
      style: { width: `${value * 100}%` },
    }),
  );
  return h(
    ".opinion",
    {},
    h("span", {}, h("b", {}, model), !votes && h("small", {}, " advises only")),
    h("span", {}, `${name(best)} `, h("b", {}, percent(share))),
    h(".bar", {}, parts),
  );
}

function history({ status, reviewer, reviewed, label, note }) {
  if (!reviewer) return null;
  const what = `${capital(status)} by ${reviewer}${label ? `: ${LABELS[label].toLowerCase()}` : ""} · `;
  return [h("p.muted", {}, what, ago(reviewed)), note && h("blockquote", {}, note)];
}

export function showDetail(element, alert, onReviewed, signal) {
  const [status, record, evidence] = [h("span"), h(".record"), h(".evidence")];
  const note = h("input", { placeholder: "Add a note", "aria-label": "Note", maxlength: 2000 });
  const kind = h("select", { "aria-label": "Confirm as" }, options(Object.entries(KINDS)));
  kind.value = alert.label in KINDS ? alert.label : alert.alert;
  let busy = false;

  async function decide({ action, label = action === "confirm" ? kind.value : undefined }) {
    if (busy) return;
    busy = true;
    try {
      const body = { label, note: note.value || undefined };
      const result = await call("POST", alertPath(alert.id, `/${action}`), { body });
      const again = h("a", { href: `#/alerts/${encodeURIComponent(alert.id)}` }, "Open");
      toast(`${capital(result.status)}: ${KINDS[alert.alert].toLowerCase()} at ${alert.gate}`, again);
      onReviewed(result);
    } finally {
      busy = false;
    }
  }

  const buttons = DECISIONS.map((decision) => {
    const { key, text, title, look = "" } = decision;
    const attributes = { title, "aria-keyshortcuts": key, onclick: () => decide(decision) };
    return h(`button${look}`, attributes, text, h("kbd", { "aria-hidden": "true" }, key.toUpperCase()));
  });
  const withheld = alert.status === "withheld";
  const reviewable = mayReview() && !withheld;
  const when = isDate(alert.time) ? stamp(alert.time) : `${stamp(alert.time)} into the recording`;
  const facts = [when, alert.direction === "in" ? "entering" : "leaving", alert.camera].join(" · ");
  const opinions = alert.opinions.length
    ? alert.opinions.map(opinion)
    : h("p.muted", {}, "No model could read it.");

  fill(
    element,
    h(
      "header",
      { "data-kind": alert.alert },
      h("a.button.quiet.back", { href: "#/alerts", "aria-label": "Back to the list" }, icon("back")),
      h("span.mark", {}, icon(alert.alert)),
      h(
        ".what",
        {},
        h("h1", {}, KINDS[alert.alert], h("span", {}, ` at ${alert.gate}`)),
        h("p.muted", {}, facts),
      ),
      status,
    ),
    evidence,
    h(
      ".columns",
      {},
      card(withheld ? "Why it was withheld" : "Why it was raised", h("p.reason", {}, alert.reason), record),
      card("What the models saw", opinions),
    ),
    reviewable && h(".remarks", {}, note, h("label", {}, "Confirm as", kind)),
    reviewable && h(".decisions", {}, buttons),
  );

  function update(latest) {
    fill(status, pill(latest.status, capital(latest.status)));
    fill(record, history(latest));
    DECISIONS.forEach(({ action }, index) => {
      buttons[index].disabled = action === "acknowledge" && latest.status !== "new";
    });
  }

  update(alert);
  const keys = reviewable
    ? Object.fromEntries(DECISIONS.map(({ key }, index) => [key, () => buttons[index].click()]))
    : {};
  keys.n = () => note.focus();
  keys.p = showEvidence(evidence, alert, signal);
  return { update, keys };
}
