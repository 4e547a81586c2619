// Fills the report page. Everything from the recording goes in as text, never as markup.
{
  const KINDS = {
    jump_over: ["Jumped over", "#fb7185"],
    sneak_under: ["Sneaked under", "#c084fc"],
    tailgate: ["Tailgated", "#fb923c"],
    unpaid: ["Unpaid", "#38bdf8"],
  };
  const COLUMNS = ["in", "out", ...Object.keys(KINDS), "withheld"];
  const report = JSON.parse(document.getElementById("data").textContent);
  const total = (columns) =>
    report.gates.reduce((sum, [, counts]) => columns.reduce((n, column) => n + (counts[column] ?? 0), sum), 0);

  // Times past 1973 are dates; earlier ones count from the start of the recording.
  function clock(seconds) {
    if (seconds > 1e8) return `${new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`;
    const tenths = Math.round(Math.abs(seconds) * 10);
    const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
    return `${seconds < 0 ? "-" : ""}${Math.floor(tenths / 600)}:${rest}`;
  }

  // Only the replays in view hold a canvas's memory or use the processor.
  const onScreen = new Map();
  const watcher = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) onScreen.get(target)(isIntersecting);
  });

  function card(finding) {
    const [title, colour] = KINDS[finding.alert ?? finding.withheld];
    const article = document.getElementById("card").content.firstElementChild.cloneNode(true);
    const [canvas, button, slider] = ["canvas", "button", "input"].map((tag) => article.querySelector(tag));
    const sureness = finding.behaviour === "normal" ? "" : ` · ${Math.min(100 * finding.confidence, 99.9).toFixed(1)}% sure`;
    article.style.setProperty("--kind", colour);
    article.querySelector("h3").textContent = title;
    article.querySelector(".where").textContent =
      `${finding.gate} · ${finding.direction} · ${clock(finding.time)}${sureness}`;
    article.querySelector(".reason").textContent = finding.reason;
    canvas.ariaLabel = `Replay: ${title} at ${finding.gate}`;
    slider.max = finding.replay.person.length - 1;

    let replay = null;
    const run = (playing) => {
      replay?.[playing ? "play" : "pause"]();
      button.textContent = playing ? "Pause" : "Play";
    };
    button.onclick = () => run(!replay?.playing);
    slider.oninput = () => {
      run(false);
      replay?.seek(slider.valueAsNumber);
    };
    onScreen.set(article, (visible) => {
      replay?.destroy();
      canvas.width = 0;
      const onFrame = (frame) => (slider.value = frame);
      replay = visible ? GatewatchReplay.mount(canvas, finding.replay, { colour, onFrame }) : null;
      run(visible && !matchMedia("(prefers-reduced-motion: reduce)").matches);
    });
    watcher.observe(article);
    return article;
  }

  document.title = `Gatewatch: ${report.station}`;
  document.querySelector("h1").textContent = report.station;
  const alerts = total(Object.keys(KINDS));
  document.getElementById("totals").textContent = `Passages: ${total(["in", "out"])} · Alerts: ${alerts}`;
  for (const [gate, counts] of report.gates) {
    const row = document.querySelector("tbody").insertRow();
    for (const value of [gate, ...COLUMNS.map((column) => counts[column] ?? 0)]) row.insertCell().textContent = value;
  }
  for (const [id, key, count] of [["alerts", "alert", alerts], ["withheld", "withheld", total(["withheld"])]]) {
    const section = document.getElementById(id);
    const findings = report.findings.filter((finding) => finding[key]);
    section.querySelector("div").append(...findings.map(card));
    section.querySelector("span").textContent =
      findings.length < count ? `the first ${findings.length} of ${count}` : count;
  }
}
