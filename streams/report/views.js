// What the report and the web app both draw: charts, a template's row, and a template in full.
"use strict";

const MOST_COLUMNS = 62;
const DAY = 86400000;
const COLOURS = new Map(Object.entries({
  purchase: "#2f7ed8", finance: "#1f9e7a", travel: "#e08a1e", service: "#8a63d2",
  event: "#d9534f", marketing: "#d667b0", personal: "#7a9a2e", other: "#8b95a7",
}));
const PERIODS = [
  ["day", (day) => day],
  ["week", (day) => isoDay(Date.parse(day) - ((new Date(day).getUTCDay() + 6) % 7) * DAY)],
  ["month", (day) => day.slice(0, 7)],
  ["year", (day) => day.slice(0, 4)],
];
const SUBJECT = -1; // the line of a slot that stands in the subject

const byId = (id) => document.getElementById(id);
const isoDay = (time) => new Date(time).toISOString().slice(0, 10);
const number = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = (share) => `${Number((100 * share).toFixed(1))}%`;
const sum = (items, measure = (item) => item) => items.reduce((total, item) => total + measure(item), 0);
const add = (totals, key, value) => totals.set(key, (totals.get(key) ?? 0) + value);

// Strings among the children become text nodes, so mail text is never read as markup.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

function coloured(element, category) {
  if (!COLOURS.has(category)) COLOURS.set(category, `hsl(${COLOURS.size * 67 % 360} 50% 52%)`);
  element.style.setProperty("--colour", COLOURS.get(category));
  return element;
}

const note = (...parts) => make("span", { className: "note" }, ...parts);
const chips = (texts) => texts.map((text) => make("span", { className: "chip" }, text));
const tag = (entry) => coloured(make("span", { className: "tag" }, entry.category, entry.offer && " · offer"), entry.category);
const sender = (entry) => [entry.sender_name, entry.sender ?? entry.domain].filter(Boolean).join(" · ") || "unknown sender";
const isFailing = (entry) => entry.extraction === "failing" || entry.rule_failing;
const facts = (values) => make("dl", {}, ...Object.entries(values).filter(([, value]) => value).map(
  ([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value)),
));

function drawBars(id, rows, paint = (bar) => bar) {
  const most = Math.max(1, ...rows.map(([, value]) => value));
  byId(id).replaceChildren(...rows.flatMap(([name, value]) => {
    const bar = paint(make("i"), name);
    bar.style.width = `${(100 * value) / most}%`;
    return [make("span", {}, name), bar, make("b", {}, number(value))];
  }));
}

// `traffic` has each category's mails by day.
function drawTraffic(categories, traffic) {
  const days = [...new Set([...traffic.values()].flatMap(Object.keys))].sort();
  byId("traffic-title").textContent = "Traffic";
  if (!days.length) return byId("traffic").replaceChildren(note("No dated mail."));
  const span = [];
  for (let time = Date.parse(days[0]); time <= Date.parse(days.at(-1)); time += DAY) span.push(isoDay(time));
  const [unit, period] = PERIODS.find(([, of]) => new Set(span.map(of)).size <= MOST_COLUMNS) ?? PERIODS.at(-1);
  const columns = new Map(span.map((day) => [period(day), new Map()]));
  for (const [category, byDay] of traffic) {
    for (const [day, mails] of Object.entries(byDay)) add(columns.get(period(day)), category, mails);
  }
  const total = (column) => sum([...column.values()]);
  const most = Math.max(1, ...[...columns.values()].map(total));
  const drawn = [...columns].map(([name, column]) => make(
    "div", { title: `${name}: ${counted(total(column), "mail")}` },
    ...categories.map((category) => {
      const part = coloured(make("i"), category);
      part.style.height = `${(100 * (column.get(category) ?? 0)) / most}%`;
      return part;
    }),
  ));
  byId("traffic-title").textContent = `Mail by ${unit}`;
  byId("traffic").replaceChildren(
    make("div", { className: "columns" }, ...drawn),
    make("div", { className: "axis" }, ...[period(span[0]), `peak ${number(most)}`, period(span.at(-1))].map((text) => note(text))),
  );
}

// `overview` is as /api/overview gives it.
function drawCharts(overview) {
  const ranked = Object.entries(overview.categories).sort((one, other) => other[1] - one[1]);
  drawBars("categories", ranked, coloured);
  drawBars("grains", [
    ["x-clusters", overview.x_clusters], ["stripped", overview.stripped],
    ["m-clusters", overview.m_clusters], ["templates", overview.templates],
  ]);
  drawTraffic(ranked.map(([category]) => category), new Map(Object.entries(overview.traffic)));
  const all = counted(overview.catalogue, "template");
  byId("totals").textContent = [
    overview.templates === overview.catalogue ? all : `${number(overview.templates)} of ${all}`,
    counted(overview.domains, "sender domain"),
    counted(sum(ranked, ([, mails]) => mails), "mail"),
  ].join(" · ");
}

