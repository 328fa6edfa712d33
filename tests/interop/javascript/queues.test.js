import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { ServiceBusClient } from "@azure/service-bus";

import {
  assertFields,
  bodies,
  bus,
  noRetries,
  receive,
  send,
  serve,
  waitUntil,
} from "./support.js";

const peek = (client, queue, options) => client.createReceiver(queue, options).peekMessages(100);

test("a message keeps its fields and the types of its properties", async (t) => {
  const { client } = await bus(t);
  const sent = {
    body: { lamps: 2, colours: ["red", null] },
    messageId: "order-17",
    correlationId: "basket-3",
    subject: "café",
    contentType: "application/json",
    to: "warehouse",
    replyTo: "receipts",
    timeToLive: 300_000,
  };
  const properties = { text: "☃", yes: true, small: -7, large: 2 ** 40, ratio: 0.1, none: null };
  const when = new Date("2030-01-01T00:00:00Z");
  await send(client, "orders", { ...sent, applicationProperties: { ...properties, when } });

  const receiver = client.createReceiver("orders", { skipConvertingDate: true });
  const [message] = await receive(receiver, 1);
  assertFields(message, { ...sent, deliveryCount: 0, state: "active" });
  assert.deepEqual(message.applicationProperties, { ...properties, when });
  assert.equal(message.sequenceNumber.toNumber(), 1);
});

test("value, sequence and large bodies arrive unchanged", async (t) => {
  const { client } = await bus(t, { args: ["--tier", "premium"], queues: [{ Name: "orders" }] });
  const sent = [
    { bodyType: "value", body: { lamps: 2, sizes: [1.5, "L"] } },
    { bodyType: "sequence", body: [[1, "two"], [true]] },
    { bodyType: "data", body: randomBytes(900_000) },
  ];
  await send(client, "orders", ...sent);
  const messages = await receive(client.createReceiver("orders"), 3);
  const arrived = messages.map(({ body, _rawAmqpMessage: { bodyType } }) => ({ bodyType, body }));
  assert.deepEqual(arrived, sent);
});

test("a batch is sized by the link, and an oversized message is refused", async (t) => {
  const { client } = await bus(t);
  const sender = client.createSender("orders");
  await assert.rejects(sender.sendMessages({ body: Buffer.alloc(257 * 1024) }), {
    code: "MessageSizeExceeded",
  });
  const batch = await sender.createMessageBatch();
  assert.equal(batch.maxSizeInBytes, 256 * 1024);
  while (batch.tryAddMessage({ body: `${batch.count}`.padEnd(1000) }));
  await sender.sendMessages(batch);

  const receiver = client.createReceiver("orders", { receiveMode: "receiveAndDelete" });
  const numbers = bodies(await receive(receiver, batch.count)).map(Number);
  assert.deepEqual(numbers, [...Array(batch.count).keys()]);
  assert.deepEqual(await peek(client, "orders"), []);
});

test("every settlement is confirmed on the link", async (t) => {
  const { client } = await bus(t);
  await send(client, "orders", "completed", "abandoned", "deferred", "dead");
  // The client goes to $management in silence when a settlement breaks the link.
  const management = client._connectionContext.getManagementClient("orders");
  const fallbacks = t.mock.method(management, "updateDispositionStatus").mock;

  const receiver = client.createReceiver("orders");
  const [completed, abandoned, deferred, dead] = await receive(receiver, 4);
  await Promise.all([
    receiver.deadLetterMessage(dead, {
      deadLetterReason: "Unreadable",
      deadLetterErrorDescription: "not JSON",
      step: 1,
    }),
    receiver.completeMessage(completed),
    receiver.deferMessage(deferred, { step: 2 }),
    receiver.abandonMessage(abandoned, { step: 3 }),
  ]);
  assert.equal(fallbacks.callCount(), 0);

  const [again] = await receive(receiver, 1);
  assertFields(again, { body: "abandoned", deliveryCount: 1, applicationProperties: { step: 3 } });
  const [fetched] = await receiver.receiveDeferredMessages(deferred.sequenceNumber);
  assertFields(fetched, {
    body: "deferred",
    state: "deferred",
    applicationProperties: { step: 2 },
  });
  await receiver.completeMessage(fetched);
  assert.equal(fallbacks.callCount(), 1);
  assert.deepEqual(bodies(await peek(client, "orders")), ["abandoned"]);

  const [letter] = await peek(client, "orders", { subQueueType: "deadLetter" });
  assertFields(letter, { deadLetterReason: "Unreadable", deadLetterErrorDescription: "not JSON" });
  assert.equal(letter.applicationProperties.step, 1);
});

test("a short batch is drained, and leaves no credit behind", async (t) => {
  const { client } = await bus(t);
  await send(client, "orders", "a", "b");
  const receiver = client.createReceiver("orders");
  assert.deepEqual(bodies(await receiver.receiveMessages(10)), ["a", "b"]);
  assert.deepEqual(await receiver.receiveMessages(10, { maxWaitTimeInMs: 200 }), []);
  // The client closes a link whose drain gets no answer.
  assert.ok(receiver._batchingReceiver.isOpen());

  await send(client, "orders", "c");
  const [other] = await receive(client.createReceiver("orders"), 1);
  assertFields(other, { body: "c", deliveryCount: 0 });
});

