"use strict";
const queue = document.getElementById("queue");
const field = (row) => row.querySelector("input");
const answered = () => [...queue.children].filter((row) => field(row).value.trim());
let unsaved = false;

function refresh() {
  const done = answered();
  for (const row of queue.children) row.classList.toggle("answered", done.includes(row));
  document.getElementById("count").textContent = `${done.length} of ${queue.children.length} answered`;
}

function answer(row, label, next) {
  field(row).value = label;
  unsaved = true;
  refresh();
  (next ?? row).focus();
}

// An apostrophe keeps a spreadsheet from running the text. colabel removes it again.
function csvField(text) {
  const isFormula = /^'* *[=+\-@\t\r\n]/.test(text) && !/^'* *-[0-9.]*$/.test(text);
  const guard = !text.endsWith("'") ? "'" : text.startsWith("'") ? "" : "' ";
  return `"${isFormula ? guard : ""}${text.replaceAll('"', '""')}"`;
}

function save() {
  const lines = answered().map((row) => [row.dataset.id, field(row).value.trim(), row.dataset.suggested].map(csvField).join(","));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([["id,label,suggested", ...lines, ""].join("\n")], { type: "text/csv" }));
  link.download = "corrections.csv";
  link.click();
  unsaved = false;
}

queue.addEventListener("keydown", (event) => {
  const row = event.target.closest("li");
  if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
  const next = row.nextElementSibling;
  const [down, up] = [() => next?.focus(), () => row.previousElementSibling?.focus()];
  const typing = { Enter: () => answer(row, field(row).value, next), Escape: () => row.focus() };
  const browsing = {
    ArrowDown: down, j: down, ArrowUp: up, k: up,
    Enter: () => answer(row, field(row).value || row.dataset.suggested, next),
    2: () => row.dataset.runnerUp && answer(row, row.dataset.runnerUp, next),
    u: () => answer(row, "unknown", next),
    e: () => { field(row).focus(); field(row).select(); },
    Backspace: () => answer(row, ""),
    s: save,
  };
  const action = (event.target === field(row) ? typing : browsing)[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
queue.addEventListener("click", ({ target }) => {
  const row = target.closest("li");
  if (target.matches("button")) answer(row, target.value, row.nextElementSibling);
});
queue.addEventListener("input", () => { unsaved = true; refresh(); });
document.getElementById("save").addEventListener("click", save);
addEventListener("beforeunload", (event) => { if (unsaved) event.preventDefault(); });
refresh();
