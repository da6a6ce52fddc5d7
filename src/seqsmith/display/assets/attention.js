// Text only ever goes in through textContent, so markup in the data stays text.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function meanOf(matrices) {
  return matrices[0].map((row, r) => row.map((_, c) => matrices.reduce((sum, each) => sum + each[r][c], 0) / matrices.length));
}

function heatmap(labelled, layer, head) {
  const chosen = (list, choice) => (choice === "mean" ? list : list.slice(choice - 1, choice));
  const matrices = chosen(labelled.weights, layer).flatMap((heads) => chosen(heads, head));
  if (!matrices.length) return element("p", { className: "dim", textContent: "This model has no such layer or head." });
  const heading = (text) => element("th", { scope: "col", className: text.length > 2 ? "long" : "" }, element("span", {}, text));
  const rows = meanOf(matrices).map((weights, r) => {
    const cells = weights.map((weight, c) => {
      const cell = element("td", { title: `${labelled.rows[r]} → ${labelled.columns[c]}: ${weight.toFixed(3)}` });
      cell.style.setProperty("--weight", weight);
      return cell;
    });
    return element("tr", {}, element("th", { scope: "row" }, labelled.rows[r]), ...cells);
  });
  return element("table", { className: "map" }, element("tr", {}, element("th"), ...labelled.columns.map(heading)), ...rows);
}

function showAttention(container, records, start = {}) {
  const [kind, layer, head] = ["kind", "layer", "head"].map((name) => element("select", { name }));
  const maps = element("div", { className: "maps" });
  const offer = (select, count, wanted) => {
    const numbers = Array.from({ length: count }, (_, at) => String(at + 1));
    select.replaceChildren(...["mean", ...numbers].map((value) => new Option(value)));
    select.value = numbers.includes(String(wanted)) ? wanted : "mean";
  };
  const draw = (wanted) => {
    const shown = records.map((record) => record[kind.value]);
    offer(layer, Math.max(...shown.map((each) => each.weights.length)), wanted.layer);
    offer(head, Math.max(...shown.map((each) => each.weights[0]?.length ?? 0)), wanted.head);
    maps.replaceChildren(...records.map((record, at) => {
      const caption = element("figcaption", {}, element("b", {}, record.model), element("span", { className: "dim" }, record.output));
      return element("figure", {}, caption, heatmap(shown[at], layer.value, head.value));
    }));
  };
  kind.append(new Option("output → input", "cross"), new Option("input → input", "encoder"), new Option("output → output", "decoder"));
  for (const option of [...kind.options]) {
    if (records.every((record) => !record[option.value].weights.length)) option.remove();
  }
  kind.value = start.kind || "cross";
  const pickers = element("div", { className: "row" }, element("label", {}, "Attention", kind), element("label", {}, "Layer", layer), element("label", {}, "Head", head));
  pickers.addEventListener("change", () => draw({ layer: layer.value, head: head.value }));
  container.replaceChildren(pickers, maps);
  draw(start);
}
