// The report's catalogue is in the page. It is searched here as streams/catalogue.py searches the app's.
"use strict";

const catalogue = new Map(JSON.parse(byId("data").textContent).map((entry) => [entry.template, entry]));
const wordsOf = (...texts) => texts.join(" ").normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "")
  .replace(/ß/g, "ss").match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
const spaced = (...texts) => ` ${wordsOf(...texts).join(" ")}`;
const indexed = [...catalogue.values()].filter((entry) => !entry.merged_into).map((entry) => ({
  entry,
  zones: [spaced(entry.domain, entry.sender, entry.sender_name), spaced(entry.subject), spaced(entry.template, ...entry.sample)],
}));
const ORDERS = new Map([
  ["confidence", (entry) => entry.confidence],
  ["health", (entry) => (entry.rule_success ?? entry.extraction_success ?? 2) - 2 * isFailing(entry)],
]);

function search(items, words) {
  const zoneOf = (item, word) => [...item.zones, ` ${word}`].findIndex((zone) => zone.includes(` ${word}`));
  const holding = items.filter((item) => words.every((word) => item.zones.some((zone) => zone.includes(word))));
  if (holding.length) return holding.map((item) => [sum(words, (word) => zoneOf(item, word)), item.entry]);
  return items.flatMap((item) => {
    const fixed = [...new Set(wordsOf(item.entry.subject))];
    const shared = fixed.filter((word) => words.includes(word)).length;
    return shared && shared >= 0.6 * fixed.length ? [[-shared, item.entry]] : [];
  });
}

function matching(filters) {
  const has = (name, value) => !filters.get(name) || filters.get(name) === value;
  const items = indexed.filter(({ entry }) => has("category", entry.category) && has("status", entry.status)
    && has("domain", entry.domain) && (entry.offer || !filters.get("offers")));
  const order = ORDERS.get(filters.get("sort")) ?? (filters.get("sort") && ((entry) => -entry.mails));
  const ranked = search(items, wordsOf(filters.get("q"))).map(([rank, entry]) => [order ? order(entry) : rank, entry]);
  return ranked.sort((one, other) => one[0] - other[0]).map(([, entry]) => entry);
}

const inPage = {
  list(filters, offset, limit) {
    const entries = matching(filters);
    return { total: entries.length, entries: entries.slice(offset, offset + limit) };
  },
  overview(filters) {
    const entries = matching(filters);
    const [categories, traffic] = [Object.create(null), Object.create(null)];
    for (const entry of entries) {
      categories[entry.category] = (categories[entry.category] ?? 0) + entry.mails;
      const days = traffic[entry.category] ??= {};
      for (const [day, mails] of Object.entries(entry.traffic)) days[day] = (days[day] ?? 0) + mails;
    }
    return {
      categories,
      traffic,
      all_categories: [...new Set(indexed.map(({ entry }) => entry.category))].sort(),
      catalogue: indexed.length,
      templates: entries.length,
      domains: new Set(entries.map((entry) => entry.domain)).size,
      x_clusters: sum(entries, (entry) => entry.x_cluster_count),
      stripped: sum(entries, (entry) => entry.stripped_count),
      m_clusters: sum(entries, (entry) => entry.m_clusters.length),
    };
  },
  template(part) {
    const found = catalogue.has(part) ? [part] : [...catalogue.keys()].filter((id) => id.includes(part.toLowerCase()));
    if (found.length > 1) throw new Error(`${number(found.length)} templates have '${part}' in their id: give more of it`);
    if (!found.length) throw new Error(`no template in the catalogue has '${part}' in its id; one below k is not listed`);
    return catalogue.get(found[0]);
  },
};

const browser = new Browser(inPage, (entry) => ({
  label: make(
    "p", { className: "note" }, "To correct it, run ", make("code", {}, `mailstencil label ${entry.template} CATEGORY`),
    " with this report's --state or --broker, or use ", make("code", {}, "mailstencil serve"), ".",
  ),
}));
addEventListener("hashchange", () => browser.show());
browser.show();
