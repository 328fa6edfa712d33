import assert from "node:assert/strict";
import { test } from "node:test";

import { EventHubProducerClient } from "@azure/event-hubs";
import { ServiceBusClient } from "@azure/service-bus";
import WebSocket from "ws";

import { bodies, noRetries, receive, send, serve } from "./support.js";

/** The clients ask for TLS on port 443, so this socket goes to the server instead. */
function overWebSockets(connectionString) {
  const host = new URL(connectionString.split(/[=;]/)[1]).host;
  const opened = [];
  class ToTheServer extends WebSocket {
    constructor(url, ...rest) {
      super(`ws://${host}${url.slice(url.indexOf("/$"))}`, ...rest);
      opened.push(this);
    }
  }
  return { opened, options: { ...noRetries, webSocketOptions: { webSocket: ToTheServer } } };
}

test("a large message goes both ways over a WebSocket", async (t) => {
  const { connectionString, closing } = await serve(t, { queues: [{ Name: "orders" }] });
  const { opened, options } = overWebSockets(connectionString);
  const client = closing(new ServiceBusClient(connectionString, options));
  const body = "lamps ".repeat(40_000);
  await send(client, "orders", body);
  const receiver = client.createReceiver("orders");
  const messages = await receive(receiver, 1);
  assert.deepEqual(bodies(messages), [body]);
  await receiver.completeMessage(messages[0]);
  assert.equal(opened[0].protocol, "AMQPWSB10");
});

test("an event is stored over a WebSocket", async (t) => {
  const hubs = [{ Name: "clicks", PartitionCount: 1 }];
  const { connectionString, closing } = await serve(t, { hubs });
  const { opened, options } = overWebSockets(connectionString);
  const producer = closing(new EventHubProducerClient(connectionString, "clicks", options));
  await producer.sendBatch([{ body: "click" }]);
  assert.equal((await producer.getPartitionProperties("0")).lastEnqueuedSequenceNumber, 0);
  assert.equal(opened.length, 1);
});
