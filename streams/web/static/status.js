// The versions of the models, and the dead letters.
"use strict";

async function modelsView(_, redraw) {
  const versions = await call("GET", "models");
  const use = async ({ version, held }) => {
    const warning = `Go back to ${version}? What was learned after it is dropped. Templates keep the labels that people gave them.`;
    if (!held && !confirm(warning)) return;
    await call("POST", "models/current", {}, { version });
    const inUse = (now) => now.some((one) => one.current && one.version === version);
    if (await settled(() => call("GET", "models"), inUse)) say(`${version} is in use.`);
    await redraw();
  };
  return [make(
    "article", { id: "models" },
    note("Running accuracy is the share of labels that the models had right before they learned from them. A version is held if it does worse on the check set."),
    table(versions.reverse(), {
      Version: (one) => make("code", {}, one.version),
      Made: (one) => moment(one.time) ?? "shipped",
      Source: (one) => one.source,
      Examples: (one) => number(one.examples),
      "Running accuracy": (one) => (one.accuracy === null ? "" : percent(one.accuracy)),
      State: (one) => (one.current ? make("b", {}, "in use") : one.held && make("span", { className: "alarm" }, `held: ${one.held}`)),
      "": (one) => !one.current && button(one.held ? "Promote" : "Roll back", () => use(one)),
    }, { Version: "whole", Made: "whole", Examples: "figure", "Running accuracy": "figure", "": "whole" }),
  )];
}

async function deadLettersView() {
  const letters = await call("GET", "dead-letters");
  if (!letters.length) {
    return [make("article", {}, info.queued ? "No record has been refused." : "A state folder has no dead letters: classify names what it refuses as it runs.")];
  }
  const causes = new Map();
  for (const letter of letters) add(causes, letter.cause, 1);
  return [
    make("article", {}, make("h3", {}, "Causes"), table([...causes].sort((one, other) => other[1] - one[1]), {
      Records: ([, count]) => number(count),
      Cause: ([cause]) => cause,
    })),
    make(
      "article", { id: "letters" },
      make("h3", {}, `The latest ${counted(letters.length, "record")}`),
      note("To save or replay them, use ", make("code", {}, "mailstencil dead-letters"), "."),
      table(letters, {
        Refused: (letter) => moment(letter.time),
        Origin: (letter) => letter.origin,
        Bytes: (letter) => number(letter.size),
        Cause: (letter) => make("span", { className: letter.bug ? "alarm" : "" }, letter.cause),
      }, { Refused: "whole", Bytes: "figure" }),
    ),
  ];
}
