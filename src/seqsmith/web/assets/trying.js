// The box for trying a model. It listens on the document, since a refresh may put the box there later.
const find = (selector, within = document) => within.querySelector(selector);
const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];
let question = null; // the one that is being answered

async function ask(route, body, signal) {
  // The second header shows the server that the page is its own, even behind a proxy.
  const headers = { "Content-Type": "application/json", "X-Requested-With": "seqsmith" };
  try {
    return await (await fetch(route, { method: "POST", headers, body: JSON.stringify(body), signal })).json();
  } catch {
    return { detail: "The server does not answer." };
  }
}

async function tryModel(form) {
  question?.abort();
  const { signal } = (question = new AbortController());
  const fields = Object.fromEntries(new FormData(form)), chat = find("#turns");
  const turns = findAll("#turns p").map((turn) => ({ role: turn.className, content: turn.textContent }));
  find("#notes").textContent = "Predicting…";
  const inputs = chat ? [...turns, { role: "user", content: fields.inputs }] : fields.inputs;
  const answer = await ask(form.dataset.route, { ...fields, inputs }, signal);
  if (signal.aborted) return;
  find("#notes").textContent = answer.detail ?? answer.warnings.map((each) => each.message).join(" ");
  const [found] = answer.predictions ?? [];
  if (!chat) {
    showCandidates(found?.nbest ?? [], answer.attention ?? []);
  } else if (found) {
    chat.append(element("p", { className: "user" }, fields.inputs), element("p", { className: "assistant" }, found.prediction));
    form.elements.inputs.value = form.elements.inputs.value.replace(fields.inputs, ""); // more may have been typed
  }
}

function showCandidates(candidates, attention) {
  const heading = (text) => element("tr", {}, element("th", {}, text), element("th", { className: "number" }, "score (0 is surest)"));
  find("#nbest").replaceChildren(...candidates.flatMap(({ prediction, score }, at) => [
    ...(at < 2 ? [heading(at ? "other candidates" : "output")] : []),
    element("tr", { className: at ? "" : "best" },
      element("td", { className: "text" }, prediction), element("td", { className: "number dim" }, score?.toFixed(3) ?? "")),
  ]));
  const chosen = Object.fromEntries(findAll("#attention select").map((select) => [select.name, select.value]));
  find("#attention").replaceChildren();
  if (attention.length) showAttention(find("#attention"), attention, chosen);
}

document.addEventListener("submit", (event) => {
  if (event.target.id !== "try") return;
  event.preventDefault();
  tryModel(event.target);
});
document.addEventListener("reset", () => {
  question?.abort();
  for (const part of findAll("#turns, #notes")) part.replaceChildren();
});
document.addEventListener("keydown", (event) => {
  // While Hangul is being composed, Enter only ends the syllable.
  if (!event.target.matches("#try textarea") || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  find("#try button").click();
});
