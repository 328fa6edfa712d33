// One queue, topic, subscription or hub.

import { get, post } from "./api.js";
import { activeIn, hotPartition, partitionBars } from "./charts.js";
import {
  button, card, chip, confirmed, count, counted, definitions, element, live, notify, quiet, row,
} from "./dom.js";
import { growthCard, lagTable } from "./hub.js";
import { messageBrowser } from "./messages.js";
import { openSendDialog } from "./send.js";

export async function entityPage({ path }, namespace) {
  let entity = await get("entity", { entity: path });
  const isHub = entity.kind === "hub";
  const [figures, spread, lag] = [card(), element("div"), element("div")];
  const spreadCard = card("Partitions", spread);
  const [showFigures, showSpread] = [live(figures, drawFigures), live(spread, (partitions) => drawSpread(partitions, bringBack))];
  const showLag = live(lag, lagTable);

  async function refresh() {
    entity = await get("entity", { entity: path });
    showFigures(entity);
    showSpread(entity.partitions);
    spreadCard.hidden = entity.partitions.length < 2 && entity.partitions.every(({ available }) => available);
    if (isHub) showLag(entity.groups);
    browser.showCounts(entity);
  }
  const changed = () => Promise.all([refresh(), browser.reload()]);
  const browser = messageBrowser(entity, namespace, changed);
  browser.reload();

  async function bringBack(partition) {
    const [owner] = path.split(/\/subscriptions\//i);
    await post("availability", { entity: owner, partition, available: true });
    await refresh();
  }

  async function purge(isOfDeadLetters) {
    const held = isOfDeadLetters ? entity.counts.dead_letter : entity.counts.active;
    if (held === 0) return notify("There is nothing to purge.");
    const what = counted(held, isOfDeadLetters ? "dead letter" : "active message");
    const consequence = `${path} has ${what}. They are deleted for good, unless they are locked or deferred.`;
    if (!(await confirmed(`Purge ${path}?`, consequence, "Delete them"))) return;
    const { deleted, left } = await post("purge", { entity: path, dead_letters: isOfDeadLetters, max: held });
    notify(`Deleted ${count(deleted)}, and left ${count(left)}.`);
    await changed();
  }

  async function resubmit() {
    const consequence = `Its ${counted(entity.counts.dead_letter, "dead letter")} will be delivered again.`;
    if (!(await confirmed(`Resubmit to ${path}?`, consequence, "Resubmit them"))) return;
    const { resubmitted } = await post("resubmit", { entity: path });
    notify(`Resubmitted ${counted(resubmitted, "message")}.`);
    await changed();
  }

  const canReceive = entity.kind === "queue" || entity.kind === "subscription";
  const actions = element(
    "div",
    { class: "row push" },
    entity.kind !== "subscription" && button("Send", () => openSendDialog(entity, changed), { class: "primary" }),
    canReceive && [
      button("Resubmit dead letters", resubmit),
      button("Purge dead letters", () => purge(true), { class: "danger" }),
      button("Purge", () => purge(false), { class: "danger" }),
    ],
  );
  const content = [
    row(element("h1", {}, path), chip(entity.kind), actions),
    figures,
    spreadCard,
    isHub && [card("Lag of each group", lag), growthCard(() => entity, changed)],
    browser.content,
  ];
  return { content, refresh };
}

function drawFigures({ kind, counts, totals, partitions, oldest_age_seconds: age }) {
  if (kind === "hub") {
    return definitions("figures", [["Events", count(counts.active)], ["Partitions", count(partitions.length)]]);
  }
  return definitions("figures", [
    ["Active", count(counts.active)],
    ["Dead letters", count(counts.dead_letter)],
    ["Oldest", age !== null && span(age)],
    ["Accepted", count(totals.accepted)],
    ["Duplicates dropped", count(totals.duplicates_dropped)],
    ["Completed", count(totals.completed)],
    ["Locks lost", count(totals.locks_lost)],
    ["Expired", count(totals.expired)],
  ]);
}

function span(seconds) {
  const units = [["day", 86_400], ["hour", 3600], ["minute", 60]];
  const [unit, length] = units.find(([, length]) => seconds >= length) ?? ["second", 1];
  return counted(Math.floor(seconds / length), unit);
}

function drawSpread(partitions, bringBack) {
  const hot = hotPartition(activeIn(partitions));
  const remark = hot !== undefined &&
    quiet(`Partition ${hot} holds ${count(partitions[hot].active)}, far more than the others. One key may be hot.`);
  const outage = ({ available }, index) =>
    !available && row(quiet(`Partition ${index} has been taken down.`), button("Bring it back", () => bringBack(index)));
  return [partitionBars(partitions, true), remark, partitions.map(outage)];
}
