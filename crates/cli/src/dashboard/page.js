// Keeps the screen current, and sends its forms. All markup comes from the dashboard's templates.

const RETRY_MS = 1000;
const SHORTEST_PAUSE_MS = 100;
const SETTLE_MS = 1000;
const OUTCOME_MS = 12000;
const GONE = "The dashboard does not answer, so this is out of date. It catches up when you run keelson dashboard again.";

class Refusal extends Error {}

const token = new URLSearchParams(location.search).get("token") ?? "";
const connection = find(document, "#connection", HTMLElement);
const outcome = find(document, "#outcome", HTMLElement);
/** @type {Map<string, string>} By branch, the commit that this screen first offered for approval. */
const seenTips = new Map();
let refreshes = 0;
let outcomeTimer = 0;

/** @returns {Promise<never>} */
async function follow() {
  for (let after = ""; ; ) {
    let pauseMs = RETRY_MS;
    try {
      const { version } = JSON.parse(await get(`/api/changes?${new URLSearchParams({ after, token })}`));
      const started = performance.now();
      await refresh();
      after = version ?? "";
      connection.textContent = "";
      // A slow screen must not keep the machine busy, and nor must one that nobody sees.
      if (version && !document.hidden) pauseMs = Math.max(SHORTEST_PAUSE_MS, performance.now() - started);
    } catch (error) {
      after = "";
      connection.textContent = error instanceof Refusal ? error.message : GONE;
    }
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

/** @param {string} address */
async function get(address) {
  const response = await fetch(address);
  if (response.status === 401) throw new Refusal(await response.text());
  return response.text();
}

/** @param {HTMLFormElement} [refused] It keeps its text, and is from now on about the state that is shown. */
async function refresh(refused) {
  const turn = ++refreshes;
  const next = new DOMParser().parseFromString(await get(location.href), "text/html");
  const seen = refused && next.getElementById(idOf(refused) ?? "")?.querySelector("[name=seen]")?.getAttribute("value");
  if (seen) find(refused, "[name=seen]", HTMLInputElement).value = seen;
  if (turn !== refreshes) return;
  document.title = next.title;
  const before = buttonPlaces();
  for (const part of ["#screens", "#main"]) update(find(document, part, Element), find(next, part, Element));
  noteTips();
  // A click that was meant for one button must not reach another that has just taken its place.
  for (const [button, place] of buttonPlaces()) {
    if (before.some(([other, was]) => other !== button && overlap(was, place))) {
      button.animate({ pointerEvents: ["none", "none"], opacity: [0.4, 1] }, SETTLE_MS);
    }
  }
}

/** @returns {[Element, DOMRect][]} */
function buttonPlaces() {
  return [...document.querySelectorAll("form[method=post] button")].map((it) => [it, it.getBoundingClientRect()]);
}

/**
 * @param {DOMRect} a
 * @param {DOMRect} b
 */
function overlap(a, b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

function noteTips() {
  for (const form of document.forms) {
    const { branch, tip } = Object.fromEntries(fieldsOf(form));
    if (branch && tip && !seenTips.has(branch)) seenTips.set(branch, tip);
  }
}

/** @param {HTMLFormElement} form */
function fieldsOf(form) {
  return new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
}

/** @param {HTMLFormElement} form The key under which its text outlives the screen. */
function draftKey(form) {
  const fields = fieldsOf(form);
  return [new URL(form.action).pathname, idOf(form), fields.get("id"), fields.get("to")].join(" ");
}

/** @returns {(HTMLInputElement | HTMLTextAreaElement)[]} */
function textFields() {
  const fields = [...document.querySelectorAll("form[method=post] [name=text]")];
  return fields.filter((it) => it instanceof HTMLInputElement || it instanceof HTMLTextAreaElement);
}

/**
 * Changes only what differs, so that focus, selection and scrolling stay.
 * @param {Node} node
 * @param {Node} next
 */
function update(node, next) {
  if (node.isEqualNode(next)) return;
  if (!(node instanceof Element && next instanceof Element)) {
    node.nodeValue = next.nodeValue;
  } else if (!isInUse(node)) {
    for (const { name } of [...node.attributes]) if (!next.hasAttribute(name)) node.removeAttribute(name);
    for (const { name, value } of next.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    updateChildren(node, [...next.childNodes]);
  }
}

/**
 * An element with an id only ever becomes the one with that id.
 * @param {Element} node
 * @param {Node[]} wanted
 */
function updateChildren(node, wanted) {
  const ids = new Set(wanted.map(idOf));
  for (const child of [...node.children]) if (idOf(child) && !ids.has(idOf(child))) child.remove();
  const byId = new Map([...node.children].filter(idOf).map((it) => [idOf(it), it]));
  /** @type {ChildNode | null} */
  let current = node.firstChild;
  for (const child of wanted) {
    const kept = byId.get(idOf(child));
    // Moving an element would take the focus from it, so what stands before it goes instead.
    while (kept && current && !idOf(current)) current = removeAndAdvance(current);
    const isAlike = !idOf(child) && current?.nodeName === child.nodeName && !idOf(current);
    if (current && (kept === current || isAlike)) {
      update(current, child);
      current = current.nextSibling;
    } else {
      update(node.insertBefore(kept ?? child, current), child);
    }
  }
  while (current) current = removeAndAdvance(current);
}

/** @param {ChildNode} node */
function removeAndAdvance(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

/** @param {Node} node A form's own `id` would be its field of that name. */
function idOf(node) {
  return node instanceof Element ? node.getAttribute("id") : null;
}

/** @param {Element} node What a person is writing is about the state that they saw, so it is left as it is. */
function isInUse(node) {
  if (node instanceof HTMLDialogElement) return node.open;
  /** @param {Element} it */
  const isEdited = (it) => (it instanceof HTMLInputElement || it instanceof HTMLTextAreaElement) && it.value !== it.defaultValue;
  return node instanceof HTMLFormElement && (node.ariaBusy === "true" || [...node.elements].some(isEdited));
}

/**
 * @param {HTMLFormElement} form
 * @returns {Promise<string>} What to tell the person.
 */
async function send(form) {
  const body = fieldsOf(form);
  const branch = body.get("branch") ?? "";
  const tip = seenTips.get(branch);
  if (tip) body.set("tip", tip);
  const { message, error } = await (await fetch(form.action, { method: "POST", body })).json();
  seenTips.delete(branch);
  if (error) {
    await refresh(form);
    return `Not done: ${error.message}`;
  }
  sessionStorage.removeItem(draftKey(form));
  form.reset();
  form.closest("dialog")?.close();
  return message;
}

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 */
function find(parent, selector, type) {
  const found = parent.querySelector(selector);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${selector}`);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.method !== "post" || event.submitter?.hasAttribute("formmethod")) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  const message = await send(form).catch(() => "The dashboard did not answer, so that may not have been done. What you wrote is still here.");
  form.ariaBusy = null;
  // An open dialog covers the rest of the page.
  (form.closest("dialog[open]")?.querySelector("[role=alert]") ?? outcome).textContent = message;
  clearTimeout(outcomeTimer);
  outcomeTimer = setTimeout(() => outcome.replaceChildren(), OUTCOME_MS);
  // `follow` says so if it fails.
  await refresh().catch(() => {});
});

document.addEventListener("input", ({ target }) => {
  const field = textFields().find((it) => it === target);
  if (field?.form) sessionStorage.setItem(draftKey(field.form), field.value);
});

document.addEventListener("click", ({ target }) => {
  const line = target instanceof Element && target.closest(".line > button")?.parentElement;
  if (!line) return;
  const dialog = find(document, "#comment", HTMLDialogElement);
  const side = line.classList.contains("removed") ? " before the change" : "";
  const path = line.closest(".file")?.getAttribute("data-path");
  find(dialog, "[name=place]", HTMLInputElement).value = `${path}:${line.firstChild?.textContent}${side}`;
  find(dialog, "[name=code]", HTMLInputElement).value = line.lastChild?.textContent?.trim() ?? "";
  find(dialog, "[role=alert]", Element).replaceChildren();
  dialog.showModal();
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea");
  const digit = event.altKey && !isTyping && /^Digit(\d)$/.exec(event.code)?.[1];
  const link = digit && document.querySelector(`[aria-keyshortcuts="Alt+${digit}"]`);
  if (link instanceof HTMLElement) {
    event.preventDefault();
    link.click();
  }
});

for (const field of textFields()) field.value ||= (field.form && sessionStorage.getItem(draftKey(field.form))) ?? "";
noteTips();
follow();
