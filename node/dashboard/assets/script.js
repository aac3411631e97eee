// The node renders every page. This sends the forms, and keeps the page up to date in place.

/** @typedef {{say?: string, go?: string, show?: string, proof?: string, error?: string, details?: {hint?: string}}} Next */

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const parse = (/** @type {string} */ html) => new DOMParser().parseFromString(html, "text/html");
const pause = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));
const page = byId("page");
const result = /** @type {HTMLDialogElement} */ (byId("result"));

/** Attributes that say what the reader has done, and that the node knows nothing of. */
const THE_READERS = new Set(["open", "aria-busy"]);

/**
 * Makes `old` like `fresh`, keeping each node that is still there, and so its focus and its text.
 * @param {Node} old
 * @param {Node} fresh
 */
function morph(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old instanceof HTMLOutputElement) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (THE_READERS.has(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const spare = Map.groupBy(old.childNodes, identity);
  const wanted = Array.from(fresh.childNodes, (child) => {
    const kept = spare.get(identity(child))?.shift();
    if (kept) morph(kept, child);
    return kept ?? child;
  });
  // Removing first means that nothing which stays has to be moved, which would blur it.
  for (const gone of [...spare.values()].flat()) gone.remove();
  let next = old.firstChild;
  for (const child of wanted) {
    if (child === next) next = child.nextSibling;
    else old.insertBefore(child, next);
  }
}

/** A form or a dialog never turns into another while someone is filling it in. */
function identity(/** @type {Node} */ node) {
  if (!(node instanceof Element)) return node.nodeName;
  const marks = ["id", "action", "name"].map((name) => node.getAttribute(name));
  const title = node.localName === "dialog" && node.getAttribute("aria-label");
  return [node.localName, node.classList[0], title, ...marks].join();
}

/** Fills in what only the browser knows: its time zone and the node's address. */
function localise(/** @type {ParentNode} */ root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
    if (time.classList.contains("exact")) time.textContent = time.title;
  }
  for (const input of root.querySelectorAll("input")) {
    if ("address" in input.dataset) input.value = location.origin + input.defaultValue;
  }
}

let isStale = false;
let isReading = false;

/** Reads the page again. Calls that come meanwhile are answered by one more reading. */
async function refresh() {
  isStale = true;
  if (isReading) return;
  isReading = true;
  while (isStale) {
    isStale = false;
    await read().catch(() => (byId("offline").hidden = false));
    await pause(250);
    isStale ||= !document.hidden && page.querySelector("[data-busy]") !== null;
  }
  isReading = false;
}

async function read() {
  const address = location.href;
  const reply = await fetch(address);
  if (reply.redirected) return location.assign(reply.url);
  const fresh = parse(await reply.text());
  const content = fresh.getElementById("page");
  if (!content || address !== location.href) return;
  const root = document.documentElement;
  const isAtEnd = root.scrollHeight - root.scrollTop - root.clientHeight < 80;
  localise(content);
  morph(page, content);
  document.title = fresh.title;
  byId("offline").hidden = true;
  if (isAtEnd) followTalk();
}

/** Shows as much of the last turn as fits, from its start. */
function followTalk() {
  const top = page.querySelector("[data-follows] > :last-child")?.getBoundingClientRect().top ?? 0;
  if (top > 80) scrollBy(0, top - 80);
}

/** @type {EventSource | undefined} */
let events;

/** Only a visible tab listens, since a browser gives all tabs of a node six connections. */
function listen() {
  events?.close();
  if (document.hidden || !page.querySelector("[data-live]")) return;
  const source = (events = new EventSource("/live"));
  source.addEventListener("message", () => void refresh());
  source.addEventListener("error", () => {
    source.close();
    setTimeout(() => events === source && void refresh().then(listen), 1500);
  });
}

function toast(/** @type {string} */ text, tone = "") {
  const note = Object.assign(document.createElement("p"), { className: `toast ${tone}`, textContent: text });
  byId("toasts").append(note);
  setTimeout(() => note.remove(), 4000 + text.length * 50);
}

/** The Enter that opened a dialog may repeat, and must not consent or remove too. */
function present(/** @type {HTMLDialogElement} */ dialog) {
  dialog.showModal();
  const close = dialog.querySelector("[data-closes]");
  if (close instanceof HTMLElement && dialog.querySelector(":is(button, select, [type=checkbox]):focus")) close.focus();
}

