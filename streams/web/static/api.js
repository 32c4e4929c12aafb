// Asks the server, and tells the person what came of it.
"use strict";

let info = { categories: [], fields: [] };
let asking = null; // the open question for the token, which all waiting requests share
let saying = 0;

function say(text, failed = false) {
  Object.assign(byId("said"), { textContent: text, className: failed ? "failed" : "" });
  clearTimeout(saying);
  saying = setTimeout(() => byId("said").replaceChildren(), failed ? 15000 : 4000);
}

// Asks for one line in a dialog. Gives null if the person cancels.
function ask(title, hint, properties = {}, list = "") {
  const dialog = byId("ask");
  const input = make("input", { required: true, autocomplete: "off", ariaLabel: title, ...properties });
  if (list) input.setAttribute("list", list);
  const form = make(
    "form", {}, make("h2", {}, title), make("p", { className: "note" }, hint), input,
    make("div", { className: "controls" }, make("button", {}, "Save"), button("Cancel", () => dialog.close())),
  );
  dialog.replaceChildren(form);
  dialog.showModal();
  input.select();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(input.value.trim());
      dialog.close();
    };
    dialog.onclose = () => dialog.open || resolve(null);
  });
}

async function request(method, path, query = {}, body = undefined) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, {
    method,
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => Promise.reject(new Error("The server does not answer.")));
  if (response.status === 401) {
    const hint = token ? "That was not the token. Try again." : "The MAILSTENCIL_TOKEN that the server was started with.";
    const given = await (asking ??= ask("Token", hint, { type: "password", pattern: "[!-~]+" }).finally(() => (asking = null)));
    if (given) {
      sessionStorage.setItem("token", given);
      return request(method, path, query, body);
    }
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return { answer, total: Number(response.headers.get("X-Total-Count")) };
}

const call = async (...parts) => (await request(...parts)).answer;
const getTemplate = (id) => call("GET", `templates/${encodeURIComponent(id)}`);
const button = (text, onclick, properties = {}) => make("button", { type: "button", onclick, ...properties }, ...[text].flat());
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// On Kafka a change shows once a worker has taken it. Asks until `done` says so, for half a minute at most.
async function settled(get, done) {
  for (let tries = 0; tries < 60; tries++) {
    if (await get().then(done, () => true)) return true;
    await pause(500);
  }
  say("The workers have not taken this yet. If they refused it, it is among the dead letters.", true);
  return false;
}

// `columns` gives each column's cell by its title.
function table(rows, columns, classes = {}) {
  const cells = (name, content) => Object.keys(columns).map((title) => make(name, { className: classes[title] ?? "" }, content(title)));
  return make("div", { className: "scrolls" }, make(
    "table", {},
    make("thead", {}, make("tr", {}, ...cells("th", (title) => title))),
    make("tbody", {}, ...rows.map((row) => make("tr", {}, ...cells("td", (title) => columns[title](row))))),
  ));
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  say(event.reason.message, true);
});
