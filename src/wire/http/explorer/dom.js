// Building the page. Text only ever becomes a text node, so nothing that a sender wrote is markup.

const NOTICE_MILLISECONDS = 6000;
let noticeTimer;

/** Makes an element. A function is a listener, and a child that is null or false is left out. */
export function element(tag, attributes = {}, ...children) {
  const node = typeof tag === "string" ? document.createElement(tag) : tag;
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/** Draws into a node only when the data has changed, so that focus and selection survive a refresh. */
export function live(node, draw) {
  let shown;
  return (data) => {
    const text = JSON.stringify(data);
    if (text !== shown) fill(node, draw(data));
    shown = text;
  };
}

export const card = (title, ...children) =>
  element("section", { class: "card" }, title && element("h2", {}, title), children);
export const row = (...children) => element("div", { class: "row" }, children);
export const chip = (text) => element("span", { class: "chip" }, text.replaceAll("_", " "));
export const quiet = (...children) => element("p", { class: "quiet" }, children);
export const empty = (...children) => element("div", { class: "empty" }, children);
export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const time = (text) => text && `${text.slice(0, 10)} ${text.slice(11, 19)}`;

export function link(page, fields, text) {
  return element("a", { href: `#/${page}?${new URLSearchParams(fields)}` }, text);
}

/** Ignores a control while its action runs. Disabling it would take away the focus. */
async function unlessBusy(control, action) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = true;
  try {
    await action();
  } finally {
    control.ariaBusy = null;
  }
}

/** Whatever goes wrong in its action is shown. */
export function button(text, action, attributes = {}) {
  const click = ({ currentTarget: control }) =>
    control.ariaDisabled === "true" || unlessBusy(control, action).catch((error) => notify(error.message));
  return element("button", { type: "button", click, ...attributes }, text);
}

export function field(label, name, attributes = {}, tag = "input", ...children) {
  const control = element(tag, { name, autocomplete: "off", ...attributes }, children);
  return element("label", {}, element("span", {}, label), control);
}

export function choice(label, name, options, attributes = {}) {
  const option = ([value, text]) => element("option", { value }, text);
  return field(label, name, attributes, "select", options.map(option));
}

/** `submit` is given the fields that are not empty. Its error is shown under them. */
export function form(layout, submit, ...children) {
  const trouble = element("p", { class: "trouble", role: "alert", hidden: true });
  const onSubmit = async (event) => {
    event.preventDefault();
    trouble.hidden = true;
    try {
      const given = [...new FormData(event.target)].filter(([, text]) => text);
      await unlessBusy(event.target, () => submit(Object.fromEntries(given)));
    } catch (error) {
      fill(trouble, error.message).hidden = false;
    }
  };
  return element("form", { submit: onSubmit }, element("div", { class: layout }, children), trouble);
}

/** A column is its heading and its class. A row is a list of cells. */
export function table(columns, rows) {
  const heading = ([text, style]) => element("th", { scope: "col", class: style }, text);
  const cell = (content, index) => element("td", { class: columns[index][1] }, content);
  const head = element("thead", {}, element("tr", {}, columns.map(heading)));
  const body = element("tbody", {}, rows.map((cells) => element("tr", {}, cells.map(cell))));
  return element("div", { class: "scroll" }, element("table", {}, head, body));
}

/** Names and their values, without those that have none. */
export function definitions(style, entries) {
  const given = entries.filter(([, value]) => value || value === 0);
  const pair = ([name, value]) => [element("dt", {}, name), element("dd", {}, value)];
  const item = (entry) => (style === "figures" ? element("div", {}, pair(entry)) : pair(entry));
  return element("dl", { class: style }, given.map(item));
}

export function notify(text) {
  const notice = fill(document.getElementById("notice"), text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => fill(notice), NOTICE_MILLISECONDS);
}

/** `draw` is given the function that closes the dialog. */
export function openDialog(title, draw, style) {
  const dialog = element("dialog", { class: style, "aria-label": title, close: () => dialog.remove() });
  fill(dialog, element("h2", {}, title), draw(() => dialog.close()));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const buttons = (...children) => element("div", { class: "row buttons" }, children);

/** Asks before something that cannot be undone. The focus starts on Cancel. */
export function confirmed(question, consequence, verb) {
  return new Promise((resolve) => {
    const draw = (close) => {
      const agree = () => {
        resolve(true);
        close();
      };
      const cancel = button("Cancel", close, { autofocus: true });
      return [element("p", {}, consequence), buttons(cancel, button(verb, agree, { class: "danger" }))];
    };
    openDialog(question, draw, "small").addEventListener("close", () => resolve(false));
  });
}
