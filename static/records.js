// What a record review adds to a review page: moving through the candidates, and search as you type.

import { screen, gotThrough, post, report, requestOf, restoreDraft, shortcut } from "./screen.js";

const PAUSE_MS = 120;

let timer;
let searching = new AbortController();

const boxes = () => [...screen.querySelectorAll("[name=picked]")];
const ticked = () => boxes().filter((box) => box.checked);

function countTicks() {
  const count = ticked().length;
  const output = document.getElementById("ticked");
  if (output) output.value = count ? `${count} ticked` : "None ticked";
  countUnseen();
}

// Saving calls these non-matches too, so the reviewer must know that they are there.
function countUnseen() {
  const [list, output] = [screen.querySelector("#record-table .scroll"), document.getElementById("unseen")];
  if (!list) return;
  const count = boxes().filter((box) => box.getBoundingClientRect().bottom > list.getBoundingClientRect().bottom).length;
  output.textContent = count ? `${count} more below ↓` : "";
}

screen.addEventListener("scroll", countUnseen, { capture: true });
addEventListener("resize", countUnseen);

function stopSearching() {
  clearTimeout(timer);
  searching.abort();
  searching = new AbortController();
}

// Only the list is replaced, so that typing goes on undisturbed. False if a later search took over.
async function search() {
  stopSearching();
  const request = requestOf(document.getElementById("do-search"));
  let html;
  try {
    ({ html } = await post(request, searching.signal));
  } catch (error) {
    if (error.name !== "AbortError") report(request, error);
    return false;
  }
  gotThrough();
  const [picked, focused] = [new Set(ticked().map((box) => box.id)), document.activeElement.id];
  const page = new DOMParser().parseFromString(html, "text/html");
  document.getElementById("record-table").replaceWith(page.getElementById("record-table"));
  for (const box of boxes()) box.checked = picked.has(box.id);
  document.getElementById(focused)?.focus();
  countTicks();
  return true;
}

screen.addEventListener("input", (event) => {
  if (event.target.id !== "search") return countTicks();
  stopSearching();
  timer = setTimeout(search, PAUSE_MS);
});

screen.addEventListener("click", (event) => {
  if (!event.target.closest("#tick-all")) return;
  const all = ticked().length < boxes().length;
  for (const box of boxes()) box.checked = all;
  screen.dispatchEvent(new Event("input"));
});

screen.addEventListener("submit", stopSearching);
screen.addEventListener("shown", () => {
  stopSearching();
  begin();
  if (boxes().length) prepareNext();
});

// After a pause, so that it does not compete with drawing this screen. A failure only costs time later.
function prepareNext() {
  setTimeout(() => fetch(screen.dataset.prepare, { redirect: "manual" }).catch(() => {}), PAUSE_MS);
}

screen.addEventListener("keydown", async (event) => {
  if (event.target.id !== "search" || event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  if (await search()) boxes()[0]?.focus();
});

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[shortcut(event)];
  if (!step || !boxes().length) return;
  event.preventDefault();
  const all = boxes();
  all[Math.max(0, all.indexOf(document.activeElement) + step)]?.focus();
});

// A reveal is of one pair: the first record, and the one that has the focus.
document.addEventListener("keydown", (event) => {
  if (shortcut(event) === "v" && !event.repeat) event.target.closest("tr")?.querySelector("[name=reveal]")?.click();
});

// A record that was found by a search and ticked is not on a new screen. The server lists it again.
function begin() {
  restoreDraft((id) => {
    const box = { id, type: "checkbox", name: "picked", value: id.replace("pick-", ""), hidden: true };
    return document.getElementById("record-table")?.appendChild(Object.assign(document.createElement("input"), box));
  });
  const unlisted = ticked().filter((box) => box.hidden);
  if (!document.getElementById("do-search")) for (const box of unlisted) box.remove(); // Search was turned off.
  else if (unlisted.length) search();
  countTicks();
}

begin();
prepareNext();
