// The pages of the decision log: warnings, the latest decisions, and one id's history.

import { get } from "./api.js";
import { card, chip, count, element, empty, field, form, link, live, quiet, row, time } from "./dom.js";

const SHOWN = 100;

function logIsOff(title) {
  const flag = element("code", {}, "--decisions 10000");
  return { content: [element("h1", {}, title), card(null, empty("The decision log is off. Start the server with ", flag, "."))] };
}

export function warningsPage(_, namespace) {
  if (!namespace.decision_log) return logIsOff("Warnings");
  const list = card();
  const show = live(list, ({ warnings, total }) => [
    total === 0 && empty("There are no warnings. One appears here, with its cure, when a client falls into a known trap."),
    total > warnings.length && quiet(`These are the latest ${warnings.length} of ${count(total)}.`),
    decisionList(warnings.toReversed()),
  ]);
  const refresh = async () => show(await get("warnings", { max: SHOWN }));
  return { content: [element("h1", {}, "Warnings"), list], refresh };
}

export function logPage(_, namespace) {
  if (!namespace.decision_log) return logIsOff("Log");
  const list = card();
  const show = live(list, (decisions) =>
    decisions.length > 0 ? decisionList(decisions.toReversed()) : empty("Nothing has been decided yet. Send a message."));
  // A list that is being walked by keyboard must not move.
  const refresh = async () =>
    list.contains(document.activeElement) || show((await get("decisions", { max: SHOWN })).decisions);
  return { content: [row(element("h1", {}, "Log"), historyFinder()), list], refresh };
}

export function historyPage({ id = "" }, namespace) {
  if (!namespace.decision_log) return logIsOff("History");
  const list = card();
  const show = live(list, historyOf);
  const refresh = async () => show(await get("history", { id }));
  return { content: [row(element("h1", {}, `History of ${id}`), historyFinder()), list], refresh };
}

function historyFinder() {
  const find = (fields) => (location.hash = `#/history?${new URLSearchParams(fields)}`);
  const id = field("Message id", "id", { type: "search", required: true });
  return element("div", { class: "push" }, form("row fields", find, id, element("button", {}, "Show its history")));
}

export function historyOf({ decisions, remark }) {
  const isCut = decisions.length > SHOWN;
  return [
    remark && quiet(sentence(remark)),
    isCut && quiet(`These are the latest ${SHOWN} of ${count(decisions.length)}.`),
    decisionList(decisions.slice(-SHOWN)),
  ];
}

function decisionList(decisions) {
  return element("ol", { class: "decisions" }, decisions.map(decisionItem));
}

function decisionItem({ kind, warning, time: when, entity, message_id: id, key, partition, detail }) {
  // A warning's last sentence is its cure.
  const cureStart = warning ? detail.lastIndexOf(". ") : -1;
  const cause = cureStart < 0 ? detail : detail.slice(0, cureStart);
  const heading = row(
    element("strong", {}, sentence(kind.replace(/(?<=.)[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`), "")),
    link("entity", { path: entity.split("/$")[0] }, entity),
    id && link("history", { id }, id),
    key && element("span", { class: "quiet" }, `key ${key}`),
    partition !== null && element("span", { class: "quiet" }, `partition ${partition}`),
    element("span", { class: "push" }, chip(time(when))),
  );
  const cure = cureStart >= 0 && element("p", { class: "cure" }, sentence(detail.slice(cureStart + 2)));
  return element("li", {}, heading, cause && element("p", {}, sentence(cause)), cure);
}

const sentence = (text, end = ".") => text.charAt(0).toUpperCase() + text.slice(1) + end;
