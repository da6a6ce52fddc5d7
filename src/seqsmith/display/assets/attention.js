// Text only ever goes in through textContent, so markup in the data stays text.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function meanOf(matrices) {
  return matrices[0].map((row, r) => row.map((_, c) => matrices.reduce((sum, each) => sum + each[r][c], 0) / matrices.length));
}

// One cell is chosen at a time, by the pointer, a touch or the arrow keys, and its weight is written below.
function heatmap(labelled, weights) {
  const heading = (text) => element("th", { scope: "col", className: text.length > 2 ? "long" : "" }, element("span", {}, text));
  const cells = weights.map((row) => row.map((weight) => element("td", { style: `--weight: ${weight}` })));
  const table = element("table", { className: "map" },
    element("tr", {}, element("th", { className: "corner" }), ...labelled.columns.map(heading)),
    ...cells.map((row, r) => element("tr", {}, element("th", { scope: "row" }, labelled.rows[r]), ...row)));
  const scroller = element("div", { className: "scroller", tabIndex: 0, role: "group", ariaLabel: "Weights" }, table);
  const readout = element("output", {}, "Point at a cell, or use the arrow keys, to read its weight.");
  let row = 0, column = 0;
  const choose = (r, c) => {
    if (!cells[r]?.[c]) return;
    cells[row][column].className = "";
    [row, column, cells[r][c].className] = [r, c, "chosen"];
    readout.textContent = `${labelled.rows[r]} → ${labelled.columns[c]}: ${weights[r][c].toFixed(3)}`;
  };
  for (const name of ["pointermove", "pointerdown"]) {
    table.addEventListener(name, ({ target }) => choose(target.parentNode.rowIndex - 1, target.cellIndex - 1));
  }
  scroller.addEventListener("focus", () => choose(row, column));
  scroller.addEventListener("keydown", (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    choose(row + move[0], column + move[1]);
    cells[row][column].scrollIntoView({ block: "nearest", inline: "nearest" });
  });
  return [scroller, readout];
}

// For "all", each item alone and by name. Otherwise one group, of which the mean is shown.
function groupsOf(items, choice, what) {
  if (choice === "all") return items.map((item, at) => [`, ${what} ${at + 1}`, [item]]);
  return [["", choice === "mean" ? items : items.slice(choice - 1, choice)]];
}

function figuresOf(record, kind, layerChoice, headChoice) {
  const labelled = record[kind];
  return groupsOf(labelled.weights, layerChoice, "layer").flatMap(([layerName, layers]) =>
    groupsOf([...labelled.weights[0].keys()], headChoice, "head").map(([headName, heads]) => {
      const matrices = layers.flatMap((layer) => heads.map((head) => layer[head]));
      const caption = element("figcaption", {}, element("b", {}, record.model + layerName + headName), element("span", { className: "dim" }, record.output));
      const lacking = element("p", { className: "dim" }, "This model has no such layer or head.");
      return element("figure", {}, caption, ...(matrices.length ? heatmap(labelled, meanOf(matrices)) : [lacking]));
    }));
}

function showAttention(container, records, start = {}) {
  const [kind, layer, head] = ["kind", "layer", "head"].map((name) => element("select", { name }));
  const maps = element("div", { className: "maps" });
  const offer = (select, count, wanted) => {
    const choices = ["mean", "all", ...Array.from({ length: count }, (_, at) => String(at + 1))];
    select.replaceChildren(...choices.map((value) => new Option(value)));
    select.value = count > 1 && choices.includes(String(wanted)) ? wanted : "mean";
    select.parentNode.hidden = count < 2;
  };
  const draw = (wanted) => {
    const having = records.filter((record) => record[kind.value].weights.length);
    offer(layer, Math.max(...having.map((record) => record[kind.value].weights.length)), wanted.layer);
    offer(head, Math.max(...having.map((record) => record[kind.value].weights[0].length)), wanted.head);
    maps.replaceChildren(...having.flatMap((record) => figuresOf(record, kind.value, layer.value, head.value)));
  };
  const kinds = Object.entries({ cross: "output → input", encoder: "input → input", decoder: "output → output" })
    .filter(([name]) => records.some((record) => record[name].weights.length));
  kind.append(...kinds.map(([name, text]) => new Option(text, name, false, name === start.kind)));
  const pickers = element("div", { className: "row" },
    kinds.length > 1 ? element("label", {}, "Attention", kind) : element("span", { className: "dim" }, "Alignment: where each output symbol comes from"),
    element("label", {}, "Layer", layer), element("label", {}, "Head", head),
    element("span", { className: "scale dim" }, "0", element("i"), "1"));
  pickers.addEventListener("change", () => draw({ layer: layer.value, head: head.value }));
  container.replaceChildren(pickers, maps);
  draw(start);
}
