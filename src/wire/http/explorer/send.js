// The form that sends a message or an event.

import { post } from "./api.js";
import { button, buttons, element, field, form, notify, openDialog } from "./dom.js";

export function openSendDialog({ path, kind }, changed) {
  openDialog(`Send to ${path}`, (close) => {
    async function send({ properties, ...fields }) {
      const receipt = await post("send", { entity: path, ...fields, properties: readProperties(properties) });
      close();
      const place = receipt.partition === null ? "" : ` to partition ${receipt.partition}`;
      notify(receipt.duplicate ? "It was dropped as a duplicate." : `Sent${place}.`);
      await changed();
    }
    const columns = element(
      "div",
      { class: "columns" },
      field("Message id", "message_id"),
      field("Partition key", "partition_key"),
      kind !== "hub" && field("Session id", "session_id"),
      field("Subject", "subject"),
      field("Content type", "content_type"),
    );
    return form(
      "stack",
      send,
      field("Body", "body", { rows: 5, autofocus: true }, "textarea"),
      columns,
      field("Properties, as JSON", "properties", { placeholder: '{"region": "eu", "size": 2}' }),
      buttons(button("Cancel", close), element("button", { class: "primary" }, "Send")),
    );
  });
}

function readProperties(text = "{}") {
  try {
    return JSON.parse(text, refuseRounding);
  } catch (error) {
    throw new Error(`The properties are not JSON: ${error.message}`);
  }
}

function refuseRounding(_, value) {
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) throw new Error("a number is too long; put it in quotes");
  return value;
}
