// One recipient's spending, parcels, bills, subscriptions, trips and coupons, each row with its mails.
"use strict";

const money = (amount, currency) => (amount ? `${amount} ${currency ?? ""}` : "");
const moment = (text) => text?.slice(0, 16).replace("T", " ");
const SUMMARIES = {
  purchases: {
    Date: (row) => row.date, Merchant: (row) => row.merchant ?? "unknown", Net: (row) => money(row.net, row.currency),
    Refunded: (row) => row.refunded, Number: (row) => row.order_ids.join(" "),
  },
  parcels: {
    Number: (row) => row.tracking_number, Status: (row) => row.status.replaceAll("_", " "), Carrier: (row) => row.carrier,
    Merchant: (row) => row.merchant, Expected: (row) => row.expected_delivery,
  },
  bills: { Due: (row) => row.due_date, Merchant: (row) => row.merchant, Amount: (row) => money(row.amount, row.currency), Status: (row) => row.status },
  subscriptions: {
    Merchant: (row) => row.merchant, Amount: (row) => money(row.amount, row.currency), Period: (row) => row.period,
    Next: (row) => row.next_date, Status: (row) => row.status,
  },
  trips: { Starts: (row) => moment(row.starts), Type: (row) => row.type, Name: (row) => row.name, Ends: (row) => moment(row.ends), Booking: (row) => row.confirmation_codes.join(" ") },
  coupons: { Ends: (row) => moment(row.expires), Merchant: (row) => row.merchant, Code: (row) => row.code, Offer: (row) => row.offer_text },
};
const CELLS = Object.fromEntries([
  ...["Net", "Amount", "Refunded", "Purchases"].map((title) => [title, "figure"]),
  ...["Date", "Due", "Next", "Starts", "Ends", "Expected", "Month"].map((title) => [title, "whole"]),
]);
const SUMMARY_ROWS = 500;

function mailsBehind(row, mails) {
  const behind = row.events.map((id) => mails[id]).map((mail) => make(
    "p", {}, note(`${mail.date?.slice(0, 10) ?? ""} ${mail.sender} `), mail.subject, note(` ${mail.kind ?? ""} ${money(mail.total, mail.currency)}`),
  ));
  const doubt = row.may_be_same_as.length > 0 && make("span", { className: "alarm" }, " may be the same as another row");
  return make("details", {}, make("summary", {}, counted(behind.length, "mail"), doubt), ...behind);
}

async function summariesView(params) {
  if (!info.summaries) {
    return [make(
      "article", {}, "The state keeps no mail, so summaries need events or a mailbox. Start the app as ",
      make("code", {}, "mailstencil serve inbox.mbox --k 1"), " or ", make("code", {}, "mailstencil serve events.jsonl --state DIR"), ".",
    )];
  }
  const name = params.get("table") ?? "purchases";
  const offset = Number(params.get("offset"));
  const page = await call("GET", `summaries/${encodeURIComponent(name)}`, { recipient: params.get("recipient") ?? "", offset, limit: SUMMARY_ROWS });
  const go = (changes) => () => (location.hash = hashWith({ offset: "", ...changes }));
  const who = make("select", { ariaLabel: "Recipient", onchange: () => go({ recipient: who.value })() }, ...page.recipients.map((one) => make("option", { selected: one === page.recipient, value: one }, one)));
  const sums = (title, rows) => make("article", {}, make("h3", {}, `By ${title}`), table(rows, {
    [title]: (row) => row.name, Purchases: (row) => row.purchases, Net: (row) => money(row.net, row.currency),
  }, CELLS));
  return [
    make("div", { className: "controls" }, ...Object.keys(SUMMARIES).map((one) => button(one, go({ table: one }), { ariaPressed: `${one === name}` })), page.recipients.length > 1 && who),
    make(
      "article", { id: "summary" },
      page.total ? table(page.rows, { ...SUMMARIES[name], From: (row) => mailsBehind(row, page.mails) }, CELLS) : `No ${name} were found.`,
      offset + SUMMARY_ROWS < page.total && make("div", { className: "controls" }, button("Next rows", go({ offset: offset + SUMMARY_ROWS }))),
    ),
    page.by_month.length > 0 && make("div", { className: "panes" }, sums("Merchant", page.by_merchant), sums("Month", page.by_month)),
  ];
}
