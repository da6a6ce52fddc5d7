const REFRESH_MILLISECONDS = 3000;
const COLOURS = ["#3f74f2", "#ec7d2b", "#22a06b", "#c95bd0", "#d4a514", "#17a8c2", "#e5534b", "#8b7bf0", "#7f8b52", "#8c95a6"];
const find = (selector, within = document) => within.querySelector(selector);
const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];

function filterRuns() {
  const words = find("#filter").value.normalize().toLowerCase().split(/\s+/);
  const rows = findAll("#runs tbody tr");
  for (const row of rows) {
    const text = row.textContent.normalize().toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  if (rows.length) find("#nothing").hidden = rows.some((row) => !row.hidden);
  const ticked = findAll("#runs :checked").length;
  Object.assign(find("#runs button"), { disabled: !ticked, textContent: ticked ? `Compare ${ticked}` : "Compare" });
}

// The server renders every page. Parts marked data-live are swapped when it renders them differently.
const rendered = new Map(findAll("[data-live]").map((part) => [part.dataset.live, part.innerHTML]));

async function refreshParts() {
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  for (const fresh of findAll("[data-live]", page)) {
    const part = find(`[data-live="${fresh.dataset.live}"]`);
    const isInUse = part?.matches(":has(select:focus, input:not([type=checkbox]):focus)");
    if (!part || isInUse || rendered.get(fresh.dataset.live) === fresh.innerHTML) continue;
    rendered.set(fresh.dataset.live, fresh.innerHTML);
    const ticked = new Set(findAll("input:checked", part).map((box) => box.value));
    const typed = findAll("select, input:not([type=checkbox])", part).map((field) => [field.name, field.value]);
    part.replaceChildren(...fresh.childNodes);
    for (const box of findAll("[type=checkbox]", part)) box.checked = ticked.has(box.value);
    for (const [name, value] of typed) {
      const field = find(`[name="${name}"]`, part);
      if (field) field.value = value;
      if (field?.selectedIndex < 0) field.selectedIndex = 0;
    }
  }
  if (find("#runs")) filterRuns();
}

let runs = [];

async function refreshCurves() {
  const query = new URLSearchParams(JSON.parse(find("#curves").dataset.runs).map((name) => ["run", name]));
  const response = await fetch(`private/curves?${query}`);
  const fresh = response.ok ? await response.json() : runs;
  if (runs.length && JSON.stringify(fresh) === JSON.stringify(runs)) return;
  runs = fresh;
  drawCurves();
}

function drawCurves() {
  const card = find("#curves"), charts = find(".charts", card), axis = find("#axis").value;
  const colour = (at) => COLOURS[at % COLOURS.length];
  const names = [...new Set(runs.flatMap((run) => Object.keys(run.curves)))];
  find(".empty", card).hidden = names.length > 0;
  find(".legend", card).replaceChildren(...(runs.length > 1 ? runs : []).map((run, at) => {
    const key = element("span", {}, run.name);
    key.style.setProperty("--colour", colour(at));
    return key;
  }));
  const boxes = names.map((name) => [...charts.children].find((box) => box.firstChild.textContent === name)
    || element("div", {}, element("h3", {}, name), element("div", { className: "plot" })));
  charts.replaceChildren(...boxes);
  const grid = { gridcolor: getComputedStyle(card).borderTopColor, zeroline: false, automargin: true, nticks: 5 };
  names.forEach((name, place) => {
    const traces = runs.flatMap(({ name: run, curves }, at) => (Object.hasOwn(curves, name) ? [{
      x: curves[name][axis], y: curves[name].value, line: { color: colour(at), width: 2 }, marker: { size: 4 },
      mode: curves[name].value.length < 25 ? "lines+markers" : "lines",
      name: run.replaceAll("&", "&amp;").replaceAll("<", "&lt;"), // Plotly reads tags in names
      hovertemplate: "%{y:.4~g} at %{x}",
    }] : []));
    Plotly.react(boxes[place].lastChild, traces, {
      margin: { t: 6, r: 6, b: 24, l: 36 }, showlegend: false, uirevision: axis, hoverlabel: { namelength: -1 },
      paper_bgcolor: "transparent", plot_bgcolor: "transparent", xaxis: { ...grid, showgrid: false }, yaxis: { ...grid },
      font: { color: getComputedStyle(find("label", card)).color, size: 11, family: getComputedStyle(card).fontFamily },
    }, { displayModeBar: false, responsive: true });
  });
}

async function tryModel(event) {
  event.preventDefault();
  find("#notes").textContent = "Predicting…";
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(Object.fromEntries(new FormData(find("#try")))) };
  const answer = await fetch("private/try", request).then((response) => response.json()).catch(() => ({ detail: "The server does not answer." }));
  find("#notes").textContent = answer.detail ?? answer.notes.join(" ");
  const rows = (answer.nbest ?? []).map(([text, score], at) => element("tr", { className: at ? "" : "best" },
    element("td", { className: "text" }, text), element("td", { className: "number dim" }, score?.toFixed(3) ?? "")));
  const heading = element("tr", {}, element("th", {}, "output"), element("th", { className: "number" }, "score"));
  find("#nbest").replaceChildren(...(rows.length ? [heading, ...rows] : []));
  const chosen = Object.fromEntries(findAll("#attention select").map((select) => [select.name, select.value]));
  find("#attention").replaceChildren();
  if (answer.attention?.length) showAttention(find("#attention"), answer.attention, chosen);
}

async function keepFresh(isFirst) {
  try {
    if (isFirst || !document.hidden) await Promise.all([isFirst || refreshParts(), find("#curves") && refreshCurves()]);
    find("#offline").hidden = true;
  } catch {
    find("#offline").hidden = false;
  }
  setTimeout(keepFresh, REFRESH_MILLISECONDS);
}

find("#runs")?.addEventListener("input", filterRuns);
find("#runs")?.addEventListener("submit", (event) => find("#runs :checked") || event.preventDefault());
find("#axis")?.addEventListener("change", drawCurves);
find("#try")?.addEventListener("submit", tryModel);
find("#try textarea")?.addEventListener("keydown", (event) => {
  // While Hangul is being composed, Enter only ends the syllable.
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) tryModel(event);
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => find("#curves") && drawCurves());
addEventListener("pageshow", () => find("#runs") && filterRuns());
addEventListener("DOMContentLoaded", () => keepFresh(true)); // by then the chart library is there
