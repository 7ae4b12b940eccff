// The second half of a double click would land on the next task or page, and answer it unseen.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
  },
  { capture: true },
);

// Nor may a second Enter send a form again, while its answer is on the way.
const sent = new Set();
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (sent.has(form)) event.preventDefault();
  else if (!("downloads" in form.dataset)) sent.add(form);
  // A download leaves the page in place, and with it the complaint about an earlier try.
  else for (const old of form.querySelectorAll(".notice.error")) old.remove();
});
for (const sign of ["pageshow", "input"]) addEventListener(sign, () => sent.clear());
addEventListener("keydown", (event) => event.key === "Escape" && sent.clear());
globalThis.navigation?.addEventListener("navigateerror", () => sent.clear());