test("a lock is renewed and then lost", async (t) => {
  const { client } = await bus(t, {
    queues: [{ Name: "orders", Properties: { LockDuration: "PT1S" } }],
  });
  await send(client, "orders", "a");
  const receiver = client.createReceiver("orders", { maxAutoLockRenewalDurationInMs: 0 });
  const [message] = await receive(receiver, 1);
  const first = message.lockedUntilUtc;
  await sleep(100);
  const second = await receiver.renewMessageLock(message);
  assert.ok(second > first);

  await sleep(second - Date.now() + 100);
  await assert.rejects(receiver.renewMessageLock(message), { code: "MessageLockLost" });
  await assert.rejects(receiver.completeMessage(message), { code: "MessageLockLost" });
  assertFields((await receive(receiver, 1))[0], { body: "a", deliveryCount: 1 });
});

test("a subscriber gets each of many concurrent sends once", async (t) => {
  const { client, admin } = await bus(t);
  const seen = [];
  const errors = [];
  const receiver = client.createReceiver("orders");
  const processMessage = async (message) => {
    await receiver.completeMessage(message);
    seen.push(message.body);
  };
  receiver.subscribe(
    { processMessage, processError: async ({ error }) => errors.push(error) },
    { maxConcurrentCalls: 20, autoCompleteMessages: false },
  );
  const sender = client.createSender("orders");
  const numbers = [...Array(3000).keys()];
  for (let start = 0; start < numbers.length; start += 200) {
    const some = numbers.slice(start, start + 200);
    await Promise.all(some.map((body) => sender.sendMessages({ body })));
  }

  await waitUntil(() => seen.length >= numbers.length || errors.length > 0);
  assert.deepEqual(errors, []);
  assert.deepEqual(
    seen.toSorted((a, b) => a - b),
    numbers,
  );
  assert.equal((await admin.getQueueRuntimeProperties("orders")).totalMessageCount, 0);
});

test("a scheduled message comes when due unless it is cancelled", async (t) => {
  const { client } = await bus(t);
  const sender = client.createSender("orders");
  const due = new Date(Date.now() + 1500);
  const [cancelled] = await sender.scheduleMessages([{ body: "cancelled" }, { body: "kept" }], due);
  await sender.cancelScheduledMessages(cancelled);

  const [waiting] = await peek(client, "orders");
  assertFields(waiting, { body: "kept", state: "scheduled", scheduledEnqueueTimeUtc: due });
  assert.deepEqual(bodies(await receive(client.createReceiver("orders"), 1)), ["kept"]);
  assert.ok(Date.now() >= due);
});

test("a partitioned queue lets an id through under another key", async (t) => {
  const Properties = { EnablePartitioning: true, RequiresDuplicateDetection: true };
  const { client } = await bus(t, { queues: [{ Name: "orders", Properties }] });
  const order = (partitionKey) => ({ body: partitionKey, messageId: "order-17", partitionKey });
  await send(client, "orders", order("eu"), order("eu"), order("us"));

  const receiver = client.createReceiver("orders");
  const messages = await receiver.receiveMessages(10);
  assert.deepEqual(bodies(messages).sort(), ["eu", "us"]);
  // These sequence numbers name a fragment in their top bits.
  await receiver.deferMessage(messages[0]);
  const [fetched] = await receiver.receiveDeferredMessages(messages[0].sequenceNumber);
  assert.equal(fetched.body, messages[0].body);
});

test("sessions are accepted, keep state and have one holder", async (t) => {
  const { client } = await bus(t, {
    queues: [{ Name: "carts", Properties: { RequiresSession: true } }],
  });
  await send(client, "carts", { body: "b", sessionId: "bob" }, { body: "a", sessionId: "ann" });

  const bob = await client.acceptNextSession("carts");
  assert.equal(bob.sessionId, "bob");
  assert.ok(Math.abs(bob.sessionLockedUntilUtc - Date.now() - 60_000) < 10_000);
  assert.ok((await bob.renewSessionLock()) > new Date());
  await assert.rejects(client.acceptSession("carts", "bob"), { code: "SessionCannotBeLocked" });
  await bob.completeMessage((await receive(bob, 1))[0]);
  await bob.setSessionState({ step: 2 });
  await bob.close();

  const again = await client.acceptSession("carts", "bob");
  assert.deepEqual(await again.getSessionState(), { step: 2 });
  assert.deepEqual(await again.peekMessages(10), []);
  assert.deepEqual(bodies(await receive(await client.acceptNextSession("carts"), 1)), ["a"]);
});

test("a missing queue is not found", async (t) => {
  const { client } = await bus(t);
  await assert.rejects(send(client, "nowhere", "a"), { code: "MessagingEntityNotFound" });
  await assert.rejects(receive(client.createReceiver("nowhere"), 1), {
    code: "MessagingEntityNotFound",
  });
});

test("keys and their rights are checked", async (t) => {
  const key = (secret) => `SharedAccessKeyName=sender;SharedAccessKey=${secret}`;
  const { connectionString, closing } = await serve(t, {
    queues: [{ Name: "orders" }],
    keys: [`${key("right")};Rights=Send`],
  });
  const connect = (secret) => {
    const address = connectionString.replace(/SharedAccessKey=[^;]*/, `SharedAccessKey=${secret}`);
    return closing(new ServiceBusClient(address, noRetries));
  };
  const refused = { code: "UnauthorizedAccess" };
  await send(connect("right"), "orders", "a");
  await assert.rejects(receive(connect("right").createReceiver("orders"), 1), refused);
  await assert.rejects(send(connect("wrong"), "orders", "b"), refused);
});
