// A review page: keys for its controls, and answers sent without leaving the page.
//
// The page works without this script. Its one form is posted as it stands, and the server's HTML for the
// next task replaces the screen only once the server has stored the answer.

const SLOW_MS = 400;
const PATIENCE_MS = 15000;
const KEYS_OFF = "reviewapp:keys-off";

export const screen = document.getElementById("screen");
const help = document.getElementById("help");
const trouble = document.getElementById("trouble");
const keysSwitch = document.getElementById("use-keys");

// An unsaved answer outlives even its tab, and only its own reviewer gets it back.
const UNSAVED = `reviewapp:unsaved:${screen.dataset.reviewer}:${location.pathname}`;

let sending = false;
let unsaved = JSON.parse(localStorage.getItem(UNSAVED)); // The answer whose request failed.
let failed = null; // Any other request that did.

class Refusal extends Error {}

const taskId = () => screen.querySelector("[data-task]")?.dataset.task;
const kind = () => screen.querySelector("[data-task]")?.dataset.kind;
const form = () => screen.querySelector("form");
const leaveControl = () => document.getElementById("main").focus({ preventScroll: true });

// Sending

export function requestOf(button) {
  return {
    url: form().getAttribute("action"),
    fields: [...new FormData(form(), button)],
    task: taskId(),
    button: button.id,
    isAnswer: "answer" in button.dataset,
    failure: button.dataset.failure,
  };
}

export async function post({ url, fields }, signal = AbortSignal.timeout(PATIENCE_MS)) {
  const body = new URLSearchParams(fields);
  const request = { headers: { "X-Fragment": "1" }, redirect: "manual", signal };
  const send = () => fetch(url, { ...request, method: "POST", body });
  let response = await send();
  if (response.status === 400) {
    // A new sign-in, in another tab, changes the token that the form needs.
    const fresh = await fetch(screen.dataset.token, request);
    if (fresh.ok) {
      body.set("csrf_token", await fresh.text());
      response = await send();
    } else {
      response = fresh;
    }
  }
  if (response.type === "opaqueredirect" || response.status === 401) throw new Refusal("signed-out");
  const html = await response.text();
  if (response.ok && response.headers.has("X-Fragment")) return { html, next: response.headers.get("X-Next") };
  const reason = new DOMParser().parseFromString(html, "text/html").querySelector("[data-error]");
  throw new Refusal("refused", { cause: reason?.textContent ?? `The server answered ${response.status}.` });
}

async function submit(request) {
  // A key pressed before the next task is on screen is no answer to it.
  if (sending) return;
  if (unsaved && request.isAnswer && request.task !== unsaved.task) return warn("first");
  sending = true;
  const slow = setTimeout(() => (screen.ariaBusy = "true"), SLOW_MS);
  try {
    const { html, next } = await post(request);
    if (request.isAnswer || request.button === "do-undo") keepUnsaved(null);
    if (request.isAnswer && request.button !== "do-skip") sessionStorage.removeItem(draftKey(request.task));
    gotThrough();
    if (next) location.assign(next);
    else show(html);
  } catch (error) {
    report(request, error);
  } finally {
    sending = false;
    clearTimeout(slow);
    screen.ariaBusy = null;
  }
}

function show(html) {
  const [focused, before, kindBefore] = [document.activeElement.id, taskId(), kind()];
  const progress = document.getElementById("progress");
  screen.innerHTML = html;
  if (progress) screen.querySelector("#progress:empty")?.replaceWith(progress);
  if (taskId() !== before) screen.classList.toggle("switched", kind() !== kindBefore);
  if (taskId() !== before) scrollTo(0, 0);
  else screen.querySelector("[data-reveal]")?.scrollIntoView({ block: "nearest" });
  const again = document.getElementById(focused);
  if (again?.matches(taskId() === before ? "#screen :is(button, [name=picked])" : "#screen button")) again.focus({ preventScroll: true });
  document.getElementById("spoken").textContent = screen.querySelector("[data-speak]")?.dataset.speak ?? "";
  screen.dispatchEvent(new Event("shown"));
}

screen.addEventListener("submit", (event) => {
  event.preventDefault();
  // Only the reply to an unsaved answer may have been lost, so that is the answer to undo.
  if (unsaved) form().elements.last.value = unsaved.task;
  if (event.submitter.name) submit(requestOf(event.submitter));
});

// A clicked button must not keep the focus, or a later Enter or Space would press it again.
screen.addEventListener("click", (event) => {
  if (event.detail && event.target.closest("button")) leaveControl();
});

// An answer that did not get through stays, by name, until it is sent, replaced, undone or discarded.

function keepUnsaved(request) {
  if (request) localStorage.setItem(UNSAVED, JSON.stringify(request));
  else if (unsaved) localStorage.removeItem(UNSAVED);
  unsaved = request;
}

