import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { MARKUP, open } from "./browser.js";

const range = (length, make) => Array.from({ length }, (_, index) => make(index));

/** With one delivery allowed, a lock that ends makes a dead letter. */
async function deadLetter({ control, post }, ...ids) {
  for (const id of ids) {
    await control("send", { entity: "mail", message_id: id });
    await post("mail/messages/head");
  }
  await control("clock/advance", { seconds: 60 });
}

test("an empty namespace says what to do", async (t) => {
  const { visit, see } = await open(t, { queues: [], topics: [], hubs: [] });
  await visit();
  await see("hearthbus serve --config");
  await visit("warnings");
  await see("There are no warnings");
});

test("counts are live, and a hot key shows", async (t) => {
  const { page, visit, control } = await open(t);
  await visit();
  const orders = page.getByRole("row", { name: "orders" });
  await orders.getByRole("link").focus();
  for (let index = 0; index < 30; index++) await control("send", { entity: "orders", partition_key: "hot" });
  await orders.getByRole("cell", { name: "30", exact: true }).waitFor();
  await orders.getByRole("img", { name: /is hot/ }).waitFor();
  assert.equal(await page.locator(":focus").textContent(), "orders");
});

test("a message is sent, found and read, and its markup stays text", async (t) => {
  const { page, visit, click, see, dialog, control } = await open(t);
  await control("send", { entity: "mail", message_id: "other" });
  await visit("entity?path=mail");
  await click("Send");
  await dialog.getByLabel("Body").fill(`{"n":12345678901234567890,"html":${JSON.stringify(MARKUP)}}`);
  await dialog.getByLabel("Message id").fill(MARKUP);
  await dialog.getByLabel("Subject").fill(MARKUP);
  await dialog.getByLabel("Properties").fill("{");
  await click("Send", dialog);
  await see("The properties are not JSON", dialog);
  await dialog.getByLabel("Properties").fill(JSON.stringify({ [MARKUP]: MARKUP }));
  await click("Send", dialog);
  await see("Waiting 2");

  await page.getByLabel("Message id").fill(MARKUP);
  await click("Search");
  await page.getByRole("button", { name: "other" }).waitFor({ state: "detached" });
  await click(MARKUP);
  await dialog.getByRole("row", { name: `${MARKUP} string ${MARKUP}` }).waitFor();
  await see("Routed", dialog);
  const body = dialog.locator("pre");
  assert.match(await body.textContent(), /^{\n {2}"n": 12345678901234567890,\n/);
  await click("Text");
  assert.match(await body.textContent(), /^{"n":1.*<img/);
  await click("Hex");
  assert.match(await body.textContent(), /^000000 {2}7b 22 6e/);
});

test("a name in the address stays text", async (t) => {
  const { visit, see } = await open(t);
  await visit(`entity?${new URLSearchParams({ path: MARKUP })}`);
  await see("could not be found");
  await visit(`history?${new URLSearchParams({ id: MARKUP })}`);
  await see(`History of ${MARKUP}`);
});

test("each state shows its own messages", async (t) => {
  const site = await open(t);
  const { visit, click, see, control, post, dialog } = site;
  await deadLetter(site, "dead");
  await control("send", { entity: "mail", message_id: "held", body_base64: "/wA=" });
  await post("mail/messages/head");
  await control("send", { entity: "mail", message_id: "later", scheduled_time: "2031-01-01T00:00:00Z" });
  await visit("entity?path=mail");
  await see("No message is waiting");
  for (const [tab, id, fact] of [
    ["Locked 1", "held", "000000  ff 00"],
    ["Scheduled 1", "later", "2031-01-01"],
    ["Dead letters 1", "dead", "MaxDeliveryCountExceeded"],
  ]) {
    await click(tab);
    await click(id);
    await see(fact, dialog);
    await click("Close");
  }
});

test("dead letters are resubmitted, one or all", async (t) => {
  const site = await open(t);
  const { visit, click, see, dialog } = site;
  await deadLetter(site, "a", "b", "c");
  await visit("entity?path=mail");
  await click("Dead letters 3");
  await click("b");
  await click("Resubmit", dialog);
  await see("Dead letters 2");
  await click("Resubmit dead letters");
  await click("Resubmit them");
  await see("Waiting 3");
});

test("by keyboard alone, a purge asks first", async (t) => {
  const { page, visit, see, control, dialog } = await open(t);
  await control("send", { entity: "mail" });
  const press = async (text) => {
    for (let tabs = 0; (await page.locator(":focus").textContent()) !== text; tabs++) {
      assert.ok(tabs < 30, `${text} cannot be reached`);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
  };
  await visit();
  await see("mail");
  await press("mail");
  await see("Waiting 1");
  await press("Purge");
  await see("deleted for good", dialog);
  await page.keyboard.press("Enter");
  await dialog.waitFor({ state: "detached" });
  await press("Purge");
  await see("has 1 active message", dialog);
  await press("Delete them");
  await see("Deleted 1, and left 0.");
});

test("a warning has its cure, and leads to the history", async (t) => {
  const { page, visit, see, control } = await open(t);
  for (const key of ["a", MARKUP]) await control("send", { entity: "orders", message_id: MARKUP, partition_key: key });
  await visit();
  await page.getByRole("link", { name: "Warnings 1" }).click();
  await see("Send every retry with the same key", page.locator(".cure"));
  await page.getByRole("link", { name: MARKUP }).click();
  await see("Routed");
  await visit("log");
  await see("Id under two keys");
});

test("a hub shows its lag and events, and grows after a preview", async (t) => {
  const { page, visit, click, see, control } = await open(t);
  for (const key of range(20, (index) => `${MARKUP}${index}`)) await control("send", { entity: "clicks", partition_key: key });
  await control("send", { entity: "clicks", partition: 3, message_id: "last" });
  await visit("entity?path=clicks");
  await page.getByRole("row", { name: "$Default 21" }).waitFor();
  await page.getByRole("combobox", { name: "Partition" }).selectOption("3");
  await see("last");
  await click("Preview");
  await see("of the 20 keys");
  await page.getByText("Some of the keys that move").click();
  await see(MARKUP, page.locator("details"));
  assert.ok((await page.locator("path.moves").count()) > 0);
  await click("Grow to 8 partitions");
  await click("Grow it");
  await page.getByRole("img", { name: /^8 partitions/ }).first().waitFor();
});

test("the clock moves, faults come and go, and a reset asks first", async (t) => {
  const { page, visit, click, see, control } = await open(t);
  await control("send", { entity: "mail" });
  await visit("test");
  await click("+ 1 hour");
  await see("2030-01-01 01:00:00");
  await page.getByRole("combobox", { name: "Fault" }).selectOption("fail");
  await page.getByRole("textbox", { name: "On" }).fill("mail");
  await click("Inject");
  await see(`fail(ServiceBusy).on("mail").times(1)`);
  await click("Remove");
  await see("No fault is in place");
  await click("Reset");
  await click("Forget them");
  await see("has been reset");
  await visit("entity?path=mail");
  await see("Waiting 0");
});

test("a namespace on disk offers no clock or faults", async (t) => {
  const data = await mkdtemp(join(tmpdir(), "hearthbus-"));
  const { page, visit, see } = await open(t, { args: ["--data", data] });
  t.after(() => rm(data, { recursive: true }));
  await visit("test");
  await see("--test-controls");
  assert.equal(await page.getByRole("button").count(), 0);
});

test("with keys it asks for one", async (t) => {
  const key = "SharedAccessKeyName=root;SharedAccessKey=c2VjcmV0+/=";
  const { page, visit, click, see } = await open(t, { keys: [key] });
  await visit();
  await page.getByLabel("Connection string").fill(`${key}wrong`);
  await click("Open");
  await see("InvalidSignature");
  await page.getByLabel("Connection string").fill(`Endpoint=sb://localhost;${key};`);
  await click("Open");
  await see("orders");
});

test("no page is wider than a narrow window", async (t) => {
  const { page, visit, control } = await open(t);
  for (const key of ["a", "b"]) {
    await control("send", { entity: "orders", message_id: "x".repeat(120), partition_key: key, body: "y".repeat(500) });
  }
  await page.setViewportSize({ width: 360, height: 700 });
  for (const [hash, title] of [["", "Entities"], ["entity?path=orders", "orders"], ["entity?path=clicks", "clicks"], ["warnings", "Warnings"], ["log", "Log"], ["test", "Clock and faults"]]) {
    await visit(hash);
    await page.getByRole("heading", { name: title, level: 1 }).waitFor();
    assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth), 360, hash);
  }
});

test("another site can neither read it, frame it nor drive it", async (t) => {
  const { page, server, control, visit, see } = await open(t);
  await control("send", { entity: "mail" });
  const other = createServer((_, response) => {
    response.setHeader("Content-Type", "text/html");
    response.end(`<iframe src="${server.explorer}"></iframe>`);
  });
  await once(other.listen(0, "127.0.0.1"), "listening");
  t.after(() => other.close());
  const visitor = await page.context().browser().newPage();
  await visitor.goto(`http://127.0.0.1:${other.address().port}/`);
  const outcomes = await visitor.evaluate(async (explorer) => {
    const reset = new URL("/$control/reset", explorer);
    const tries = [
      fetch(explorer),
      fetch(reset, { method: "POST", headers: { Authorization: "any" } }),
      fetch(reset, { method: "POST", mode: "no-cors", headers: { Authorization: "any" } }),
    ];
    return (await Promise.allSettled(tries)).map(({ value }) => value?.ok ?? false);
  }, server.explorer);
  assert.deepEqual(outcomes, [false, false, false]);
  assert.equal(await visitor.frames()[1].locator(".brand").count(), 0);
  await visitor.close();
  await visit("entity?path=mail");
  await see("Waiting 1");
});

test("a thousand entities and a million messages come a page at a time", async (t) => {
  const queues = range(1000, (index) => ({ Name: `queue-${String(index).padStart(3, "0")}` }));
  const { page, visit, click, see, batch, control } = await open(t, { queues, topics: [], hubs: [], args: ["--decisions", "0"] });
  for (let round = 0; round < 250; round++) await batch("queue-999", range(4000, () => ({ Body: "a" })));
  await control("send", { entity: "queue-999", message_id: "needle" });
  await visit();
  await click("Next");
  await see("51 to 100 of 1,000");
  await page.getByLabel("Filter by name").fill("999");
  await page.getByRole("link", { name: "queue-999" }).click();
  await see("Waiting 1,000,001");
  await click("Next");
  await page.getByRole("cell", { name: "26", exact: true }).waitFor();
  assert.equal(await page.getByRole("row").count(), 26);
  await page.getByLabel("Message id").fill("needle");
  await click("Search");
  await page.getByRole("button", { name: "needle" }).waitFor();
});

test("the list follows its count, and an outage can be ended", async (t) => {
  const { page, visit, click, see, control } = await open(t);
  await visit("entity?path=mail");
  await see("No message is waiting");
  await control("send", { entity: "mail", message_id: "fresh" });
  await control("availability", { entity: "mail", partition: 0, available: false });
  await see("fresh");
  await click("Bring it back");
  await page.getByText("taken down").waitFor({ state: "hidden" });
});

test("a send that is slow is made once", async (t) => {
  const { visit, click, see, control, dialog, server } = await open(t);
  await control("faults", { fault: "delay", seconds: 5, during: "send" });
  await visit("entity?path=mail");
  await click("Send");
  for (let clicks = 0; clicks < 3; clicks++) await click("Send", dialog);
  const listing = new URL("/$control/faults", server.explorer);
  const { faults } = await (await fetch(listing, { headers: { Authorization: "any" } })).json();
  assert.equal(faults[0].hits, 1);
  await control("clock/advance", { seconds: 5 });
  await see("Waiting 1");
});
