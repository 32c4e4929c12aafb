// Shows the view that the address names.
"use strict";

const VIEWS = new Map([
  ["review", reviewView], ["mail", mailView], ["summaries", summariesView],
  ["models", modelsView], ["dead-letters", deadLettersView],
]);
const REFRESH = 10000; // milliseconds between looks at a catalogue that the workers change
let shown = 0;

const browser = new Browser({
  async list(filters, offset, limit) {
    const { answer, total } = await request("GET", "templates", [...filters, ["offset", offset], ["limit", Math.min(limit, 5000)]]);
    return { entries: answer, total };
  },
  overview: (filters) => call("GET", "overview", filters),
  template: getTemplate,
}, (entry) => editableParts(entry, () => show({ reveal: false, fresh: true })));

async function readInfo() {
  info = await call("GET", "info");
  Object.assign(byId("problem"), { hidden: !info.problem, textContent: `This may be out of date: ${info.problem}` });
  for (const [id, names] of [["field-names", info.fields], ["category-names", info.categories]]) {
    byId(id).replaceChildren(...names.map((value) => make("option", { value })));
  }
}

async function show(options = {}) {
  const turn = ++shown;
  const name = VIEWS.has(address().get("view")) ? address().get("view") : "";
  const returning = byId("browse").hidden;
  for (const link of byId("views").children) link.ariaCurrent = link.dataset.view === name ? "page" : null;
  document.title = `${byId("views").querySelector("[aria-current]").textContent} · mailstencil`;
  byId("browse").hidden = Boolean(name);
  if (!name) {
    byId("view").replaceChildren();
    return browser.show({ fresh: returning, ...options });
  }
  const failed = (error) => [make("article", { className: "alarm", role: "alert" }, error.message)];
  const parts = await VIEWS.get(name)(address(), show).catch(failed);
  if (turn === shown) byId("view").replaceChildren(...parts.filter(Boolean));
}

// Only the list is renewed unasked, and not under someone's hands.
async function refresh() {
  if (document.hidden || byId("ask").open) return;
  await readInfo();
  const busy = byId("detail").matches(":hover, :focus-within") || `${getSelection()}` || browser.typing;
  if (!byId("browse").hidden && !busy) await browser.show({ reveal: false, fresh: true });
}

addEventListener("hashchange", () => show());
readInfo().then(() => {
  setInterval(refresh, REFRESH);
  return show();
});
