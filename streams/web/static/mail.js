// Try a mail: its event beside its text, and teaching from it. The mail lives only in this page.
"use strict";

let tried = null; // a Blob

function markedCell(line, pick) {
  const letters = [...line.text];
  const parts = [];
  let done = 0;
  for (const { start, end, name, field } of line.values) {
    const value = letters.slice(start, end).join("");
    const shown = make("mark", { className: field ? "bound" : "", title: field ?? name }, value);
    parts.push(letters.slice(done, start).join(""), button(shown, () => pick(value, field ?? name), { className: "slot" }));
    if (field) parts.push(make("small", {}, field));
    done = end;
  }
  return make("span", {}, ...parts, letters.slice(done).join(""));
}

function markedLines(lines, pick) {
  const rows = [];
  for (const line of lines) {
    if (!line.cell || !rows.length) rows.push(make("p"));
    rows.at(-1).append(markedCell(line, pick));
  }
  return rows;
}

function inWords(value) {
  if (Array.isArray(value)) return value.map(inWords).join("; ");
  return value instanceof Object ? Object.entries(value).map(([name, part]) => `${name}: ${inWords(part)}`).join(", ") : `${value}`;
}

function teachingForm(redraw) {
  const field = make("input", { required: true, placeholder: "Field, such as total", ariaLabel: "Field", autocomplete: "off" });
  const value = make("input", { required: true, placeholder: "Its value in this mail", ariaLabel: "Value", autocomplete: "off" });
  field.setAttribute("list", "field-names");
  const form = make("form", { className: "controls" }, field, value, make("button", {}, "Teach"));
  form.onsubmit = async (event) => {
    event.preventDefault();
    const taught = await call("POST", "teach", { field: field.value.trim(), value: value.value.trim() }, tried);
    if (await settled(() => call("GET", "lessons"), (lessons) => lessons.some((one) => taught.includes(one.id)))) {
      say(`Taught ${field.value}. It serves this sender's mail of this kind.`);
    }
    await redraw();
  };
  const pick = (text, name) => {
    [value.value, field.value] = [text, name ?? field.value];
    if (name) field.select();
  };
  return { form, pick };
}

async function inspected(redraw) {
  const { event, lines } = await call("POST", "inspect", {}, tried);
  const { form, pick } = teachingForm(redraw);
  const text = make("div", { className: "sample mail", tabIndex: 0 }, ...markedLines(lines, pick));
  text.onpointerup = () => `${getSelection()}`.trim() && pick(`${getSelection()}`.trim());
  const { custom = {}, ...own } = event.fields;
  const found = [...Object.entries(own), ...Object.entries(custom).map(([name, value]) => [name, value, "custom"])];
  const count = async () => {
    await call("POST", "classify", { count: true }, tried);
    say("Counted, like any other mail of the stream.");
  };
  return make(
    "div", { className: "panes" },
    make("article", {}, make("h3", {}, "Its text"), text, make("h3", {}, "Teach from it"), note("Click a value or select some text, and name it."), form),
    make(
      "article", { id: "event" },
      make("h3", {}, "Its event"),
      facts({
        Label: tag(event),
        Confidence: percent(event.confidence),
        Kind: event.kind,
        Sender: event.sender_domain,
        Template: event.published ? make("a", { href: `#template=${event.template}` }, `…${event.template.slice(-6)}`) : "not in the catalogue",
      }),
      make("h3", {}, "Fields"),
      found.length ? table(found, {
        Field: ([name]) => name,
        Value: ([, value]) => inWords(value),
        Source: ([name, , group]) => event.field_sources[group ?? name],
      }) : note("None were found."),
      make("details", {}, make("summary", {}, "As JSON"), make("pre", { className: "scrolls" }, JSON.stringify(event, null, 2))),
      make("div", { className: "controls" }, button("Count this mail", count), note("Until then, nothing of it is kept.")),
    ),
  );
}

async function lessonList(redraw) {
  const lessons = await call("GET", "lessons");
  const remove = async (lesson) => {
    await call("DELETE", `lessons/${lesson.id}`);
    if (await settled(() => call("GET", "lessons"), (left) => left.every((one) => one.id !== lesson.id))) say("The lesson is removed.");
    await redraw();
  };
  return lessons.length > 0 && make("article", { id: "lessons" }, make("h3", {}, "Lessons"), table(lessons, {
    Field: (lesson) => lesson.field,
    Sender: (lesson) => lesson.domain ?? "not in the catalogue",
    Taught: (lesson) => lesson.taught.slice(0, 10),
    "": (lesson) => button("Remove", () => remove(lesson)),
  }));
}

async function mailView(_, redraw) {
  const take = (mail) => {
    tried = mail;
    redraw();
  };
  const area = make("textarea", { placeholder: "Paste a mail's source with its headers, or drop an .eml file here", ariaLabel: "Mail", spellcheck: false });
  area.onpaste = () => setTimeout(() => take(new Blob([area.value])));
  const file = make("input", { type: "file", ariaLabel: "Mail file", onchange: () => take(file.files[0]) });
  const failed = (error) => make("article", { className: "alarm", role: "alert" }, error.message);
  const result = tried && await inspected(redraw).catch(failed);
  area.className = tried ? "small" : "";
  return [
    make("article", {}, area, make("div", { className: "controls" }, button("Read it", () => take(new Blob([area.value]))), file)),
    result,
    await lessonList(redraw).catch(failed),
  ];
}

// A file dropped on any view is tried, where the browser would leave the app to open it.
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  tried = event.dataTransfer.files[0];
  history.pushState(null, "", "#view=mail");
  show();
});
