"use strict";

const PAGE = 200; // templates listed before "Show more"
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

const byId = (id) => document.getElementById(id);
const isoDay = (time) => new Date(time).toISOString().slice(0, 10);
const number = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
const add = (totals, key, value) => totals.set(key, (totals.get(key) ?? 0) + value);

const catalogue = new Map(JSON.parse(byId("data").textContent).map((entry) => [entry.template, entry]));
const entries = [...catalogue.values()].filter((entry) => !entry.merged_into);
const wording = new Map(entries.map((entry) => [
  entry,
  [entry.template, entry.domain, entry.sender, entry.sender_name, entry.subject, ...entry.sample].join(" ").toLowerCase(),
]));
let matching = entries;
let listed = PAGE;

// Strings among the children become text nodes, so mail text is never read as markup.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function coloured(element, category) {
  if (!COLOURS.has(category)) COLOURS.set(category, `hsl(${COLOURS.size * 67 % 360} 50% 52%)`);
  element.style.setProperty("--colour", COLOURS.get(category));
  return element;
}

const note = (text) => make("span", { className: "note" }, text);
const chips = (texts) => texts.map((text) => make("span", { className: "chip" }, text));
const tag = (entry) => coloured(make("span", { className: "tag" }, entry.category, entry.offer ? " · offer" : ""), entry.category);
const slots = (text, pattern) => text.split(pattern).map((part, index) => (index % 2 ? make("mark", {}, part) : part));
const subject = (entry) => slots(entry.subject || "(no subject)", /(\*)/);
const sender = (entry) => [entry.sender_name, entry.sender ?? entry.domain].filter(Boolean).join(" · ") || "unknown sender";

function drawBars(id, rows, paint = (bar) => bar) {
  const most = Math.max(1, ...rows.map(([, value]) => value));
  byId(id).replaceChildren(...rows.flatMap(([name, value]) => {
    const bar = paint(make("i"), name);
    bar.style.width = `${(100 * value) / most}%`;
    return [make("span", {}, name), bar, make("b", {}, number(value))];
  }));
}

function drawTraffic(categories) {
  const days = [...new Set(matching.flatMap((entry) => Object.keys(entry.traffic)))].sort();
  byId("traffic-title").textContent = "Traffic";
  if (!days.length) return byId("traffic").replaceChildren(note("No dated mail."));
  const span = [];
  for (let time = Date.parse(days[0]); time <= Date.parse(days.at(-1)); time += DAY) span.push(isoDay(time));
  const [unit, period] = PERIODS.find(([, of]) => new Set(span.map(of)).size <= MOST_COLUMNS) ?? PERIODS.at(-1);
  const columns = new Map(span.map((day) => [period(day), new Map()]));
  for (const entry of matching) {
    for (const [day, mails] of Object.entries(entry.traffic)) add(columns.get(period(day)), entry.category, mails);
  }
  const total = (column) => sum([...column.values()], (mails) => mails);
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
    make("div", { className: "axis" }, ...[period(span[0]), `peak ${number(most)}`, period(span.at(-1))].map(note)),
  );
}

function drawCharts() {
  const mails = new Map();
  for (const entry of matching) add(mails, entry.category, entry.mails);
  const ranked = [...mails].sort((one, other) => other[1] - one[1]);
  drawBars("categories", ranked, coloured);
  drawBars("grains", [
    ["x-clusters", sum(matching, (entry) => entry.x_cluster_count)],
    ["stripped", sum(matching, (entry) => entry.stripped_count)],
    ["m-clusters", sum(matching, (entry) => entry.m_clusters.length)],
    ["templates", matching.length],
  ]);
  drawTraffic(ranked.map(([category]) => category));
  byId("totals").textContent = [
    matching.length === entries.length ? counted(entries.length, "template") : `${number(matching.length)} of ${counted(entries.length, "template")}`,
    counted(new Set(matching.map((entry) => entry.domain)).size, "sender domain"),
    counted(sum(matching, (entry) => entry.mails), "mail"),
  ].join(" · ");
}

function chosen() {
  let entry = catalogue.get(location.hash.slice(1));
  for (let hops = 0; entry?.merged_into && hops < catalogue.size; hops++) entry = catalogue.get(entry.merged_into);
  return matching.includes(entry) ? entry : matching[0];
}

function drawList() {
  byId("list").replaceChildren(...matching.slice(0, listed).map((entry) => make(
    "a", { href: `#${entry.template}` },
    make("b", {}, ...subject(entry)), tag(entry), note(sender(entry)), note(counted(entry.mails, "mail")),
  )));
  byId("more").hidden = listed >= matching.length;
}

function relatives(entry) {
  return [["Split from", entry.split_from], ["Looks like a redesign of", entry.redesign_of]]
    .filter(([, id]) => catalogue.has(id))
    .map(([words, id]) => make("p", {}, `${words} `, make("a", { href: `#${id}`, onclick: clearFilters }, catalogue.get(id).subject || id)));
}

function drawDetail() {
  const entry = chosen();
  for (const link of byId("list").children) link.ariaCurrent = link.hash === `#${entry.template}` ? "true" : null;
  if (!entry) {
    const empty = "No template has reached k recipients yet. For one person's mailbox, classify it with --k 1.";
    return byId("detail").replaceChildren(note(entries.length ? "No template matches." : empty));
  }
  const facts = {
    Label: tag(entry),
    Confidence: entry.pinned ? "pinned" : `${(100 * entry.confidence).toFixed(1)}%`,
    Mails: number(entry.mails),
    Recipients: number(entry.reach),
    Status: entry.status,
    "First mail": (entry.first_sent || entry.first_seen).slice(0, 10),
    "Last mail": (entry.last_sent || entry.last_seen).slice(0, 10),
  };
  const cells = (line) => line.split("\t").map((cell) => make("span", {}, ...slots(cell, /(\{[a-z]+\})/)));
  byId("detail").replaceChildren(
    make("h2", {}, ...subject(entry)),
    note(sender(entry)),
    make("dl", {}, ...Object.entries(facts).map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value)))),
    ...relatives(entry),
    make("h3", {}, "Masked sample"),
    make("div", { className: "sample" }, ...(entry.sample.length ? entry.sample.map((line) => make("p", {}, ...cells(line))) : [note("No fixed text.")])),
    make("h3", {}, "Fields found"),
    ...(entry.fields.length ? chips(entry.fields) : [note("None.")]),
    make("h3", {}, "Why it has its label"),
    ...(entry.reasons.length ? chips(entry.reasons) : [note("No one feature stands out.")]),
    make("h3", {}, "Template id"),
    make("code", {}, entry.template),
  );
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const [category, status, offers] = [byId("category").value, byId("status").value, byId("offers").checked];
  matching = entries.filter((entry) => (!category || entry.category === category)
    && (!status || entry.status === status)
    && (!offers || entry.offer)
    && words.every((word) => wording.get(entry).includes(word)));
  listed = PAGE;
  drawCharts();
  drawList();
  drawDetail();
}

function clearFilters() {
  for (const id of ["search", "category", "status"]) byId(id).value = "";
  byId("offers").checked = false;
  filter();
}

for (const name of ["category", "status"]) {
  const values = [...new Set(entries.map((entry) => entry[name]))].sort();
  byId(name).append(...values.map((value) => make("option", { value }, value)));
}
document.querySelector("search").addEventListener("input", filter);
addEventListener("hashchange", drawDetail);
byId("more").addEventListener("click", () => {
  listed += PAGE;
  drawList();
  drawDetail();
});
filter();
