import assert from "node:assert/strict";
import { test } from "node:test";

import { assertFields, bodies, bus, collect, send } from "./support.js";

const names = (entities) => entities.map((entity) => entity.name);

test("a queue is created, read, updated and deleted", async (t) => {
  const { admin, client } = await bus(t, {});
  const settings = {
    lockDuration: "PT45S",
    maxDeliveryCount: 4,
    requiresDuplicateDetection: true,
    duplicateDetectionHistoryTimeWindow: "PT2M",
    deadLetteringOnMessageExpiration: true,
    userMetadata: "<b>R&D</b>",
  };
  assertFields(await admin.createQueue("orders", settings), { name: "orders", ...settings });
  await assert.rejects(admin.createQueue("orders"), { code: "MessageEntityAlreadyExistsError" });

  await admin.updateQueue({ ...(await admin.getQueue("orders")), maxDeliveryCount: 7 });
  assertFields(await admin.getQueue("orders"), { ...settings, maxDeliveryCount: 7 });

  await send(client, "orders", "a", "b");
  const counts = await admin.getQueueRuntimeProperties("orders");
  assertFields(counts, { activeMessageCount: 2, deadLetterMessageCount: 0, totalMessageCount: 2 });

  await admin.deleteQueue("orders");
  assert.equal(await admin.queueExists("orders"), false);
  await assert.rejects(admin.getQueue("orders"), { code: "MessageEntityNotFoundError" });
});

test("lists come in pages", async (t) => {
  const { admin } = await bus(t, { queues: [..."abcde"].map((Name) => ({ Name })) });
  const pages = await collect(admin.listQueues().byPage({ maxPageSize: 2 }));
  assert.deepEqual(pages.map(names), [["a", "b"], ["c", "d"], ["e"]]);
  assert.deepEqual(await collect(admin.listTopics()), []);
});

test("a subscription starts with its own rule", async (t) => {
  const { admin, client } = await bus(t, {});
  const filter = { sqlExpression: "quantity > @least", sqlParameters: { "@least": 10 } };
  await admin.createTopic("sales");
  await admin.createSubscription("sales", "large", { defaultRuleOptions: { name: "r", filter } });

  const [subscription] = await collect(admin.listSubscriptions("sales"));
  assertFields(subscription, { topicName: "sales", subscriptionName: "large" });
  const rules = await collect(admin.listRules("sales", "large"));
  assert.deepEqual(names(rules), ["r"]);
  assertFields(rules[0].filter, filter);

  const sale = (quantity) => ({ body: quantity, applicationProperties: { quantity } });
  await send(client, "sales", sale(10), sale(11));
  assert.deepEqual(bodies(await client.createReceiver("sales", "large").peekMessages(10)), [11]);
  assert.equal((await admin.getTopicRuntimeProperties("sales")).subscriptionCount, 1);
});

test("the rule manager changes rules over AMQP", async (t) => {
  const topics = [{ Name: "sales", Subscriptions: [{ Name: "picked" }] }];
  const { admin, client } = await bus(t, { topics });
  const manager = client.createRuleManager("sales", "picked");
  const [initial] = await collect(manager.listRules());
  assert.deepEqual([initial.name, initial.filter.sqlExpression], ["$Default", "1=1"]);

  const large = { sqlExpression: "quantity > 10" };
  const action = { sqlExpression: "SET sys.Label = 'large'" };
  const urgent = { subject: "urgent", applicationProperties: { level: "high", ratio: 0.5 } };
  await manager.deleteRule("$Default");
  await manager.createRule("large", large, action);
  await manager.createRule("urgent", urgent);
  await assert.rejects(manager.createRule("large", large), {
    code: "MessagingEntityAlreadyExists",
  });
  await assert.rejects(
    manager.createRule("broken", { sqlExpression: "a == 1" }),
    /parsing the SQL/,
  );
  await assert.rejects(manager.deleteRule("$Default"), { code: "MessagingEntityNotFound" });

  for (const listing of [manager.listRules(), admin.listRules("sales", "picked")]) {
    const rules = await collect(listing);
    assert.deepEqual(names(rules), ["large", "urgent"]);
    assertFields(rules[0].filter, large);
    assertFields(rules[0].action, action);
    assertFields(rules[1].filter, urgent);
  }

  const plain = { body: "b", applicationProperties: { quantity: 1 } };
  const many = { body: "a", applicationProperties: { quantity: 11 } };
  await send(client, "sales", many, plain, { body: "c", ...urgent });
  const copies = await client.createReceiver("sales", "picked").peekMessages(10);
  assert.deepEqual(
    copies.map(({ body, subject }) => `${body} ${subject}`),
    ["a large", "c urgent"],
  );
});
