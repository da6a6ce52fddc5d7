// The charts. Their library is large, so it is fetched only for a page that has one.
const COLOURS = ["#3f74f2", "#ec7d2b", "#22a06b", "#c95bd0", "#d4a514", "#17a8c2", "#e5534b", "#8b7bf0", "#7fb82b", "#8c95a6", "#9c6644", "#f78fb8"];
const colour = (at) => COLOURS[at] ?? `hsl(${Math.round(at * 137.5) % 360}, 55%, 45%)`;
let library = null, runs = [], drawn = "", isFetching = false;

const loadLibrary = () => (library ??= new Promise((onload, fail) => {
  const onerror = () => fail((library = null));
  document.head.append(element("script", { src: "private/plotly.js", onload, onerror }));
}));

function plot(box, traces, layout) {
  const card = getComputedStyle(box.closest(".card"));
  const grid = { gridcolor: card.borderTopColor, zeroline: false, automargin: true, nticks: 5 };
  Plotly.react(box, traces, {
    margin: { t: 6, r: 6, b: 24, l: 36 }, showlegend: false, hoverlabel: { namelength: -1 },
    paper_bgcolor: "transparent", plot_bgcolor: "transparent",
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger scrolls the page instead
    font: { color: getComputedStyle(find("#curves label")).color, size: 11, family: card.fontFamily },
    ...layout, xaxis: { ...grid, showgrid: false, ...layout.xaxis }, yaxis: { ...grid, ...layout.yaxis },
  }, { displayModeBar: false, responsive: true });
}

const asText = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;"); // Plotly reads tags in names

function drawCurves() {
  const charts = find("#curves .charts"), axis = find("#axis").value;
  const titles = [...new Set(runs.flatMap((run) => Object.keys(run.curves)))];
  const keys = (runs.length > 1 ? runs : []).map((run, at) => element("span", { style: `--colour: ${colour(at)}` }, run.name));
  if (runs.some((run) => Object.values(run.curves).some((lines) => lines.averaged))) {
    keys.push(element("span", { className: "averaged" }, "averaged weights"));
  }
  find("#curves .legend").replaceChildren(...keys);
  const boxes = titles.map((title) => [...charts.children].find((box) => box.firstChild.textContent === title)
    || element("div", {}, element("h3", {}, title), element("div", { className: "plot" })));
  charts.replaceChildren(...boxes);
  titles.forEach((title, place) => plot(boxes[place].lastChild, runs.flatMap(({ name, curves }, at) =>
    Object.entries(Object.hasOwn(curves, title) ? curves[title] : {}).map(([line, points]) => ({
      x: points[axis], y: points.value, name: asText(line === "own" ? name : `${name}, averaged`),
      mode: points.value.length < 25 || line !== "own" ? "lines+markers" : "lines", hovertemplate: "%{y:.4~g} at %{x}",
      line: { color: colour(at), width: 2, dash: line === "own" ? "solid" : "dot" },
      marker: line === "own" ? { size: 4 } : { size: 7, symbol: "circle-open" },
    }))), { uirevision: axis }));
}

function drawLearningCurve() {
  const { title, size, value, low, high } = JSON.parse(find("#learning").dataset.points);
  const error_y = { array: high.map((each, at) => each - value[at]), arrayminus: low.map((each, at) => value[at] - each) };
  plot(find("#learning-plot"), [{ x: size, y: value, error_y, line: { color: colour(0) }, hovertemplate: "%{y:.4~g} from %{x} pairs<extra></extra>" }], {
    xaxis: { type: "log", tickvals: size, title: { text: "pairs to learn from" } }, yaxis: { title: { text: asText(title) } },
  });
}

function drawAll() {
  if (!window.Plotly || !find("#curves")) return;
  drawCurves();
  if (find("#learning")) drawLearningCurve();
}

async function refreshCurves() {
  if (!find("#curves") || isFetching) return;
  isFetching = true;
  try {
    const query = new URLSearchParams(JSON.parse(find("#curves").dataset.runs).map((name) => ["run", name]));
    const [text] = await Promise.all([fetch(`private/curves?${query}`).then((response) => response.text()), loadLibrary()]);
    const wanted = text + find("#learning")?.dataset.points;
    if (wanted === drawn && find("#curves .plot")) return;
    [runs, drawn] = [JSON.parse(text), wanted];
    drawAll();
  } catch (problem) {
    console.warn("The curves could not be refreshed.", problem); // the next refresh tries again
  } finally {
    isFetching = false;
  }
}

addEventListener("refreshed", refreshCurves);
addEventListener("change", (event) => event.target.id === "axis" && drawAll());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
refreshCurves();
