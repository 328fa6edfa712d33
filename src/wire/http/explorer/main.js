// Shows the page that the address names, and keeps it fresh.
//
// A page is a function that gives its `content`, and perhaps a `refresh` that fetches what changes.

import { get, useKey } from "./api.js";
import { card, element, field, fill, form, quiet } from "./dom.js";
import { entitiesPage } from "./entities.js";
import { entityPage } from "./entity.js";
import { historyPage, logPage, warningsPage } from "./log.js";
import { stagingPage } from "./staging.js";

const REFRESH_MILLISECONDS = 1500;
const PAGES = new Map([
  ["entity", entityPage],
  ["warnings", warningsPage],
  ["log", logPage],
  ["history", historyPage],
  ["test", stagingPage],
]);

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const trouble = document.getElementById("trouble");
let namespace;
let page;
/** It rises with each change of page, so that a slow page does not replace a later one. */
let visit = 0;

async function enter() {
  namespace = await get("namespace");
  const facts = [namespace.name, namespace.tier, namespace.durable ? "on disk" : "in memory"];
  fill(document.getElementById("namespace"), facts.join(" · "));
  document.title = `${namespace.name} · hearthbus`;
  nav.hidden = false;
}

function keyPage() {
  const submit = async ({ key }) => {
    await useKey(key);
    await enter();
    await show();
  };
  const key = field("Connection string", "key", { type: "password", required: true });
  const help = quiet("Paste a key that may manage the whole namespace. It is forgotten when you leave.");
  const open = element("div", {}, element("button", { class: "primary" }, "Open"));
  return { content: card("This server has keys", form("stack", submit, help, key, open)) };
}

async function show() {
  const own = ++visit;
  const [name, query] = location.hash.slice(2).split("?");
  page = undefined;
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  for (const tab of nav.children) {
    tab.ariaCurrent = tab.hash === `#/${name === "entity" ? "" : name}` ? "page" : null;
  }
  await guarded(async () => {
    if (!namespace) await enter();
    const fields = Object.fromEntries(new URLSearchParams(query));
    const opened = await (PAGES.get(name) ?? entitiesPage)(fields, namespace);
    await opened.refresh?.();
    if (own === visit) present(opened);
  });
  if (own === visit && !page) fill(main);
  await guarded(countWarnings);
}

function present(opened) {
  page = opened;
  fill(main, opened.content).focus({ preventScroll: true });
}

async function countWarnings() {
  if (!namespace?.decision_log) return;
  const { total } = await get("warnings", { max: 1 });
  fill(document.getElementById("warning-count"), total).hidden = total === 0;
}

/** Shows what goes wrong, until the page next works. */
async function guarded(work) {
  try {
    await work();
    if (page) trouble.hidden = true;
  } catch (error) {
    trouble.hidden = error.status === 401;
    fill(trouble, error.message);
    if (error.status === 401) {
      namespace = undefined;
      nav.hidden = true;
      present(keyPage());
    }
  }
}

addEventListener("hashchange", show);
await show();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MILLISECONDS));
  if (document.hidden || !page) continue;
  await guarded(() => Promise.all([page.refresh?.(), countWarnings()]));
}
