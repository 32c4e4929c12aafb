// The controls that change a template: its label, its slots' names, and its lessons.
"use strict";

// Sends a change, and calls `redraw` once it shows in the catalogue.
async function change(entry, sending, done, words, redraw) {
  if ((await sending).queued) say("Sent to the workers…");
  if (await settled(() => getTemplate(entry.template), done)) say(words);
  await readInfo();
  await redraw();
}

function giveLabel(entry, category, offer, redraw) {
  const sending = call("POST", "labels", {}, { template: entry.template, category, offer, new_category: isNew(category) });
  const done = (now) => now.pinned && now.category.toLowerCase() === category.toLowerCase() && (offer ?? now.offer) === now.offer;
  const words = category === "personal" ? "Labelled personal, so it leaves the catalogue." : `Labelled ${category}.`;
  return change(entry, sending, done, words, redraw);
}

function removeLabel(entry, redraw) {
  const sending = call("POST", "labels", {}, { template: entry.template, remove: true });
  return change(entry, sending, (now) => !now.pinned, "The label is removed.", redraw);
}

const isNew = (category) => !info.categories.some((known) => known.toLowerCase() === category.toLowerCase());

async function askCategory() {
  const category = await ask("Another category", "Choose one, or type a name of your own.", {}, "category-names");
  return category && (!isNew(category) || confirm(`Make "${category}" a new category, which the models will learn?`)) && category;
}

async function nameSlot(entry, slot, redraw) {
  const hint = "One of our fields, such as total, or a name of your own, which comes out under fields.custom.";
  const field = await ask(`Name this ${slot.type}`, hint, { value: slot.field ?? slot.name }, "field-names");
  if (!field) return;
  const before = slot.field;
  const done = (now) => now.slots.some((one) => one.id === slot.id && (one.field === field || (one.field && one.field !== before)));
  await change(entry, call("POST", "labels", {}, { template: entry.template, slot: slot.id, field }), done, `This slot is now ${field}.`, redraw);
}

function labelControls(entry, redraw) {
  const give = (category, offer) => category && giveLabel(entry, category, offer, redraw);
  return make(
    "div", { className: "controls", role: "group", ariaLabel: "Correct the label" },
    note("Label it:"),
    ...info.categories.map((category) => button(category, () => give(category), { ariaPressed: `${entry.pinned && entry.category === category}` })),
    button("another…", async () => give(await askCategory())),
    button(entry.offer ? "not an offer" : "is an offer", () => give(entry.category, !entry.offer)),
    entry.pinned && button("Remove the label", () => removeLabel(entry, redraw)),
  );
}

function fieldControls(entry, redraw) {
  const accept = (field) => change(
    entry, call("POST", "labels", {}, { template: entry.template, field, lost: true }),
    (now) => !now.lost_fields.includes(field), `${field} is no longer expected.`, redraw,
  );
  return entry.lost_fields.length > 0 && make(
    "div", { className: "controls" },
    note("Name the slot that now holds it, or"),
    ...entry.lost_fields.map((field) => button(`accept the loss of ${field}`, () => accept(field))),
  );
}

const editableParts = (entry, redraw) => ({
  drawSlot: (slot, text) => button(plainSlot(slot, text), () => nameSlot(entry, slot, redraw), { className: "slot" }),
  slots: entry.slots.length > 0 && make("p", { className: "note" }, "Click an underlined slot to name it. Green ones are read as fields."),
  label: labelControls(entry, redraw),
  fields: fieldControls(entry, redraw),
});
