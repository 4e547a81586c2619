// Signing in, the frame round the pages, and which page is shown.
import { accountPage, adminPage } from "./accounts.js";
import { chartsPage } from "./charts.js";
import { field, fill, form, h, icon, toast } from "./dom.js";
import { alertsPage } from "./feed.js";
import { call, follow, get, news, refreshStation, state } from "./server.js";
import { problems, stationPage } from "./station.js";
import { KINDS, capital } from "./words.js";

// A page fills its element, listens until its signal aborts, and may return a function that takes the
// rest of the address.
const PAGES = {
  alerts: alertsPage,
  station: stationPage,
  charts: chartsPage,
  admin: adminPage,
  account: accountPage,
};

const root = document.getElementById("app");
const brand = () => h(".brand", {}, h("img", { src: "console/logo.svg", alt: "" }), h("b", {}, "Gatewatch"));
let session = new AbortController();

function showSignIn(trouble = "") {
  session.abort();
  document.title = "Gatewatch";
  const message = h("p.trouble", { role: "alert" }, trouble);
  const submit = (body) =>
    call("POST", "session", { body }).then(enter, (error) => fill(message, error.message));
  const fields = form(
    submit,
    field("Name", { name: "name", autocomplete: "username", autocapitalize: "none" }),
    field("Password", { name: "password", type: "password", autocomplete: "current-password" }),
    message,
    h("button.primary", {}, "Sign in"),
  );
  fill(root, h("main.sign-in", {}, h(".card", {}, brand(), h("h1", {}, "Sign in to your station"), fields)));
  fields.elements.name.focus();
}

function soundButton(signal) {
  let audio = null;
  const toggle = () => {
    audio?.close();
    audio = audio ? null : new AudioContext();
    button.setAttribute("aria-pressed", Boolean(audio));
  };
  const label = "Sound for new alerts";
  const button = h("button.quiet", {
    "aria-pressed": "false",
    "aria-label": label,
    title: label,
    onclick: toggle,
  });
  const chime = ({ detail }) => {
    if (!audio || detail.type !== "gatewatch.alert.raised") return;
    const [tone, volume] = [
      new OscillatorNode(audio, { frequency: 880 }),
      new GainNode(audio, { gain: 0.2 }),
    ];
    volume.gain.setTargetAtTime(0, audio.currentTime, 0.15);
    tone.connect(volume).connect(audio.destination);
    tone.start();
    tone.stop(audio.currentTime + 0.8);
    navigator.vibrate?.(200);
  };
  news.addEventListener("alert", chime, { signal });
  return fill(button, icon("sound"));
}

async function enter(account) {
  state.account = account;
  await refreshStation();
  session.abort();
  session = new AbortController();
  const { signal } = session;
  const names = Object.keys(PAGES).filter((name) => name !== "admin" || account.role === "admin");
  const [badge, link, banner, main] = [
    h("span.badge"),
    h("span.link"),
    h("a.banner", { href: "#/station" }),
    h("main"),
  ];
  const tabs = names.map((name) =>
    h("a", { href: `#/${name}` }, icon(name), h("span", {}, capital(name)), name === "alerts" && badge),
  );
  const place = h("span.place", {}, state.station.station);
  fill(
    root,
    h("header.top", {}, brand(), place, h("nav", {}, tabs), link, soundButton(signal)),
    banner,
    main,
  );

  function showState() {
    const { unreviewed, station } = state.station;
    const [first, ...others] = problems();
    fill(badge, unreviewed > 0 && (unreviewed > 99 ? "99+" : unreviewed));
    fill(link, state.connected ? "Live" : "Reconnecting").dataset.state = state.connected ? "good" : "bad";
    fill(
      banner,
      first && [icon("warning"), h("span", {}, first), others.length > 0 && h("b", {}, `+${others.length}`)],
    );
    document.title = `${unreviewed ? `(${unreviewed}) ` : ""}${station} · Gatewatch`;
  }

  let page = {};
  function route() {
    const [, asked, rest = ""] = location.hash.split("/");
    const name = names.includes(asked) ? asked : "alerts";
    if (page.name !== name) {
      page.life?.abort();
      const [life, element] = [new AbortController(), h(`.page.${name}`)];
      fill(main, element);
      page = { name, life, show: PAGES[name](element, life.signal) };
      tabs.forEach((tab, index) => (tab.ariaCurrent = names[index] === name ? "page" : null));
    }
    page.show?.(decodeURIComponent(rest));
  }

  // Wherever the feed is out of sight, a new alert still shows.
  function announce({ detail: { type, data } }) {
    if (type !== "gatewatch.alert.raised" || main.querySelector(".feed")?.offsetParent) return;
    toast(
      `${KINDS[data.alert]} at ${data.gate}`,
      h("a", { href: `#/alerts/${encodeURIComponent(data.id)}` }, "Open"),
    );
  }

  news.addEventListener("station", showState, { signal });
  news.addEventListener("alert", announce, { signal });
  addEventListener("hashchange", route, { signal });
  signal.addEventListener("abort", () => page.life.abort());
  follow(signal);
  showState();
  route();
}

news.addEventListener("signed-out", () => showSignIn());
addEventListener("unhandledrejection", ({ reason }) => toast(reason.message));

const code = new URLSearchParams(location.hash.slice(1)).get("code");
if (code) history.replaceState(null, "", location.pathname);
get("session")
  .catch((error) => (code ? call("POST", "session/link", { body: { code } }) : Promise.reject(error)))
  .then(enter, (error) => showSignIn(code ? error.message : ""));
