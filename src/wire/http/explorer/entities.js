// The list of entities, a page at a time.

import { get } from "./api.js";
import { partitionBars } from "./charts.js";
import { button, card, chip, count, element, empty, fill, link, live, row, table } from "./dom.js";

const PAGE = 50;
const COLUMNS = [
  ["Entity"],
  ["Kind", "wide"],
  ["Active", "number"],
  ["Locked", "number wide"],
  ["Scheduled", "number wide"],
  ["Dead", "number"],
  ["Partitions"],
];

export function entitiesPage() {
  let skip = 0;
  let latestAsked = 0;
  const list = element("div");
  const position = element("span", { class: "quiet" });
  const turn = (step) => () => {
    skip = Math.max(0, skip + step);
    return refresh();
  };
  const [previous, next] = [button("Previous", turn(-PAGE)), button("Next", turn(PAGE))];
  const pager = element("div", { class: "row buttons" }, position, previous, next);
  const label = "Filter by name";
  const attributes = { type: "search", class: "push", placeholder: label, "aria-label": label };
  const filter = element("input", { ...attributes, input: turn(-Infinity) });

  // The rows are made only when the entities change, so that a link keeps its focus while counts move.
  let updates = [];
  const showRows = live(list, ({ paths, isFiltered }) => {
    if (paths.length === 0) return isFiltered ? empty("No entity has that in its name.") : noEntities();
    const rows = paths.map(entityRow);
    updates = rows.map(({ update }) => update);
    return table(COLUMNS, rows.map(({ cells }) => cells));
  });

  async function refresh() {
    const asked = ++latestAsked;
    const { entities, total } = await get("entities", { contains: filter.value, skip, max: PAGE });
    if (asked !== latestAsked) return;
    if (entities.length === 0 && skip > 0) return turn(-Infinity)();
    showRows({ paths: entities.map(({ path }) => path), isFiltered: filter.value !== "" });
    entities.forEach((entity, index) => updates[index](entity));
    fill(position, `${count(skip + 1)} to ${count(skip + entities.length)} of ${count(total)}`);
    pager.hidden = total <= PAGE;
    previous.ariaDisabled = skip === 0;
    next.ariaDisabled = skip + PAGE >= total;
  }
  return { content: [row(element("h1", {}, "Entities"), filter), card(null, list, pager)], refresh };
}

function entityRow(path) {
  const figure = (name) => (entity) => {
    const number = entity.counts[name];
    const style = number ? name === "dead_letter" && "alarming" : "quiet";
    return number !== undefined && element("span", { class: style }, count(number));
  };
  const draws = [
    (entity) => chip(entity.kind),
    ...["active", "locked", "scheduled", "dead_letter"].map(figure),
    (entity) => entity.partitions.length > 1 && partitionBars(entity.partitions),
  ];
  const cells = draws.map(() => element("div"));
  const shows = draws.map((draw, index) => live(cells[index], draw));
  const update = (entity) => shows.forEach((show) => show(entity));
  // A narrow window breaks a path after its slashes.
  const segments = path.split(/(?<=\/)/).map((segment) => [segment, element("wbr")]);
  return { cells: [link("entity", { path }, segments), ...cells], update };
}

function noEntities() {
  const command = element("code", {}, "hearthbus serve --config Config.json");
  return empty(
    element("p", {}, "There are no queues, topics or hubs yet."),
    element("p", {}, "Start the server with ", command, ", or create one with an SDK's administration client."),
  );
}
