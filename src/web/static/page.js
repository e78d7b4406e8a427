// Every page works without this script. It keeps a page up to date, sends forms without leaving the page,
// applies filters as they are typed, and adds keys.

/** The server pings every 10 s, so a longer silence means that it is gone. */
const LONGEST_SILENCE_MS = 25_000;
const RETRY_MS = 1500;
const TYPING_MS = 180;
const SETTLING_MS = 800;
const CONFIRMATION_MS = 4000;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const main = byId("main");

// Patching the page

/**
 * Whether a person has written something in this node that is not sent yet.
 * @param {Element} node
 */
function hasDraft(node) {
  const fields = [node, ...node.querySelectorAll("textarea, input")];
  return fields.some(
    (field) =>
      (field instanceof HTMLTextAreaElement || field instanceof HTMLInputElement) &&
      field.value.trim() !== "" &&
      field.value !== field.defaultValue,
  );
}

/**
 * Removes a node that the new page lacks, unless that would lose a draft. Returns the next node.
 * @param {ChildNode} node
 */
function retire(node) {
  const next = node.nextSibling;
  if (node instanceof Element && hasDraft(node)) {
    node.classList.add("stale");
    for (const item of node.querySelectorAll("li[id]")) retire(item);
  } else {
    node.remove();
  }
  return next;
}

/** @param {Node} node */
const keyOf = (node) => (node instanceof Element && node.getAttribute("id")) || "";

/**
 * Makes the children of `parent` like those of `model`. A node with an id is kept wherever it goes.
 * @param {Node} parent
 * @param {Node} model
 */
function patchChildren(parent, model) {
  const wanted = [...model.childNodes];
  const keys = new Set(wanted.map(keyOf));
  const keyed = new Map([...parent.childNodes].map((node) => [keyOf(node), node]));
  let cursor = parent.firstChild;
  for (const next of wanted) {
    while (cursor && keyOf(cursor) && !keys.has(keyOf(cursor))) cursor = retire(cursor);
    const match = keyOf(next) ? keyed.get(keyOf(next)) : cursor;
    if (!match || match.nodeName !== next.nodeName || keyOf(match) !== keyOf(next)) {
      parent.insertBefore(next, cursor);
      continue;
    }
    if (match === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(match, cursor);
    patch(match, next);
  }
  while (cursor) cursor = retire(cursor);
}

/**
 * A field's attributes and children are only its default, so what was typed into it stays.
 * @param {Node} node
 * @param {Node} model
 */
function patch(node, model) {
  if (!(node instanceof Element && model instanceof Element)) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }
  if (node.hasAttribute("data-keep")) return;
  // A draft stays a reply to what its writer had read, so that the server can tell when that has changed.
  if (node instanceof HTMLInputElement && node.name === "seen" && node.form && hasDraft(node.form)) return;
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patchChildren(node, model);
}

const cardButtons = () => [...main.querySelectorAll(".card button")];

/**
 * @param {string} title
 * @param {Node} content
 */
function show(title, content) {
  const focused = document.activeElement;
  const places = new Map(cardButtons().map((button) => [button, button.getBoundingClientRect().top]));
  document.title = title;
  patchChildren(main, content);
  // A button that has just moved under the finger must not take a tap that was meant for another task's.
  for (const button of cardButtons()) {
    if (Math.abs((places.get(button) ?? Infinity) - button.getBoundingClientRect().top) > 8) {
      button.animate({ pointerEvents: ["none", "none"], opacity: [0.5, 1] }, SETTLING_MS);
    }
  }
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    (focused.isConnected ? focused : main).focus({ preventScroll: true });
  }
}

// Staying up to date

/** @type {EventSource | undefined} */
let stream;
/** The timer is for the next try to connect, or else for the end of the longest silence. */
let timer = 0;
let failures = 0;

/** @param {string} text */
function sayOfConnection(text) {
  const banner = byId("connection");
  if (banner.textContent !== text) banner.textContent = text;
}

function disconnect() {
  clearTimeout(timer);
  stream?.close();
  stream = undefined;
}

/** A browser allows few connections to one host, so a hidden page gives up its own. */
function connect() {
  disconnect();
  if (!main.dataset.address || document.hidden) return;
  const expectNews = () => {
    clearTimeout(timer);
    timer = window.setTimeout(recover, LONGEST_SILENCE_MS);
  };
  stream = new EventSource(`/live${main.dataset.address}`);
  stream.addEventListener("ping", expectNews);
  stream.addEventListener("error", recover);
  stream.addEventListener("page", (event) => {
    /** @type {{title: string, html: string}} */
    const page = JSON.parse(event.data);
    const template = document.createElement("template");
    template.innerHTML = page.html;
    show(page.title, template.content);
    failures = 0;
    sayOfConnection("");
    expectNews();
  });
  expectNews();
}

/** A stream does not tell why it has ended, so this asks. */
async function recover() {
  disconnect();
  const signal = AbortSignal.timeout(2 * RETRY_MS);
  const reply = await fetch(main.dataset.address ?? "/", { method: "HEAD", signal }).catch(() => undefined);
  if (stream) return;
  failures += 1;
  if (reply?.status === 401) {
    sayOfConnection("You are signed out, so this page no longer updates. Ask for a new sign-in link.");
    return;
  }
  if (!reply || reply.status >= 500)
    sayOfConnection("The server is not answering. This page may be out of date. Trying again…");
  else if (failures > 1) sayOfConnection("This page cannot update itself just now. Trying again…");
  timer = window.setTimeout(connect, RETRY_MS);
}

