// One message or event, with its properties, its body and its history.

import { encode, get, post } from "./api.js";
import {
  button, buttons, count, definitions, element, fill, notify, openDialog, quiet, row, table, time,
} from "./dom.js";
import { historyOf } from "./log.js";

const BYTES_PER_LINE = 16;
/** Deeper JSON is indented no further, or a small body could make a huge text. */
const DEEPEST_INDENT = 20;

export async function openMessage(message, entity, namespace, changed) {
  const hasHistory = namespace.decision_log && message.message_id;
  const history = hasHistory && historyOf(await get("history", { id: message.message_id }));
  const property = ({ name, type, value }) => [name, type, value];
  const heading = (text) => element("h3", {}, text);
  openDialog(message.message_id || `Number ${message.sequence_number}`, (close) => {
    async function resubmit() {
      close();
      const only = { entity: entity.path, sequence_number: message.sequence_number };
      const { resubmitted } = await post("resubmit", only);
      notify(resubmitted ? "Resubmitted 1 message." : "It is locked, deferred or gone, so it was not resubmitted.");
      await changed();
    }
    return [
      facts(message),
      message.properties.length > 0 && [
        heading("Properties"),
        table([["Name"], ["Type", "brief"], ["Value"]], message.properties.map(property)),
      ],
      heading("Body"),
      bodyViewer(message),
      history && [heading("History"), history],
      buttons(message.state === "dead_letter" && button("Resubmit", resubmit), button("Close", close)),
    ];
  });
}

function facts(message) {
  return definitions("facts", [
    ["State", message.state?.replaceAll("_", " ")],
    ["Reason", message.dead_letter_reason],
    ["Description", message.dead_letter_description],
    ["Sequence number", message.sequence_number],
    ["Enqueued (UTC)", time(message.enqueued_time)],
    ["Scheduled for", time(message.scheduled_time)],
    ["Locked until", time(message.locked_until)],
    ["Expires", time(message.expires_at)],
    ["Deliveries", message.delivery_count],
    ["Session", message.session_id],
    ["Partition key", message.partition_key],
    ["Subject", message.subject],
    ["Correlation id", message.correlation_id],
    ["Content type", message.content_type],
    ["To", message.to],
    ["Reply to", message.reply_to],
  ]);
}

function bodyViewer({ body, body_base64: base64, body_size: size, body_truncated: isCut }) {
  const bytes = body === null ? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)) : encode(body);
  const views = [
    body !== null && isJson(body) && ["JSON", () => indented(body)],
    body !== null && ["Text", () => body],
    ["Hex", () => hexDump(bytes)],
  ].filter(Boolean);
  const shown = element("pre", { tabindex: 0 });
  const choose = (chosen) => {
    fill(shown, views[chosen][1]());
    tabs.forEach((tab, index) => (tab.ariaPressed = index === chosen));
  };
  const tabs = views.map(([name], index) => button(name, () => choose(index)));
  choose(0);
  const extent = isCut ? `The first ${count(bytes.length)} of ${count(size)} bytes` : `${count(size)} bytes`;
  return [row(tabs, quiet(extent)), shown];
}

function isJson(text) {
  try {
    return typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

/** It moves only the white space. Parsing and printing would round long numbers. */
function indented(json) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, DEEPEST_INDENT))}`;
  return json.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") {
      depth += 1;
      return token + newLine();
    }
    if (token === "}" || token === "]") {
      depth -= 1;
      return newLine() + token;
    }
    if (token === ",") return token + newLine();
    return token === ":" ? ": " : token.trim();
  });
}

function hexDump(bytes) {
  const hex = (number, digits) => number.toString(16).padStart(digits, "0");
  const letter = (byte) => (byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : ".");
  const lines = [];
  for (let start = 0; start < bytes.length; start += BYTES_PER_LINE) {
    const line = [...bytes.subarray(start, start + BYTES_PER_LINE)];
    const digits = line.map((byte) => hex(byte, 2)).join(" ").padEnd(3 * BYTES_PER_LINE);
    lines.push(`${hex(start, 6)}  ${digits} ${line.map(letter).join("")}`);
  }
  return lines.join("\n");
}
