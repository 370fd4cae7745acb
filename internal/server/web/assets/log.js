// Shows a job's log. The page holds one stretch of its lines, which slides as the
// reader scrolls, so a log of any size costs the same.

const STEP = 300;
const MOST_LINES = 1200;
const NEAR_PX = 1500;
const POLL_MS = 700;
const RETRY_MS = 3000;

function element(name, className, text = "") {
  const node = document.createElement(name);
  if (className) node.className = className;
  node.textContent = text;
  return node;
}

function renderLine({ number, spans, cut }) {
  const link = element("a");
  link.href = `#L${number}`;
  link.dataset.number = number;
  link.ariaLabel = `Line ${number}`;
  // A keyboard reaches lines through the field above, and not one by one.
  link.tabIndex = -1;
  const content = element("div");
  content.append(...spans.map(({ text, style }) => (style ? element("span", style, text) : text)));
  if (cut) content.append(element("span", "cut", ` … ${cut.toLocaleString("en")} more bytes are in the raw log`));
  const line = element("div", "line");
  line.id = `L${number}`;
  line.append(link, content);
  return line;
}

const numberOf = (line) => Number(line?.id.slice(1) ?? 0);
const lineInAddress = () => Number(/^#L(\d{1,12})$/.exec(location.hash)?.[1] ?? 0);

class Viewer {
  total = 0;
  bytes = 0;
  live = false;
  // following keeps the end in view. touched says that the reader has gone somewhere of their own.
  following = false;
  touched = false;
  chosen = 0;
  // Each change of the lines waits for the one before it.
  work = Promise.resolve();

  constructor(root) {
    this.root = root;
    this.box = root.querySelector(".log");
    this.output = root.querySelector("output");
    this.box.addEventListener("scroll", () => this.scrolled());
    this.box.addEventListener("keydown", (event) => this.pressed(event));
    this.box.addEventListener("click", (event) => {
      const link = event.target.closest("a");
      if (!link || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.visit(Number(link.dataset.number), { stay: true });
    });
    for (const button of root.querySelectorAll("[data-go]")) button.addEventListener("click", () => this.go(button.dataset.go));
    this.onSubmit(".go", (form) => this.visit(form.line.valueAsNumber));
    this.onSubmit(".find", (form, button) => this.find(form.text.value, button === form.previous));
    root.querySelector(".find input").addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !event.shiftKey) return;
      event.preventDefault();
      event.target.form.requestSubmit(event.target.form.previous);
    });
    this.chosen = lineInAddress();
    this.touched = this.chosen > 0;
    this.readHeadline();
    this.poll();
  }

  onSubmit(selector, handle) {
    const form = this.root.querySelector(selector);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      handle(form, event.submitter);
    });
  }

  get first() { return numberOf(this.box.firstElementChild); }
  get last() { return numberOf(this.box.lastElementChild); }
  get below() { return this.box.scrollHeight - this.box.scrollTop - this.box.clientHeight; }

  // enqueue tells whether the step succeeded.
  enqueue(step) {
    this.work = this.work.then(step).then(
      () => (this.describe(), true),
      (error) => (this.describe(`The log cannot be read: ${error.message}.`), false),
    );
    return this.work;
  }

  async ask(route, parameters) {
    const { log, attempt } = this.root.dataset;
    const answer = await fetch(`${log}/${route}?${new URLSearchParams({ attempt, ...parameters })}`);
    const body = await answer.json();
    if (!answer.ok) throw new Error(body.error);
    return body;
  }

  async read(from, limit = STEP) {
    const { lines, total, bytes, live } = await this.ask("lines", { from, limit });
    if (this.live && !live) document.dispatchEvent(new Event("stale"));
    Object.assign(this, { total, bytes, live });
    this.box.style.setProperty("--digits", Math.max(3, String(total).length));
    return lines.map(renderLine);
  }

  describe(problem) {
    for (const [name, number] of [["chosen", this.chosen], ["first-error", this.headline]]) {
      this.box.querySelector(`.${name}`)?.classList.remove(name);
      this.line(number)?.classList.add(name);
    }
    const state = !this.live ? "" : this.following ? " · following the end" : " · still running; End follows it";
    const text = problem ?? `${this.total.toLocaleString("en")} line${this.total === 1 ? "" : "s"}${state}`;
    this.root.querySelector("footer").textContent = text;
    this.box.dataset.empty = problem ? "" : this.live ? "Nothing has been logged yet." : "The log is empty.";
  }

  line(number) { return this.box.querySelector(`#L${number}`); }

  // scrollTo is the viewer's own move, which scrolled must not take for the reader's.
  scrollTo(top) {
    this.box.scrollTop = top;
    this.placedAt = this.box.scrollTop;
  }

  async showEnd() {
    this.box.replaceChildren(...(await this.read(0)));
    this.lastReadAt = this.bytes;
    this.following = true;
    this.scrollTo(this.box.scrollHeight);
  }

  async showLine(number) {
    this.following = false;
    if (!this.line(number)) {
      const lines = await this.read(Math.max(1, number - STEP / 2));
      if (number > this.total) {
        if (number > 1) this.output.textContent = `There is no line ${number}.`;
        return this.showEnd();
      }
      this.box.replaceChildren(...lines);
      this.lastReadAt = this.bytes;
    }
    this.scrollTo(this.line(number).offsetTop - this.box.clientHeight / 3);
  }

  visit(number, { stay = false } = {}) {
    this.chosen = number;
    this.touched = true;
    this.following = false;
    history.replaceState(null, "", `#L${number}`);
    return this.enqueue(() => stay || this.showLine(number));
  }

  go(where) {
    this.touched = true;
    this.output.textContent = "";
    if (where === "headline") this.visit(this.headline);
    else this.enqueue(() => (where === "end" ? this.showEnd() : this.showLine(1)));
  }

  pressed(event) {
    if (event.key !== "Home" && event.key !== "End") return;
    event.preventDefault();
    this.go(event.key === "End" ? "end" : "start");
  }

  async find(text, backwards) {
    const from = text === this.sought ? this.chosen : 0;
    this.sought = text;
    this.output.textContent = "Searching…";
    try {
      const { line, position, total } = await this.ask("find", { text, [backwards ? "before" : "after"]: from });
      if (text !== this.sought) return;
      if (line) await this.visit(line);
      this.output.textContent = line ? `${position.toLocaleString("en")} of ${total.toLocaleString("en")}` : "No line has it.";
    } catch (error) {
      this.output.textContent = error.message;
    }
  }

  // keepingPlace changes the lines above the view without moving what is in it.
  keepingPlace(anchor, change) {
    const distance = this.box.scrollTop - anchor.offsetTop;
    change();
    this.scrollTo(anchor.offsetTop + distance);
  }

  async extendUp() {
    const from = Math.max(1, this.first - STEP);
    const lines = await this.read(from, this.first - from);
    this.keepingPlace(this.box.firstElementChild, () => this.box.prepend(...lines));
    while (this.box.childElementCount > MOST_LINES) this.box.lastElementChild.remove();
  }

  // extendDown reads the last line again, since it may have been unfinished.
  async extendDown() {
    const old = this.box.lastElementChild;
    const lines = await this.read(Math.max(1, this.last));
    if (this.following && numberOf(lines.at(-1)) < this.total) return this.showEnd();
    if (this.bytes === this.lastReadAt && lines.length <= 1) return;
    this.lastReadAt = this.bytes;
    if (old && lines.length) old.replaceChildren(...lines.shift().childNodes);
    this.box.append(...lines);
    if (!old && !this.following) return;
    this.keepingPlace(old ?? this.box, () => {
      while (this.box.childElementCount > MOST_LINES) this.box.firstElementChild.remove();
    });
    if (this.following) this.scrollTo(this.box.scrollHeight);
  }

  scrolled() {
    if (this.box.scrollTop !== this.placedAt) {
      this.placedAt = undefined;
      this.touched = true;
      this.following = this.last === this.total && this.below < 4;
    }
    if (this.sliding) return;
    this.sliding = true;
    this.enqueue(async () => {
      this.sliding = false;
      if (this.first > 1 && this.box.scrollTop < NEAR_PX) await this.extendUp();
      else if ((this.last < this.total || this.bytes !== this.lastReadAt) && this.below < NEAR_PX) await this.extendDown();
    });
  }

  async open() {
    const line = this.chosen || this.headline;
    await (line ? this.showLine(line) : this.showEnd());
    this.opened = true;
  }

  async poll() {
    if (!this.root.isConnected) return;
    let worked = true;
    if (!this.opened) worked = await this.enqueue(() => this.open());
    else if (!document.hidden) worked = await this.enqueue(() => (this.following || this.below < NEAR_PX ? this.extendDown() : this.read(1, 1)));
    if (this.live || !worked) setTimeout(() => this.poll(), worked ? POLL_MS : RETRY_MS);
  }

  // A job that fails while it is watched gets a headline. Only a reader who has not moved is taken there.
  readHeadline() {
    const headline = Number(this.root.dataset.headline ?? 0);
    if (headline === this.headline) return;
    this.headline = headline;
    this.root.querySelector("[data-go=headline]").hidden = !headline;
    if (this.opened) this.enqueue(() => headline && !this.touched && this.showLine(headline));
  }
}

let viewer;

function attach() {
  const root = document.querySelector(".viewer");
  if (root === viewer?.root) viewer.readHeadline();
  else viewer = root ? new Viewer(root) : undefined;
}

attach();
document.addEventListener("refreshed", attach);
window.addEventListener("hashchange", () => {
  if (!viewer || !lineInAddress()) return;
  viewer.visit(lineInAddress());
  viewer.root.scrollIntoView({ block: "nearest" });
});
