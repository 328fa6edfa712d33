// A server with a few entities, and its explorer in the system's Chromium.

import assert from "node:assert/strict";
import { after, before } from "node:test";

import { chromium } from "playwright-core";

import { serve } from "../support.js";

/** If this ever became markup, the page would have an element that `open` looks for. */
export const MARKUP = `<img id="injected" src=x onerror="alert(1)">`;

const ENTITIES = {
  queues: [
    { Name: "orders", Properties: { EnablePartitioning: true, RequiresDuplicateDetection: true } },
    { Name: "mail", Properties: { MaxDeliveryCount: 1 } },
  ],
  topics: [{ Name: "news", Subscriptions: [{ Name: "all" }] }],
  hubs: [{ Name: "clicks", PartitionCount: 4 }],
};

let browser;
before(async () => {
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
});
after(() => browser.close());

/** The test fails if the page throws, breaks its policy, or asks another host for anything. */
export async function open(t, { args = ["--clock", "manual"], ...options } = {}) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
  page.setDefaultTimeout(20_000);
  const faults = [];
  t.after(async () => {
    const injected = await page.locator("#injected").count();
    await page.close();
    assert.deepEqual([injected, faults], [0, []]);
  });
  const server = await serve(t, { ...ENTITIES, ...options, args: ["--tier", "unrestricted", ...args] });
  const { origin } = new URL(server.explorer);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => request.url().startsWith("http://127.0.0.1:") || faults.push(request.url()));

  async function post(path, body, headers = {}) {
    const response = await fetch(`${origin}/${path}`, { method: "POST", body, headers: { Authorization: "any", ...headers } });
    assert.ok(response.ok, await response.text());
  }
  return {
    page,
    post,
    server,
    control: (route, fields) => post(`$control/${route}`, JSON.stringify(fields)),
    batch: (entity, entries) =>
      post(`${entity}/messages`, JSON.stringify(entries), { "Content-Type": "application/vnd.microsoft.servicebus.json" }),
    visit: (hash = "") => page.goto(`${server.explorer}#/${hash}`),
    click: (name, within = page) => within.getByRole("button", { name, exact: true }).click(),
    see: (text, within = page) => within.getByText(text).first().waitFor(),
    dialog: page.getByRole("dialog"),
  };
}
