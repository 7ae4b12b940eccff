// A review page: keys for its controls, and answers sent without leaving the page.
//
// The page works without this script. Its one form is posted as it stands, and the server's HTML for the
// next task replaces the screen only once the server has stored the answer.

const SLOW_MS = 400;
const PATIENCE_MS = 15000;
const KEYS_OFF = "reviewapp:keys-off";
const DRAFT = `reviewapp:draft:${location.pathname}`;

export const screen = document.getElementById("screen");
const help = document.getElementById("help");
const trouble = document.getElementById("trouble");
const keysSwitch = document.getElementById("use-keys");

let sending = false;
let unsaved = null; // The id of the button whose request failed.

class Refusal extends Error {}

const taskId = () => screen.querySelector("[data-task]")?.dataset.task;
const kind = () => screen.querySelector("[data-task]")?.dataset.kind;
const form = () => screen.querySelector("form");
const leaveControl = () => document.getElementById("main").focus({ preventScroll: true });

// Sending

export async function post(button, signal = AbortSignal.timeout(PATIENCE_MS)) {
  const body = new URLSearchParams(new FormData(form(), button));
  const request = { headers: { "X-Fragment": "1" }, redirect: "manual", signal };
  const send = () => fetch(form().getAttribute("action"), { ...request, method: "POST", body });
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

async function submit(button) {
  // A key pressed before the next task is on screen is no answer to it.
  if (sending) return;
  sending = true;
  const slow = setTimeout(() => (screen.ariaBusy = "true"), SLOW_MS);
  try {
    const { html, next } = await post(button);
    sessionStorage.removeItem(DRAFT);
    if (next) location.assign(next);
    else show(html);
  } catch (error) {
    report(button, error);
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
  unsaved = null;
  trouble.hidden = true;
  if (taskId() !== before) scrollTo(0, 0);
  else screen.querySelector("[data-reveal]")?.scrollIntoView({ block: "nearest" });
  const again = document.getElementById(focused);
  if (again?.matches("#screen button")) again.focus({ preventScroll: true });
  document.getElementById("spoken").textContent = screen.querySelector("[data-speak]")?.dataset.speak ?? "";
  screen.dispatchEvent(new Event("shown"));
}

export function report(button, error) {
  const problem = error instanceof Refusal ? error.message : "unreachable";
  unsaved = button.id;
  trouble.querySelector("[data-what]").textContent = button.dataset.failure;
  trouble.querySelector("[data-problem=refused]").textContent = error.cause ?? "";
  for (const part of trouble.querySelectorAll("[data-problem]")) part.hidden = part.dataset.problem !== problem;
  trouble.hidden = false;
  keepDraft();
}

screen.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.submitter.name) submit(event.submitter);
});

// A clicked button must not keep the focus, or a later Enter or Space would press it again.
screen.addEventListener("click", (event) => {
  if (event.detail && event.target.closest("button")) leaveControl();
});

document.getElementById("send-again").addEventListener("click", () => document.getElementById(unsaved)?.click());

// What is typed, ticked or unsaved outlives a reload.

const draftControls = () => [...screen.querySelectorAll("[data-draft]")];

function keepDraft() {
  const values = draftControls().map((item) => [item.id, item.type === "checkbox" ? item.checked : item.value]);
  sessionStorage.setItem(DRAFT, JSON.stringify({ task: taskId(), values, unsaved }));
}

// `missing` gives a stand-in for a control that was filled in, but is not on the reloaded page.
export function restoreDraft(missing = () => null) {
  const draft = JSON.parse(sessionStorage.getItem(DRAFT));
  if (!draft || draft.task !== taskId()) return;
  for (const [id, value] of draft.values) {
    const item = document.getElementById(id) ?? (value && missing(id));
    if (!item) continue;
    item[item.type === "checkbox" ? "checked" : "value"] = value;
    if (value) unfold(item);
  }
  const button = document.getElementById(draft.unsaved);
  // Sending again must never send less than was ticked.
  const whole = draft.values.every(([id, value]) => !value || document.getElementById(id));
  if (button && whole) report(button, new Refusal("reloaded"));
}

screen.addEventListener("input", keepDraft);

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
    if (hint && (controls.length ? /\d/.test(pressed) : hint.dataset.stray.split(" ").includes(pressed))) hint.hidden = false;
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
restoreDraft();
