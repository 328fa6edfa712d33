// Every test gets a server of its own, and clients with retries off so that none hides a failure.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { ServiceBusAdministrationClient, ServiceBusClient } from "@azure/service-bus";

const PATIENCE_MS = 10_000;
export const noRetries = { retryOptions: { maxRetries: 0, timeoutInMs: PATIENCE_MS } };

/** Runs a command of the program to its end, and rejects if it fails. */
export function hearthbus(...args) {
  return promisify(execFile)(process.env.HEARTHBUS_BIN, args);
}

/**
 * Starts `hearthbus serve` until the test ends. Entities are written as in Config.json.
 * `closing(client)` closes a client before the server stops.
 */
export async function serve(t, { args = [], queues = [], topics = [], hubs = [], keys } = {}) {
  const directory = await mkdtemp(join(tmpdir(), "hearthbus-"));
  const file = async (name, text) => {
    await writeFile(join(directory, name), text);
    return join(directory, name);
  };
  const UserConfig = {
    Namespaces: [{ Name: "interop", Queues: queues, Topics: topics }],
    NamespaceConfig: [{ Type: "EventHub", Name: "interop", Entities: hubs }],
  };
  const command = ["serve", "--json", "--port", "0", ...args];
  command.push("--config", await file("Config.json", JSON.stringify({ UserConfig })));
  if (keys) command.push("--keys", await file("keys", keys.join("\n")));

  const child = spawn(process.env.HEARTHBUS_BIN, command, { stdio: ["ignore", "pipe", "inherit"] });
  const exit = once(child, "exit");
  const clients = [];
  t.after(async () => {
    await Promise.allSettled(clients.map((client) => client.close()));
    child.kill("SIGTERM");
    const [status] = await exit;
    await rm(directory, { recursive: true });
    assert.equal(status, 0);
  });

  for await (const line of createInterface({ input: child.stdout })) {
    const closing = (client) => {
      clients.push(client);
      return client;
    };
    const { connection_string: connectionString, explorer } = JSON.parse(line);
    return { connectionString, explorer, closing };
  }
  throw new Error("the server did not start");
}

/** Starts a server, and returns its Service Bus clients. */
export async function bus(t, options = { queues: [{ Name: "orders" }] }) {
  const { connectionString, closing } = await serve(t, options);
  return {
    client: closing(new ServiceBusClient(connectionString, noRetries)),
    admin: new ServiceBusAdministrationClient(connectionString, noRetries),
  };
}

export async function send(client, entity, ...messages) {
  const sender = client.createSender(entity);
  for (const message of messages) {
    await sender.sendMessages(typeof message === "string" ? { body: message } : message);
  }
  await sender.close();
}

/** Receives exactly so many messages. */
export async function receive(receiver, count) {
  const messages = [];
  while (messages.length < count) {
    const wait = { maxWaitTimeInMs: PATIENCE_MS };
    const more = await receiver.receiveMessages(count - messages.length, wait);
    assert.ok(more.length > 0, `only ${messages.length} of ${count} messages came`);
    messages.push(...more);
  }
  return messages;
}

export function bodies(messages) {
  return messages.map((message) => message.body);
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** Asserts that `actual` has each field of `expected`. */
export function assertFields(actual, expected) {
  const names = Object.keys(expected);
  assert.deepEqual(Object.fromEntries(names.map((name) => [name, actual[name]])), expected);
}

export async function waitUntil(condition) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!condition()) {
    assert.ok(Date.now() < deadline, "the condition never held");
    await sleep(20);
  }
}
