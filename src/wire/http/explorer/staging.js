// The clock, the faults and the reset.

import { get, post, remove } from "./api.js";
import {
  button, card, choice, confirmed, count, definitions, element, empty, field, fill, form, live, notify, quiet, table, time,
} from "./dom.js";

const STEPS = [["1 minute", 60], ["1 hour", 3600], ["1 day", 86_400]];
const FAULTS = [
  ["lose_reply", "Lose the reply"],
  ["fail", "Fail"],
  ["delay", "Delay"],
  ["lose_lock", "Lose the lock"],
  ["short_batch", "Shorten the batch"],
  ["partition_down", "Take a partition down"],
];
const ERRORS = ["ServiceBusy", "ServiceTimeout", "ServiceCommunicationProblem", "QuotaExceeded", "GeneralError"];
const OPERATIONS = ["send", "receive", "peek", "settle", "renew", "session", "commit", "checkpoint"];

const twice = (name) => [name, name];
const number = (label, name, value, min) => field(label, name, { type: "number", min, value, required: true });

/** The field that a fault needs of its own, if any. */
function argumentOf(fault) {
  if (fault === "fail") return choice("Error", "error", ERRORS.map(twice));
  if (fault === "delay") return number("Seconds", "seconds", 5, 0);
  if (fault === "short_batch") return number("At most", "at_most", 1, 1);
  return fault === "partition_down" && number("Partition", "partition", 0, 0);
}

export function stagingPage(_, { test_controls: isAllowed }) {
  const [now, inPlace] = [element("div"), element("div")];
  const showClock = live(now, (clock) =>
    definitions("figures", [[clock.manual ? "Manual clock (UTC)" : "Running clock (UTC)", time(clock.now)]]));
  const showFaults = live(inPlace, ({ faults }) => {
    const cells = ({ id, description, hits }) => [
      element("code", {}, description),
      count(hits),
      button("Remove", async () => showFaults(await remove("faults", { id }))),
    ];
    if (faults.length === 0) return empty("No fault is in place. One that is used up goes by itself.");
    return table([["Fault"], ["Hits", "number"], ["", "number"]], faults.map(cells));
  });
  async function refresh() {
    showClock(await get("clock"));
    // A Remove button must not be replaced while it has the focus.
    if (!inPlace.contains(document.activeElement)) showFaults(await get("faults"));
  }

  const title = element("h1", {}, "Clock and faults");
  if (!isAllowed) {
    const why = quiet("This namespace is kept on disk. To move its clock, inject faults or reset it, start the server with ", element("code", {}, "--test-controls"), ".");
    return { content: [title, card("Clock", now, why)], refresh };
  }
  const content = [
    title,
    card("Clock", element("div", { class: "stack" }, now, clockForm(showClock))),
    card("Faults", element("div", { class: "stack" }, faultForm(refresh), inPlace)),
    resetCard(refresh),
  ];
  return { content, refresh };
}

function clockForm(showClock) {
  const advance = async (fields) => showClock(await post("clock/advance", fields));
  const steps = STEPS.map(([label, seconds]) => button(`+ ${label}`, () => advance({ seconds })));
  const warning = quiet("The clock never goes back. Locks and messages expire as it passes their ends.");
  return [form("row fields", advance, number("Seconds to skip", "seconds", 30, 0), element("button", {}, "Advance"), steps), warning];
}

function faultForm(refresh) {
  const argument = element("div", { hidden: true });
  const change = (event) => (fill(argument, argumentOf(event.target.value)).hidden = !argument.firstChild);
  const inject = async (fields) => {
    await post("faults", fields);
    await refresh();
  };
  return form(
    "row fields",
    inject,
    choice("Fault", "fault", FAULTS, { change }),
    argument,
    field("On", "on", { placeholder: "any entity" }),
    choice("During", "during", [["", "any call"], ...OPERATIONS.map(twice)]),
    field("Times", "times", { type: "number", min: 1, placeholder: "always", value: 1 }),
    element("button", { class: "primary" }, "Inject"),
  );
}

function resetCard(refresh) {
  const effect = "All messages, events, duplicate history, faults and the log are forgotten. Entities and links stay.";
  async function reset() {
    if (!(await confirmed("Reset the namespace?", effect, "Forget them"))) return;
    await post("reset");
    notify("The namespace has been reset.");
    await refresh();
  }
  return card("Reset", quiet(effect), button("Reset", reset, { class: "danger" }));
}