/** The fields of a form that has no files. */
function encode(/** @type {FormData} */ fields) {
  return new URLSearchParams([...fields].flatMap(([name, value]) => (typeof value === "string" && value ? [[name, value]] : [])));
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function send(form, button) {
  if (form.ariaBusy) return;
  const fields = new FormData(form, button);
  const fault = form.querySelector("output");
  if (fault) fault.value = "";
  form.ariaBusy = "true";
  /** @type {Next} */
  let next;
  try {
    const reply = await fetch(button?.getAttribute("formaction") ?? form.action, {
      method: "POST",
      headers: { "X-CSRF-Token": localStorage.getItem("proof") ?? "none" },
      body: form.enctype === "multipart/form-data" ? fields : encode(fields),
    });
    if (reply.headers.has("www-authenticate")) return location.assign(`/login?${new URLSearchParams({ next: location.pathname + location.search })}`);
    next = await reply.json();
  } catch {
    next = { error: "The node did not answer. Check that it runs, and try again." };
  } finally {
    form.ariaBusy = null;
  }
  const refusal = [next.error, next.details?.hint].filter(Boolean).join("; ");
  if (refusal && fault?.isConnected) fault.value = refusal;
  else if (refusal) toast(refusal, "bad");
  else proceed(form, next);
}

/**
 * @param {HTMLFormElement} form
 * @param {Next} next
 */
function proceed(form, { say, go, show, proof }) {
  form.closest("dialog")?.close();
  form.reset();
  if (proof) {
    localStorage.setItem("proof", proof);
    const wanted = URL.parse(new URLSearchParams(location.search).get("next") ?? "", location.origin);
    if (!say) return location.replace(wanted?.origin === location.origin ? wanted : "/");
  }
  if (go && new URL(go, location.href).href !== location.href) {
    if (say) sessionStorage.setItem("say", say);
    return location.assign(go);
  }
  if (say) toast(say);
  if (go && page.querySelector("[data-follows]")) scrollTo(0, document.documentElement.scrollHeight);
  if (show) {
    result.replaceChildren(...parse(show).body.childNodes);
    localise(result);
    result.ariaLabel = result.querySelector("h2")?.textContent ?? null;
    present(result);
  }
  void refresh();
}

function filter(/** @type {HTMLFormElement} */ form) {
  history.replaceState(null, "", `?${encode(new FormData(form))}`);
  void refresh();
}

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  event.preventDefault();
  if (form.method === "post") void send(form, event.submitter);
  else filter(form);
});

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element && target.closest("form.filters");
  if (form instanceof HTMLFormElement) filter(form);
});

document.addEventListener("keydown", (event) => {
  const { target, key, shiftKey, isComposing } = event;
  if (target instanceof HTMLTextAreaElement && "sends" in target.dataset && key === "Enter" && !shiftKey && !isComposing) {
    event.preventDefault();
    target.form?.requestSubmit();
  }
});

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("button");
  if (!button) return;
  const { dataset, nextElementSibling: dialog, previousElementSibling: text } = button;
  if ("opens" in dataset && dialog instanceof HTMLDialogElement) present(dialog);
  if ("closes" in dataset) button.closest("dialog")?.close();
  if ("copies" in dataset && text instanceof HTMLInputElement) {
    text.select();
    // Over plain HTTP, there is a clipboard only on this machine.
    if (isSecureContext) void navigator.clipboard.writeText(text.value).then(() => (button.textContent = "Copied"));
    else button.textContent = "Now press Ctrl+C";
  }
});

/** A code comes in the address's fragment, and does not stay in the history. */
function takeCode() {
  const input = page.querySelector("[data-fragment]");
  if (!(input instanceof HTMLInputElement) || !location.hash) return;
  input.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  if (input.dataset["fragment"] === "send") input.form?.requestSubmit();
}

document.addEventListener("visibilitychange", listen);
addEventListener("hashchange", takeCode);
// "5 minutes ago" ages with no event.
setInterval(() => events?.readyState === EventSource.OPEN && void refresh(), 60_000);

const said = sessionStorage.getItem("say");
sessionStorage.removeItem("say");
if (said) toast(said);
localise(page);
takeCode();
followTalk();
listen();