// Sending forms

let isSending = false;
let confirmationTimer = 0;

/** @param {string} text */
function confirmChange(text) {
  clearTimeout(confirmationTimer);
  byId("confirmation").textContent = text;
  confirmationTimer = window.setTimeout(() => byId("confirmation").replaceChildren(), CONFIRMATION_MS);
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} [button] */
function encoded(form, button) {
  return new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));
}

/**
 * @param {HTMLFormElement} form
 * @param {Document} page The form as the server has drawn it again.
 * @param {string} reason
 */
function showRefusal(form, page, reason) {
  byId("message").textContent = reason;
  // The person now knows that the task has changed, so their next press counts.
  const seen = page.querySelector("[name=seen]")?.getAttribute("value");
  if (seen) form.querySelector("[name=seen]")?.setAttribute("value", seen);
  const redrawn = form.hasAttribute("data-keep") && page.getElementById(keyOf(form));
  if (!redrawn) return;
  form.replaceWith(redrawn);
  const isAtFault = (/** @type {HTMLLabelElement} */ label) =>
    reason.startsWith(`${label.firstChild?.textContent}:`) || label.parentElement?.querySelector(".callout");
  const field = [...redrawn.querySelectorAll("label")].find(isAtFault)?.control;
  field?.setAttribute("aria-invalid", "true");
  (field ?? redrawn.querySelector("button"))?.focus();
}

/**
 * A form that is refused, or that does not reach the server, stays as it was typed.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function send(form, button) {
  const address = button?.getAttribute("formaction") ?? form.action;
  const reply = await fetch(address, { method: "POST", body: encoded(form, button) });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!reply.redirected) {
    const reason = page.getElementById("message")?.textContent || page.getElementById("reason")?.textContent;
    showRefusal(form, page, reason || `The server answered ${reply.status}. Try again.`);
  } else if (new URL(reply.url).pathname === location.pathname) {
    confirmChange(button?.dataset.done ?? "");
    form.reset();
    show(page.title, page.getElementById("main") ?? page.body);
  } else {
    location.assign(reply.url);
    // The form stays locked while the next page loads, so that a second press adds nothing.
    await new Promise((resolve) => addEventListener("pagehide", resolve, { once: true }));
  }
}

/** @param {HTMLFormElement} form */
function applyFilters(form) {
  const query = new URLSearchParams([...encoded(form)].filter(([, value]) => value.trim() !== "")).toString();
  main.dataset.address = location.pathname + (query && `?${query}`);
  history.replaceState(null, "", main.dataset.address);
  connect();
}

document.addEventListener("submit", async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  // Filters are applied through the stream, so without one the browser loads the page itself.
  if (!main.dataset.address || (form.method === "get" && failures > 0)) return;
  event.preventDefault();
  if (form.method === "get") return applyFilters(form);
  if (isSending) return;
  isSending = true;
  // The stream would report this very change, and so take the form away before its reply has come.
  disconnect();
  byId("message").replaceChildren();
  event.submitter?.setAttribute("aria-busy", "true");
  await send(form, event.submitter).catch(() => {
    byId("message").textContent = "The server did not answer, so this may not have been saved. What you typed is kept.";
  });
  event.submitter?.removeAttribute("aria-busy");
  isSending = false;
  connect();
});

let typingTimer = 0;

document.addEventListener("input", (event) => {
  const form = /** @type {HTMLInputElement} */ (event.target).form;
  if (form?.method !== "get") return;
  clearTimeout(typingTimer);
  typingTimer = window.setTimeout(() => applyFilters(form), TYPING_MS);
});

// Keys

/** @param {number} step */
function moveAmongTasks(step) {
  const links = [...main.querySelectorAll("a")].filter((link) => link.matches(".task"));
  const place = links.findIndex((link) => (link.closest("li") ?? link).contains(document.activeElement));
  links[Math.max(place + step, 0)]?.focus();
}

/** @type {Record<string, () => void>} */
const KEYS = {
  j: () => moveAmongTasks(1),
  k: () => moveAmongTasks(-1),
  c: () => location.assign("/tasks/new"),
  "/": () => {
    const search = main.querySelector("[type=search]");
    if (search instanceof HTMLElement) search.focus();
    else location.assign("/tasks#search");
  },
};

document.addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (event.key === "Escape") {
    byId("message").replaceChildren();
  } else if (target.id === "search" && event.key === "ArrowDown") {
    event.preventDefault();
    moveAmongTasks(1);
  } else if (target instanceof HTMLTextAreaElement && event.key === "Enter" && hasModifier) {
    // The key only sends the text, and gives no verdict.
    const buttons = [...(target.form?.elements ?? [])].filter((field) => field instanceof HTMLButtonElement);
    buttons.find((button) => /^$|\/(answer|note)$/.test(button.getAttribute("formaction") ?? ""))?.click();
  } else if (main.dataset.address && !hasModifier && !target.matches("input, textarea, select") && event.key in KEYS) {
    // A stray key must not leave a page that has a draft.
    if ("jk".includes(event.key) || !hasDraft(main) || byId("filters")) KEYS[event.key]?.();
    event.preventDefault();
  }
});

// Starting

document.cookie = `claimq-zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; Path=/; Max-Age=31536000; SameSite=Lax`;
document.body.classList.add("scripted");
document.addEventListener("click", () => byId("message").replaceChildren());
document.addEventListener("visibilitychange", connect);
addEventListener("pagehide", disconnect);
addEventListener("pageshow", (event) => event.persisted && connect());
connect();
