// The skeleton replay, with the infrared clip in step beside it.
import { fill, h, icon } from "./dom.js";
import { alertPath, get, mayReview, state } from "./server.js";
import { span } from "./words.js";

const MARGIN = 24; // Sensor pixels round the person.
const STEADYING = 0.35; // Seconds.

async function loadFilm(id) {
  const film = await get(alertPath(id, "/infrared"));
  const decode = async (frame) => {
    const image = h("img", { src: frame.image });
    return image.decode().then(
      () => ({ ...frame, image }),
      () => null,
    );
  };
  return { ...film, frames: (await Promise.all(film.frames.map(decode))).filter(Boolean) };
}

// The mean of the boxes round the person within a moment of `frame`, so that the view follows them smoothly.
function viewOf(film, frame) {
  if (!frame.person) return frame.box;
  const near = film.frames.filter(({ time, person }) => person && Math.abs(time - frame.time) < STEADYING);
  const mean = (side) => near.reduce((total, { person }) => total + person[side], 0) / near.length;
  return [0, 1, 2, 3].map(mean);
}

// Each picture shows only a part of the sensor, which moves with the people.
function drawFilm(canvas, film, seconds) {
  const frame = film.frames.findLast(({ time }) => time <= seconds + 0.05) ?? film.frames[0];
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) =>
    Math.round(size * devicePixelRatio),
  );
  if (!frame || (canvas.shown === frame && canvas.width === width)) return;
  Object.assign(canvas, { width, height, shown: frame });
  const [left, top, right, bottom] = viewOf(film, frame);
  const scale = Math.min(width / (right - left + 2 * MARGIN), height / (bottom - top + 2 * MARGIN));
  const context = canvas.getContext("2d");
  context.translate(width / 2, height / 2);
  context.scale(scale, scale);
  context.translate(-(left + right) / 2, -(top + bottom) / 2);
  const sized = ([x, y, farX, farY], pad = 0) => [x - pad, y - pad, farX - x + 2 * pad, farY - y + 2 * pad];
  context.drawImage(frame.image, ...sized(frame.box));
  if (!frame.person) return;
  context.strokeStyle = getComputedStyle(canvas).getPropertyValue("--kind");
  context.lineWidth = (2 * devicePixelRatio) / scale;
  context.roundRect(...sized(frame.person, MARGIN / 3), 4);
  context.stroke();
}

// Returns a function that plays or pauses.
export function showEvidence(element, alert, signal) {
  const screens = h(".screens", {}, h("figure.blank"));
  const button = h("button.quiet", { onclick: toggle, "aria-keyshortcuts": "p" });
  const slider = h("input", {
    type: "range",
    min: 0,
    step: "any",
    "aria-label": "Position in the clip",
    oninput: scrub,
  });
  const infrared = h("canvas", { role: "img", "aria-label": "Infrared clip" });
  let replay, film;

  function showButton() {
    fill(button, icon(replay.playing ? "pause" : "play")).ariaLabel = replay.playing ? "Pause" : "Play";
  }

  function toggle() {
    if (!replay) return;
    replay[replay.playing ? "pause" : "play"]();
    showButton();
  }

  function scrub() {
    replay.pause();
    replay.seek(slider.valueAsNumber);
    showButton();
  }

  function showSkeleton(data) {
    const canvas = h("canvas", { role: "img", "aria-label": "Skeleton replay" });
    fill(screens, h("figure", {}, canvas, h("figcaption", {}, "Skeleton")));
    element.append(h(".transport", {}, button, slider));
    slider.max = data.person.length - 1;
    const onFrame = (frame) => {
      slider.value = frame;
      if (film) drawFilm(infrared, film, (frame - data.crossing) / data.rate);
    };
    const colour = getComputedStyle(element).getPropertyValue("--kind").trim();
    replay = GatewatchReplay.mount(canvas, data, { colour, onFrame });
    signal.addEventListener("abort", replay.destroy);
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) replay.play();
    showButton();
  }

  async function load() {
    const found = await get(alertPath(alert.id, "/evidence"), { replay: !replay });
    if (signal.aborted) return;
    if (found.replay) showSkeleton(found.replay);
    if (!replay) return fill(screens, h("figure.blank", {}, "No replay of this passage is kept."));
    if (!mayReview()) return;
    if (found.infrared_pending) return setTimeout(() => signal.aborted || load(), 1000);
    if (!found.infrared_expires) return;
    film = await loadFilm(alert.id);
    const life = span(found.infrared_expires - Date.now() / 1000 - state.skew);
    const caption = `${film.rendered ? "Simulated infrared" : "Infrared"} · deleted in ${life}`;
    screens.append(h("figure.infrared", {}, infrared, h("figcaption", {}, caption)));
    if (!replay.playing) replay.seek(slider.valueAsNumber);
  }

  fill(element, screens).dataset.kind = alert.alert;
  load();
  return toggle;
}
