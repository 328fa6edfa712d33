// The messages of an entity, or the events of a hub, a page at a time.

import { get } from "./api.js";
import {
  button, card, chip, choice, count, element, empty, field, fill, form, table, time,
} from "./dom.js";
import { openMessage } from "./message.js";

const PAGE = 25;
const PREVIEW_BYTES = 200;
const STATES = [
  ["waiting", "Waiting", ({ active, locked, deferred }) => active - locked - deferred],
  ["locked", "Locked", (counts) => counts.locked],
  ["deferred", "Deferred", (counts) => counts.deferred],
  ["scheduled", "Scheduled", (counts) => counts.scheduled],
  ["dead_letter", "Dead letters", (counts) => counts.dead_letter],
  ["transfer_dead_letter", "Not forwarded", (counts) => counts.transfer_dead_letter],
];

export function messageBrowser(entity, namespace, changed) {
  const isHub = entity.kind === "hub";
  const route = isHub ? "events" : "messages";
  const query = isHub ? { entity: entity.path, partition: 0 } : { entity: entity.path, state: "waiting" };
  /** Where this page starts, after where those before it did. */
  let starts = ["0"];
  let nextStart;
  let latestLoad = 0;
  let isSearching = false;
  let countsOfList = JSON.stringify(entity.counts);
  const list = element("div");

  function goTo(newStarts, changes = {}) {
    starts = newStarts;
    Object.assign(query, changes);
    return reload();
  }
  const previous = button("Previous", () => goTo(starts.slice(0, -1)));
  const next = button("Next", () => goTo([...starts, nextStart]));
  const tabs = STATES.map(([state]) => button("", () => goTo(["0"], { state })));
  const partitions = element("div");
  let partitionCount = 0;

  /** The list follows the counts, unless it is being used or is the end of a long search. */
  function follow(counts) {
    const isInUse = list.contains(document.activeElement) || document.querySelector("dialog");
    if (JSON.stringify(counts) === countsOfList || isInUse || query.id || isSearching) return;
    countsOfList = JSON.stringify(counts);
    reload();
  }

  function showCounts({ counts, partitions: { length } }) {
    follow(counts);
    if (!isHub) {
      STATES.forEach(([, label, countOf], index) => fill(tabs[index], `${label} ${count(countOf(counts))}`));
      tabs.at(-1).hidden = counts.transfer_dead_letter === 0 && query.state !== STATES.at(-1)[0];
    } else if (length !== partitionCount) {
      partitionCount = length;
      const options = Array.from({ length }, (_, index) => [index, `${index}`]);
      const change = (event) => goTo(["0"], { partition: event.target.value });
      fill(partitions, choice("Partition", "partition", options, { change }));
      partitions.querySelector("select").value = query.partition;
    }
  }

  async function reload() {
    const load = ++latestLoad;
    isSearching = true;
    STATES.forEach(([state], index) => (tabs[index].ariaPressed = state === query.state));
    try {
      const found = await search(() => load === latestLoad);
      if (load !== latestLoad) return;
      nextStart = found.next;
      previous.ariaDisabled = starts.length === 1;
      next.ariaDisabled = !nextStart;
      fill(list, found.messages.length > 0 ? draw(found.messages) : empty(whyEmpty()));
    } catch (error) {
      if (load === latestLoad) fill(list, element("p", { class: "trouble" }, error.message));
    } finally {
      if (load === latestLoad) isSearching = false;
    }
  }

  /** The server looks at only so many for one request, so a search of a long queue takes several. */
  async function search(isWanted) {
    let page = { messages: [], next: starts.at(-1) };
    for (let round = 0; page.messages.length === 0 && page.next && isWanted(); round++) {
      if (round === 1 && query.id) fill(list, empty("Searching…"));
      page = await get(route, { ...query, from: page.next, max: PAGE, body_bytes: PREVIEW_BYTES });
    }
    return page;
  }

  function whyEmpty() {
    if (query.id) return isHub ? "No event in this partition has that id." : "No message in this state has that id.";
    if (isHub) return "This partition has no events. Choose another, or send one.";
    if (entity.kind === "topic") return "A topic holds only scheduled messages. The rest are in its subscriptions.";
    if (query.state !== "waiting") return "No message is in this state.";
    return entity.kind === "queue" ? "No message is waiting. Use Send to add one." : "No message is waiting. Send one to its topic.";
  }

  function draw(messages) {
    const open = async ({ sequence_number: from }) => {
      const [whole] = (await get(route, { ...query, from, max: 1 })).messages;
      if (whole?.sequence_number !== from) throw new Error("That message has moved on. Refresh the list.");
      await openMessage(whole, entity, namespace, changed);
    };
    const cells = (message) => [
      button(message.message_id || "(no id)", () => open(message), { class: "link" }),
      message.sequence_number,
      time(message.enqueued_time),
      message.dead_letter_reason ? chip(message.dead_letter_reason) : (message.session_id ?? message.partition_key),
      element("code", {}, message.body ?? `${count(message.body_size)} bytes`),
    ];
    const fourth = query.state?.includes("dead") ? "Reason" : "Key";
    const columns = [["Id"], ["Number", "number wide"], ["Enqueued (UTC)", "brief wide"], [fourth, "wide"], ["Body", "clipped"]];
    return table(columns, messages.map(cells));
  }

  const finder = form(
    "row fields",
    ({ id }) => goTo(["0"], { id }),
    isHub && partitions,
    field("Message id", "id", { type: "search" }),
    element("button", {}, "Search"),
    element("div", { class: "row push" }, button("Refresh", reload), previous, next),
  );
  const states = !isHub && element("div", { class: "row", role: "group", "aria-label": "State" }, tabs);
  const content = card(isHub ? "Events" : "Messages", element("div", { class: "stack" }, states, finder, list));
  return { content, reload, showCounts };
}