// The text with its placeholders marked. `drawSlot(slot, text)` draws one that the catalogue knows as a slot.
function marked(entry, line, text, drawSlot, passed = { count: 0 }) {
  return text.split(line === SUBJECT ? /(\*)/ : /(\{[a-z]+\})/).map((part, index) => {
    if (index % 2 === 0) return part;
    const placeholder = passed.count++;
    const slot = drawSlot && entry.slots.find((one) => one.line === line && one.placeholder === placeholder);
    return slot ? drawSlot(slot, part) : make("mark", {}, part);
  });
}

// A template whose subject has no fixed word goes by the start of its text.
function heading(entry, drawSlot) {
  if (/[\p{L}\p{N}]/u.test(entry.subject)) return marked(entry, SUBJECT, entry.subject, drawSlot);
  const wording = entry.sample.map((line) => line.replace(/\{[a-z]+\}|\t/g, " ").trim()).filter((line) => /\p{L}/u.test(line));
  const start = wording.join(" · ").slice(0, 90);
  return [note(`No fixed subject, …${entry.template.slice(-6)} `), start];
}

function templateRow(entry, href) {
  const health = isFailing(entry) && make("span", { className: "alarm" }, "extraction failing · ");
  const row = make(
    "a", { href, tabIndex: -1 },
    make("b", {}, ...heading(entry)), tag(entry), note(sender(entry)), note(health, counted(entry.mails, "mail")),
  );
  row.dataset.template = entry.template;
  return row;
}

function drawSample(entry, drawSlot) {
  const lines = entry.sample.map((line, at) => {
    const passed = { count: 0 };
    return make("p", {}, ...line.split("\t").map((cell) => make("span", {}, ...marked(entry, at, cell, drawSlot, passed))));
  });
  const shown = lines.length ? lines : [note("No fixed text.")];
  return make("div", { className: "sample", tabIndex: 0, role: "group", ariaLabel: "Masked sample" }, ...shown);
}

const slotTitle = (slot) => `${slot.name} (${slot.type})${slot.field ? `, read as ${slot.field}` : ""}`;
const plainSlot = (slot, text) => make("mark", { title: slotTitle(slot), className: slot.field ? "bound" : "" }, text);

function health(entry) {
  if (entry.lost_fields.length) return make("span", { className: "alarm" }, `lost ${entry.lost_fields.join(", ")}`);
  if (entry.rule_failing) return make("span", { className: "alarm" }, `the rule ${entry.rule} fails`);
  const success = entry.rule_success ?? entry.extraction_success;
  return success === null ? "" : `${percent(success)} of its latest mails`;
}

// `parts` has what differs between the report and the app: `drawSlot`, and the nodes `label`, `slots` and `fields`.
function templateView(entry, parts) {
  const drawSlot = parts.drawSlot ?? plainSlot;
  const relatives = [["Split from", entry.split_from], ["Looks like a redesign of", entry.redesign_of]]
    .filter(([, id]) => id)
    .map(([words, id]) => make("p", {}, `${words} `, make("a", { href: `#template=${encodeURIComponent(id)}` }, `…${id.slice(-6)}`)));
  const named = entry.slots.filter((slot) => slot.field || slot.line !== null).map((slot) => drawSlot(slot, slot.field && slot.field !== slot.name ? `${slot.name} → ${slot.field}` : slot.name));
  return [
    make("h2", {}, ...heading(entry, drawSlot)),
    note(sender(entry)),
    facts({
      Label: tag(entry),
      Confidence: entry.pinned ? "given by a person" : percent(entry.confidence),
      Mails: number(entry.mails),
      Recipients: number(entry.reach),
      Status: entry.status,
      "First mail": entry.first_sent || "undated",
      "Last mail": entry.last_sent || "undated",
      Extraction: health(entry),
    }),
    ...relatives,
    make("h3", {}, "Masked sample"),
    drawSample(entry, drawSlot),
    parts.slots,
    make("h3", {}, "Why it has its label"),
    make("div", { className: "reasons" }, ...(entry.reasons.length ? chips(entry.reasons) : [note("No one word stands out.")])),
    parts.label,
    make("h3", {}, "Fields found"),
    make("div", { className: "fields" }, ...(entry.fields.length ? chips(entry.fields) : [note("None.")])),
    parts.fields,
    ...(named.length ? [make("h3", {}, "Slots"), make("div", { className: "slots" }, ...named)] : []),
    make("h3", {}, "Template id"),
    make("code", { className: "id" }, entry.template),
  ].filter(Boolean);
}
