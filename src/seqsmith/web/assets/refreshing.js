// The server renders every page. An open page is changed in place to match, so that typing and focus survive.
const REFRESH_MILLISECONDS = 3000;
let rendered = "";

const keyOf = (node) => `${node.nodeName} ${node.id} ${node.dataset?.key}`;

function match(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return node;
  }
  if (node.hasAttribute("data-own")) return node;
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  const spare = Map.groupBy(node.childNodes, keyOf);
  const children = [...fresh.childNodes].map((child) => {
    const old = spare.get(keyOf(child))?.shift();
    return old ? match(old, child) : child;
  });
  for (const old of [...spare.values()].flat()) old.remove();
  let place = node.firstChild;
  for (const child of children) {
    if (child === place) place = place.nextSibling;
    else node.insertBefore(child, place);
  }
  return node;
}

async function refresh() {
  const text = await (await fetch(location.href)).text();
  if (text !== rendered) {
    // What is not one of our pages, such as a proxy's error, has no <main>, and counts as no answer.
    const page = new DOMParser().parseFromString(text, "text/html"), focused = document.activeElement;
    match(find("main"), find("main", page));
    [rendered, document.title] = [text, page.title];
    if (focused !== document.activeElement) focused.focus({ preventScroll: true }); // its row has moved
  }
  dispatchEvent(new Event("refreshed"));
}

async function keepFresh() {
  if (!document.hidden) find("#offline").hidden = await refresh().then(() => true, () => false);
  setTimeout(keepFresh, REFRESH_MILLISECONDS);
}

setTimeout(keepFresh, REFRESH_MILLISECONDS);
