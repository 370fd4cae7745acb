// Keeps a page current. It asks for itself again, which checks the viewer's rights
// anew and holds no connection open, and changes only the nodes that differ, so that
// focus, selection, scrolling and open folds stay as they are.

const EVERY_MS = 1500;
const SLOWEST_MS = 30000;
// A page that nothing changes asks less and less often, down to this.
const QUIET_MS = 6000;

function morph(from, to) {
  if (from.nodeName !== to.nodeName || from.id !== to.id) {
    from.replaceWith(to);
  } else if (from.nodeType !== Node.ELEMENT_NODE) {
    if (from.nodeValue !== to.nodeValue) from.nodeValue = to.nodeValue;
  } else if (!from.isEqualNode(to)) {
    copyAttributes(from, to);
    // The children of data-keep belong to another script, or to the person typing.
    if (!from.hasAttribute("data-keep")) morphChildren(from, to);
  }
}

function copyAttributes(from, to) {
  const isTheViewers = (name) => name === "open" && from.nodeName === "DETAILS";
  for (const name of from.getAttributeNames()) {
    if (!to.hasAttribute(name) && !isTheViewers(name)) from.removeAttribute(name);
  }
  for (const { name, value } of to.attributes) {
    if (from.getAttribute(name) !== value && !isTheViewers(name)) from.setAttribute(name, value);
  }
}

const summaryOf = (node) => (node.nodeName === "DETAILS" && !node.id ? `fold ${node.firstElementChild?.textContent}` : "");

// A node is known by its id. A fold without one is known by its summary, if just one
// has that before and after. Every other node is matched by its place.
function keysBetween(from, to) {
  const sides = [from, to].map((parent) => [...parent.children].map(summaryOf).filter(Boolean));
  const isUnique = (summary) => sides.every((all) => all.includes(summary) && all.indexOf(summary) === all.lastIndexOf(summary));
  return (node) => node.id || (isUnique(summaryOf(node)) ? summaryOf(node) : "");
}

function morphChildren(from, to) {
  const keyOf = keysBetween(from, to);
  const wanted = [...to.childNodes];
  const wantedKeys = new Set(wanted.map(keyOf).filter(Boolean));
  const byKey = new Map([...from.children].filter(keyOf).map((node) => [keyOf(node), node]));
  let cursor = from.firstChild;
  const dropCursor = () => {
    const gone = cursor;
    cursor = cursor.nextSibling;
    gone.remove();
  };
  for (const node of wanted) {
    const kept = byKey.get(keyOf(node));
    // Moving a node would take its focus, so what stands before it goes instead.
    while (kept && cursor && cursor !== kept && !wantedKeys.has(keyOf(cursor))) dropCursor();
    if (cursor && (cursor === kept || (!keyOf(node) && !wantedKeys.has(keyOf(cursor))))) {
      const next = cursor.nextSibling;
      morph(cursor, node);
      cursor = next;
    } else {
      from.insertBefore(kept ?? node, cursor);
      if (kept) morph(kept, node);
    }
  }
  while (cursor) dropCursor();
}

function ago(moment) {
  const seconds = (Date.now() - moment) / 1000;
  const length = Math.abs(seconds);
  if (length < 45) return "just now";
  const [size, unit] = length < 3570 ? [60, "min"] : length < 129600 ? [3600, "h"] : [86400, "days"];
  const text = `${Math.round(length / size)} ${unit}`;
  return seconds > 0 ? `${text} ago` : `in ${text}`;
}

function showTimes(root) {
  for (const time of root.querySelectorAll("time[datetime]")) {
    const moment = new Date(time.dateTime);
    const text = ago(moment);
    if (time.textContent !== text) time.textContent = text;
    time.title = moment.toLocaleString();
  }
}

let tag = "";
let pause = EVERY_MS;
let timer;
let asking = false;
// An answer that is on its way may be older than the change that made the page stale.
let askAgain = false;

async function refresh() {
  const answer = await fetch(location.href, { cache: "no-store", headers: tag ? { "If-None-Match": tag } : {} });
  if (answer.status >= 500) throw new Error(answer.statusText);
  if (answer.status === 304) return false;
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const main = page.getElementById("main");
  if (!main) throw new Error("not one of our pages");
  tag = answer.headers.get("ETag") ?? "";
  showTimes(page);
  morph(document.getElementById("main"), main);
  document.title = page.title;
  document.dispatchEvent(new Event("refreshed"));
  return true;
}

async function tick() {
  clearTimeout(timer);
  if (document.hidden || asking) return;
  asking = true;
  askAgain = false;
  const offline = document.getElementById("offline");
  try {
    pause = (await refresh()) ? EVERY_MS : Math.min(pause * 1.1, QUIET_MS);
    offline.hidden = true;
  } catch {
    pause = Math.min(pause * 2, SLOWEST_MS);
    offline.hidden = false;
  }
  asking = false;
  showTimes(document);
  timer = setTimeout(tick, askAgain ? 0 : pause);
}

showTimes(document);
timer = setTimeout(tick, pause);
document.addEventListener("visibilitychange", tick);
// Another script that has changed something asks for the page at once.
document.addEventListener("stale", () => {
  askAgain = true;
  pause = EVERY_MS;
  tick();
});
