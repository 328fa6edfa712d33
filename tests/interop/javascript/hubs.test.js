import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import {
  earliestEventPosition,
  EventHubBufferedProducerClient,
  EventHubConsumerClient,
  EventHubProducerClient,
} from "@azure/event-hubs";

import { assertFields, bodies, hearthbus, noRetries, serve, waitUntil } from "./support.js";

const events = (...items) => items.map((body) => ({ body }));

/** Starts a server with the hub `clicks`. `read` collects a partition's events and errors. */
async function site(t, options = noRetries) {
  const { connectionString, closing } = await serve(t, {
    args: ["--tier", "premium"],
    hubs: [{ Name: "clicks", PartitionCount: 4 }],
  });
  const read = (partition, subscribeOptions = {}) => {
    const consumer = new EventHubConsumerClient("$Default", connectionString, "clicks", options);
    const reader = { events: [], errors: [], close: () => consumer.close() };
    const handlers = {
      processEvents: async (batch, context) => {
        reader.events.push(...batch);
        reader.lastEnqueued = context.lastEnqueuedEventProperties;
      },
      processError: async (error) => reader.errors.push(error),
    };
    const defaults = { startPosition: earliestEventPosition, maxWaitTimeInSeconds: 1 };
    consumer.subscribe(partition, handlers, { ...defaults, ...subscribeOptions });
    reader.waitFor = async (count) => {
      await waitUntil(() => reader.events.length >= count || reader.errors.length > 0);
      assert.deepEqual(reader.errors, []);
      return bodies(reader.events);
    };
    return closing(reader);
  };
  const producer = closing(new EventHubProducerClient(connectionString, "clicks", options));
  return { connectionString, closing, producer, read };
}

test("a keyed batch arrives whole in its key's partition", async (t) => {
  const { producer, read } = await site(t);
  const properties = { text: "☃", count: 2, ratio: 0.5, fresh: true };
  const batch = await producer.createBatch({ partitionKey: "invoice-77" });
  assert.equal(batch.maxSizeInBytes, 1024 * 1024);
  batch.tryAdd({ body: { page: "/lamps" }, properties, messageId: "id" });
  batch.tryAdd({ body: "b" });
  await producer.sendBatch(batch);

  const reader = read("0", { trackLastEnqueuedEventProperties: true });
  assert.deepEqual(await reader.waitFor(2), [{ page: "/lamps" }, "b"]);
  assertFields(reader.events[0], { properties, messageId: "id", sequenceNumber: 0, offset: "0" });
  assertFields(reader.events[1], { partitionKey: "invoice-77", sequenceNumber: 1 });
  assert.equal(reader.lastEnqueued.sequenceNumber, 1);
});

test("hub and partition properties", async (t) => {
  const { producer } = await site(t);
  assertFields(await producer.getEventHubProperties(), {
    name: "clicks",
    partitionIds: [..."0123"],
  });
  assertFields(await producer.getPartitionProperties("1"), { partitionId: "1", isEmpty: true });
  await producer.sendBatch(events("a", "b"), { partitionId: "1" });
  assertFields(await producer.getPartitionProperties("1"), {
    beginningSequenceNumber: 0,
    lastEnqueuedSequenceNumber: 1,
    isEmpty: false,
  });
  await assert.rejects(producer.sendBatch(events("a"), { partitionId: "4" }), {
    code: "ArgumentOutOfRangeError",
  });
});

test("a reader starts at a number, an offset or a time", async (t) => {
  const { producer, read } = await site(t);
  await producer.sendBatch(events("a", "b"), { partitionId: "0" });
  const b = await producer.getPartitionProperties("0");
  await sleep(10);
  await producer.sendBatch(events("c"), { partitionId: "0" });

  for (const [startPosition, expected] of [
    [{ sequenceNumber: 0 }, "bc"],
    [{ sequenceNumber: 0, isInclusive: true }, "abc"],
    [{ offset: b.lastEnqueuedOffset }, "c"],
    [{ enqueuedOn: b.lastEnqueuedOnUtc }, "c"],
  ]) {
    assert.deepEqual(await read("0", { startPosition }).waitFor(expected.length), [...expected]);
  }
});

test("a higher owner level takes the partition", async (t) => {
  const { producer, read } = await site(t);
  await producer.sendBatch(events("a"), { partitionId: "0" });
  const low = read("0", { ownerLevel: 1 });
  await low.waitFor(1);
  assert.deepEqual(await read("0", { ownerLevel: 2 }).waitFor(1), ["a"]);
  await waitUntil(() => low.errors.length > 0);
  assert.equal(low.errors[0].code, "ReceiverDisconnectedError");
});

test("an idempotent buffered producer stores each event once", async (t) => {
  const { connectionString, closing, read } = await site(t);
  const failures = [];
  const producer = new EventHubBufferedProducerClient(connectionString, "clicks", {
    ...noRetries,
    enableIdempotentRetries: true,
    maxWaitTimeInMs: 50,
    onSendEventsErrorHandler: ({ error }) => failures.push(error),
  });
  closing(producer);
  for (const batch of [events("a", "b"), events("c")]) {
    await producer.enqueueEvents(batch, { partitionId: "3" });
    await producer.flush();
  }
  assert.deepEqual(failures, []);
  assert.deepEqual(await read("3").waitFor(3), ["a", "b", "c"]);
});

// After a forced detach the client leaks a 45-minute token timer, hence `--test-force-exit`.
test("open clients lose and repeat nothing when the hub grows", async (t) => {
  const retries = { retryOptions: { maxRetries: 3, retryDelayInMs: 50 } };
  const { connectionString, producer, read } = await site(t, retries);
  const reader = read("0");
  await producer.sendBatch(events("a"), { partitionId: "0" });
  await reader.waitFor(1);

  await hearthbus("set-partitions", "clicks", "6", "--connection-string", connectionString);
  await producer.sendBatch(events("b"), { partitionId: "0" });
  await producer.sendBatch(events("new"), { partitionId: "5" });
  await producer.sendBatch(events("c"), { partitionId: "0" });

  assert.deepEqual(await producer.getPartitionIds(), [..."012345"]);
  assert.deepEqual(await reader.waitFor(3), ["a", "b", "c"]);
  assert.deepEqual(await read("5").waitFor(1), ["new"]);
});
