// The pictures: a bar for each partition, and where a growth would take the keys.

import { count, counted, element } from "./dom.js";

/** A partition is hot if it holds this many times the mean of the others, and more than a few. */
const HOT_FACTOR = 4;
const FEW = 20;
const MOST_LABELS = 32;

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** The index of the partition that is hot, if one is. */
export function hotPartition(partitions) {
  const most = Math.max(...partitions);
  const meanOfOthers = (sum(partitions) - most) / (partitions.length - 1);
  return most >= FEW && most > HOT_FACTOR * meanOfOthers ? partitions.indexOf(most) : undefined;
}

export const activeIn = (partitions) => partitions.map(({ active }) => active);

export function partitionBars(partitions, isLarge) {
  return bars(activeIn(partitions), isLarge, (index) => !partitions[index].available);
}

export function bars(partitions, isLarge, isDown = () => false) {
  const most = Math.max(1, ...partitions);
  const hot = hotPartition(partitions);
  const bar = (held, index) => {
    const title = `Partition ${index}: ${count(held)}${isDown(index) ? ", down" : ""}`;
    const node = element("div", { class: isDown(index) ? "down" : index === hot && "hot", title });
    node.style.height = `${isDown(index) ? 100 : (100 * held) / most}%`;
    return node;
  };
  const isCrowded = partitions.length > MOST_LABELS;
  const style = ["bars", isLarge && "large", isCrowded && "crowded"].filter(Boolean).join(" ");
  const label = `${counted(partitions.length, "partition")}${hot === undefined ? "" : `, of which ${hot} is hot`}`;
  const chart = element("div", { class: style, role: "img", "aria-label": label }, partitions.map(bar));
  const indexes = partitions.map((_, index) => element("span", {}, index));
  return [chart, isLarge && !isCrowded && element("div", { class: "axis", "aria-hidden": "true" }, indexes)];
}

function shape(tag, attributes, ...children) {
  return element(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Today's partitions are on the left and the grown hub's on the right. A line's width is its keys. */
export function flowChart(flows, countBefore, countAfter) {
  const [width, left, right, top] = [520, 60, 460, 24];
  const height = Math.min(560, 36 * countAfter);
  const step = height / countAfter;
  const y = (index) => top + step * (index + 0.5);
  const most = Math.max(...flows.map((flow) => flow.keys));
  const line = ({ from, to, keys }) => {
    const middle = width / 2;
    const d = `M${left} ${y(from)}C${middle} ${y(from)} ${middle} ${y(to)} ${right} ${y(to)}`;
    const thickness = Math.max(0.5, (0.5 * step * keys) / most);
    const title = shape("title", {}, `${counted(keys, "key")} from ${from} to ${to}`);
    return shape("path", { d, class: from !== to && "moves", "stroke-width": thickness }, title);
  };
  const text = (x, at, anchor, content) => shape("text", { x, y: at, "text-anchor": anchor }, content);
  const labels = (total, x, anchor) =>
    countAfter <= MOST_LABELS && Array.from({ length: total }, (_, index) => text(x, y(index), anchor, index));
  const label = `Keys moving from ${countBefore} partitions to ${countAfter}`;
  return shape(
    "svg",
    { class: "flows", viewBox: `0 0 ${width} ${top + height}`, role: "img", "aria-label": label },
    flows.map(line),
    text(left - 10, 10, "end", "Now"),
    text(right + 10, 10, "start", "After"),
    labels(countBefore, left - 10, "end"),
    labels(countAfter, right + 10, "start"),
  );
}
