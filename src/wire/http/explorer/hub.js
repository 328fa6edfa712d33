// What only a hub has: groups that lag, and growth.

import { get, post } from "./api.js";
import { bars, flowChart, sum } from "./charts.js";
import {
  button, card, confirmed, count, counted, element, field, fill, form, notify, quiet, table,
} from "./dom.js";

const BASES = {
  readers: "what its readers were sent",
  checkpoints: "its start, or checkpoints kept here",
  commits: "Kafka commits",
};

export function lagTable(groups) {
  const cells = ({ name, basis, lag }) => [
    name,
    lag ? count(sum(lag)) : "unknown",
    lag && bars(lag),
    BASES[basis],
  ];
  return table([["Group"], ["Behind", "number"], ["By partition"], ["Counted from", "quiet wide"]], groups.map(cells));
}

/** `latest` gives the hub as it is now. */
export function growthCard(latest, changed) {
  const outcome = element("div");

  async function preview(fields) {
    const { path, partitions: { length: before } } = latest();
    const after = Number(fields.partitions);
    if (after <= before) throw new Error(`The hub has ${before} partitions, so choose more than that.`);
    const forecast = await get("growth", { entity: path, partitions: after });
    const grow = async () => {
      const consequence = "Partitions can never be removed. A key that moves may be read out of order.";
      if (!(await confirmed(`Grow ${path} to ${after} partitions?`, consequence, "Grow it"))) return;
      await post("grow", { entity: path, partitions: after });
      fill(outcome);
      notify(`${path} has ${after} partitions.`);
      await changed();
    };
    const action = forecast.refusal
      ? element("p", { class: "trouble" }, `It cannot grow: ${forecast.refusal}.`)
      : element("p", {}, button(`Grow to ${after} partitions`, grow, { class: "danger" }));
    fill(outcome, drawForecast(forecast, before, after), action);
  }

  const attributes = { type: "number", min: 2, required: true, value: 2 * latest().partitions.length };
  const asking = form("row fields", preview, field("Partitions", "partitions", attributes), element("button", {}, "Preview"));
  return card("Growth", asking, outcome);
}

function drawForecast({ keys, moved, flows, examples }, before, after) {
  if (keys === 0) return quiet("None of the latest events has a key, so no key is known to move.");
  const share = Math.round((100 * moved) / keys);
  const example = ({ key, from, to }) => [key, from, to];
  const someKeys = table([["Key"], ["From", "number"], ["To", "number"]], examples.map(example));
  return [
    element("p", {}, `${count(moved)} of the ${counted(keys, "key")} in the latest events would move (${share}%), along the orange lines.`),
    flowChart(flows, before, after),
    moved > 0 && element("details", {}, element("summary", {}, "Some of the keys that move"), someKeys),
  ];
}
