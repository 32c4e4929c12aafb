// The review queue: one template at a time, labelled from the keyboard.
"use strict";

const review = { queue: [], keys: new Map() };

// The queue stays as it was fetched, so that going back finds the template that was just labelled.
async function reviewView(params, redraw) {
  const wanted = params.get("template");
  if (!wanted || !review.queue.length) review.queue = await call("GET", "review");
  let at = wanted ? review.queue.findIndex((entry) => entry.template === wanted) : 0;
  if (at < 0) at = review.queue.unshift(await getTemplate(wanted)) && 0;
  if (!review.queue.length) return [make("article", {}, "Nothing to review: every template in the catalogue has a person's label.")];
  const entry = await getTemplate(review.queue[at].template).catch(() => review.queue[at]);
  history.replaceState(null, "", hashWith({ template: entry.template }));

  const go = (step) => {
    if (at + step >= 0) location.hash = hashWith({ template: review.queue[at + step]?.template });
  };
  const give = (category, offer) => {
    if (!category) return;
    const last = at === review.queue.length - 1; // the next queue must know of this label
    giveLabel(entry, category, offer, () => (last ? go(1) : address().get("template") === entry.template && redraw()));
    if (!last) go(1);
  };
  const rows = [
    [...info.categories.map((category, index) => [index < 9 ? `${index + 1}` : "", category, () => give(category)]), ["c", "another…", async () => give(await askCategory())]],
    [
      ["y", `Yes, ${entry.category}`, () => give(entry.category)],
      ["o", entry.offer ? "Not an offer" : "Is an offer", () => giveLabel(entry, entry.category, !entry.offer, redraw)],
      ...(entry.pinned ? [["u", "Remove the label", () => removeLabel(entry, redraw)]] : []),
      ["←", "Back", () => go(-1)],
      ["→", "Skip", () => go(1)],
    ],
  ];
  review.keys = new Map(rows.flat().map(([key, , action]) => [{ "←": "ArrowLeft", "→": "ArrowRight" }[key] ?? key, action]));
  return [make(
    "article", { id: "review" },
    note(`Template ${at + 1} of ${review.queue.length}. Doubtful ones with much mail come first.`),
    ...rows.map((row) => make("div", { className: "controls" }, ...row.map(([key, text, action]) => button([key && make("kbd", {}, key), text], action)))),
    ...templateView(entry, { ...editableParts(entry, redraw), label: null }),
  )];
}

// A key acts once on what is shown, so that quick typing cannot label a template that was never seen.
addEventListener("keydown", (event) => {
  const action = review.keys.get(event.key);
  if (!action || !byId("review") || byId("ask").open || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  event.preventDefault();
  action();
});
addEventListener("hashchange", () => review.keys.clear());
