// The list of templates beside the chosen one. The address is the only state, so reloading, links and Back all work.
"use strict";

const PAGE = 200; // templates listed before "Show more"
const FILTERS = ["q", "domain", "category", "status", "offers", "sort"];

function address() {
  const hash = location.hash.slice(1);
  return new URLSearchParams(hash && !hash.includes("=") ? { template: hash } : hash); // a bare id is a link too
}

function hashWith(changes, base = address()) {
  const next = new URLSearchParams(base);
  for (const [name, value] of Object.entries(changes)) value ? next.set(name, value) : next.delete(name);
  return `#${next}`;
}

const filtersOf = (params) => new URLSearchParams([...params].filter(([name]) => FILTERS.includes(name)));

// `source` has `list(filters, offset, limit)`, `overview(filters)` and `template(id)`, which may all return promises.
// `partsOf(entry)` gives the parts for `templateView`.
class Browser {
  constructor(source, partsOf) {
    Object.assign(this, { source, partsOf, listed: [], total: 0, filters: null, turn: 0, typing: false });
    this.form = document.querySelector("search form");
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.addEventListener("input", (event) => this.filter(event.target));
    byId("more").addEventListener("click", () => this.more());
    byId("list").addEventListener("keydown", (event) => this.step(event));
    byId("list").addEventListener("click", (event) => event.target.closest("a")?.ariaCurrent && this.reveal());
  }

  // One visit in the history stands for all the letters of one search.
  filter(control) {
    const value = control.type === "checkbox" ? control.checked && "true" : control.value;
    const typed = control.type === "search";
    history[typed && this.typing ? "replaceState" : "pushState"](null, "", hashWith({ [control.name]: value, template: "" }));
    this.show({ reveal: false });
    this.typing = typed;
  }

  step(event) {
    const rows = [...byId("list").children];
    const next = rows[rows.indexOf(event.target) + { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    next.focus();
    history.replaceState(null, "", next.hash);
    this.show({ reveal: false });
  }

  async more() {
    const filters = this.filters;
    const { entries } = await this.source.list(new URLSearchParams(filters), this.listed.length, PAGE);
    if (filters !== this.filters) return;
    this.listed = [...new Map([...this.listed, ...entries].map((entry) => [entry.template, entry])).values()];
    this.drawList();
  }

  // Draw what the address names. `fresh` asks the source again although the filters are the same.
  async show({ reveal = true, fresh = false } = {}) {
    const turn = ++this.turn;
    const params = address();
    const filters = filtersOf(params);
    this.typing = false;
    this.setControls(params);
    if (fresh || `${filters}` !== this.filters) {
      const found = await this.source.list(filters, 0, `${filters}` === this.filters ? Math.max(PAGE, this.listed.length) : PAGE);
      if (turn !== this.turn) return;
      [this.filters, this.listed, this.total] = [`${filters}`, found.entries, found.total];
      Promise.resolve(this.source.overview(filters)).then((overview) => `${filters}` === this.filters && this.drawOverview(overview));
    }
    const wanted = params.get("template");
    let entry = this.listed[0];
    let problem = `${filters}` ? "No template matches." : "No template has reached k recipients yet. For one person's mailbox, classify it with --k 1.";
    try {
      if (wanted) entry = await this.source.template(wanted);
      for (let hops = 0; entry?.merged_into && hops < 100; hops++) entry = await this.source.template(entry.merged_into);
    } catch (error) {
      [entry, problem] = [undefined, error.message];
    }
    if (turn !== this.turn) return;
    this.chosen = entry;
    if (entry) history.replaceState(null, "", hashWith({ template: entry.template }));
    this.listed = this.listed.map((one) => (one.template === entry?.template ? entry : one));
    this.drawList();
    byId("detail").replaceChildren(...(entry ? templateView(entry, this.partsOf(entry)) : [make("p", { role: "alert" }, problem)]));
    if (reveal && wanted) this.reveal();
  }

  // On a phone the template stands below the list.
  reveal() {
    const { top } = byId("detail").getBoundingClientRect();
    if (top < 0 || top > innerHeight * 0.6) byId("detail").scrollIntoView();
  }

  setControls(params) {
    for (const control of this.form.elements) {
      const value = params.get(control.name) ?? "";
      if (control.options) this.offer(control, [value]);
      if (control.type === "checkbox") control.checked = Boolean(value);
      else if (control.value !== value) control.value = value;
    }
  }

  offer(select, values) {
    const missing = values.filter((value) => ![...select.options].some((option) => option.value === value));
    select.append(...missing.map((value) => make("option", { value }, value)));
  }

  drawOverview(overview) {
    drawCharts(overview);
    this.offer(this.form.elements.category, overview.all_categories);
  }

  // Only the chosen row is a stop for Tab; the arrow keys lead to the others.
  drawList() {
    const list = byId("list");
    const focused = list.contains(document.activeElement);
    const id = this.chosen?.template;
    const entries = !id || this.listed.some((entry) => entry.template === id) ? this.listed : [this.chosen, ...this.listed];
    const params = address();
    list.replaceChildren(...entries.map((entry) => templateRow(entry, hashWith({ template: entry.template }, params))));
    byId("more").hidden = this.listed.length >= this.total;
    const row = [...list.children].find((one) => one.dataset.template === id);
    (row ?? list.firstChild ?? {}).tabIndex = 0;
    if (!row) return;
    row.ariaCurrent = "true";
    if (focused) row.focus({ preventScroll: true });
    const [box, place] = [list.parentElement, row.offsetTop];
    const hidden = place < box.scrollTop || place + row.offsetHeight > box.scrollTop + box.clientHeight;
    if (hidden && id !== this.scrolledTo) box.scrollTop = place - 2 * row.offsetHeight;
    this.scrolledTo = id;
  }
}
