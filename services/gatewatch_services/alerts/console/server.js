// The API, the stream of events, and what the pages share of them.

export const state = { account: null, station: null, skew: 0, connected: false };

// Fires "station" when `state` has changed, "alert" with an alert's event, and "signed-out".
export const news = new EventTarget();
const tell = (name, detail) => news.dispatchEvent(new CustomEvent(name, { detail }));

export const mayReview = () => state.account.role !== "viewer";

export const HOUR = 3600;

// Up to the last passage, which for a recording may be long ago.
export function lastDays(days) {
  const passed = state.station.gates.map((gate) => gate.last_passage).filter((time) => time != null);
  const until = passed.length ? Math.max(...passed) : state.station.now;
  return { since: until - (days * 24 - 1) * HOUR, until };
}

export function address(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, values]) =>
    [values].flat().map((value) => [key, value]),
  );
  return `api/${path}?${new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""))}`;
}

export async function call(method, path, { query, body } = {}) {
  const headers = { "x-gatewatch-console": "1", ...(body && { "content-type": "application/json" }) };
  const response = await fetch(address(path, query), { method, headers, body: JSON.stringify(body) }).catch(
    () => {
      throw new Error("The alert service cannot be reached.");
    },
  );
  if (response.ok) return response.status === 204 ? null : response.json();
  if (response.status === 401 && !path.startsWith("session")) tell("signed-out");
  const { detail } = await response
    .json()
    .catch(() => ({ detail: `the server answered ${response.status}` }));
  throw new Error(`${detail[0].toUpperCase()}${detail.slice(1)}.`);
}

export const get = (path, query) => call("GET", path, { query });

export const alertPath = (id, rest = "") => `alerts/${encodeURIComponent(id)}${rest}`;

export async function refreshStation() {
  state.station = await get("station");
  state.skew = state.station.now - Date.now() / 1000;
  tell("station");
}

// Follows the station until `signal` aborts.
export function follow(signal) {
  let stream, pending;
  let after = state.station.latest_event;
  const setConnected = (connected) => {
    state.connected = connected;
    tell("station");
  };
  const refreshSoon = () => {
    pending ??= setTimeout(() => {
      pending = null;
      if (signal.aborted) return;
      // A browser retries a broken stream by itself, but not one that was answered with an error.
      const reconnect = () => stream.readyState === EventSource.CLOSED && !signal.aborted && connect();
      refreshStation().then(
        () => {
          reconnect();
          setConnected(stream.readyState === EventSource.OPEN);
        },
        () => setConnected(false),
      );
    }, 200);
  };
  function connect() {
    stream = new EventSource(address("events", { after }));
    stream.onopen = () => setConnected(true);
    stream.onerror = () => setConnected(false);
    stream.onmessage = ({ data, lastEventId }) => {
      after = lastEventId;
      const event = JSON.parse(data);
      if (event.type.startsWith("gatewatch.alert.")) tell("alert", event);
      refreshSoon();
    };
  }
  connect();
  const timer = setInterval(refreshSoon, 3000);
  signal.addEventListener("abort", () => {
    clearInterval(timer);
    stream.close();
  });
}