export function report(request, error) {
  if (request.isAnswer) keepUnsaved(request);
  else failed = request;
  warn(error instanceof Refusal ? error.message : "unreachable", error.cause);
}

export function gotThrough() {
  failed = null;
  warn();
}

function warn(problem, reason = "") {
  trouble.hidden = !(unsaved ?? failed);
  trouble.querySelector("[data-what]").textContent = (unsaved ?? failed)?.failure;
  trouble.querySelector("[data-problem=refused]").textContent = reason;
  for (const part of trouble.querySelectorAll("[data-problem]")) part.hidden = part.dataset.problem !== problem;
}

document.getElementById("send-again").addEventListener("click", () => {
  const request = unsaved ?? failed;
  leaveControl();
  // While its task is on screen, what has been typed or ticked since goes with it.
  if (request.task === taskId()) document.getElementById(request.button).click();
  else submit(request);
});

document.getElementById("discard").addEventListener("click", () => {
  keepUnsaved(null);
  gotThrough();
  leaveControl();
});

// What is typed or ticked stays with its task, through a reload, an undo or a skip.

const draftKey = (task) => `reviewapp:draft:${location.pathname}:${task}`;

screen.addEventListener("input", () => {
  // A box that was never ticked is left out, or it would untick a match that is given elsewhere meanwhile.
  const values = [...screen.querySelectorAll("[data-draft]")]
    .filter((item) => item.type !== "checkbox" || item.checked || item.defaultChecked)
    .map((item) => [item.id, item.type === "checkbox" ? item.checked : item.value]);
  sessionStorage.setItem(draftKey(taskId()), JSON.stringify(values));
});

// `missing` gives a stand-in for a control that was filled in, but is not on the screen now.
export function restoreDraft(missing) {
  for (const [id, value] of JSON.parse(sessionStorage.getItem(draftKey(taskId()))) ?? []) {
    const item = document.getElementById(id) ?? (value && missing(id));
    if (!item) continue;
    item[item.type === "checkbox" ? "checked" : "value"] = value;
    if (value) unfold(item);
  }
}

// A change that was begun from History, and left, is given up.
if ("edit" in screen.dataset && performance.getEntriesByType("navigation")[0]?.type !== "reload") {
  sessionStorage.removeItem(draftKey(taskId()));
}

// A page brought back from the browser's memory may show a task that has since been answered.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// Keys

export const isTyping = (target) => target.matches("textarea, select, input:not([type=checkbox])");
const helpIsOpen = () => help.matches(":popover-open");

// The key's character, or its Latin letter on a keyboard of another script. Null if it is not ours.
export function shortcut(event) {
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (modified || event.isComposing || event.defaultPrevented || isTyping(event.target)) return null;
  if (event.key.length > 1) return helpIsOpen() ? null : event.key;
  const key = (/[ -~]/.test(event.key) ? event.key : event.code.replace(/^(Key|Digit)/, "")).toLowerCase();
  return keysSwitch.checked && (key === "?" || !helpIsOpen()) ? key : null;
}

function unfold(control) {
  control.closest("details")?.setAttribute("open", "");
}

function use(control) {
  unfold(control);
  if (isTyping(control)) control.focus();
  else control.click();
}

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (isTyping(target) && !event.isComposing && !event.defaultPrevented) {
    if (key === "Escape" || (key === "Enter" && !event.shiftKey)) {
      event.preventDefault();
      leaveControl();
    }
    return;
  }
  if (key === "Enter" && target.matches("button, a, summary")) {
    if (event.repeat) event.preventDefault();
    return;
  }
  const pressed = shortcut(event);
  if (!pressed) return;
  const controls = [...document.querySelectorAll(`[data-key="${CSS.escape(pressed)}"]`)];
  // Just after a record review, a digit is likelier to be meant as a tick than as a reason.
  const usable = controls.filter((control) => !control.matches("[hidden] *, .switched .comment:not([open]) .reasons *"));
  if (!usable.length) {
    const hint = screen.querySelector("[data-stray]");
    if (hint && (controls.length ? /\d/.test(pressed) : hint.dataset.stray.split(" ").includes(pressed))) {
      hint.hidden = false;
      for (const fading of hint.getAnimations()) fading.currentTime = 0;
    }
    return;
  }
  event.preventDefault();
  if (target.matches("#screen button")) leaveControl();
  if (!event.repeat) usable.forEach(use);
});

keysSwitch.checked = !localStorage.getItem(KEYS_OFF);
keysSwitch.addEventListener("change", () => {
  if (keysSwitch.checked) localStorage.removeItem(KEYS_OFF);
  else localStorage.setItem(KEYS_OFF, "1");
});

document.documentElement.classList.add("scripted");
warn();
