"use strict";
// Builds elements. A child that is text always stays text.

const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(byId("map").namespaceURI, tag), attributes, children);
const button = (attributes, ...children) => html("button", { type: "button", ...attributes }, ...children);

const figure = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;

function someOf(names, most) {
  const more = names.length - most;
  return names.slice(0, most).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** AltGr, which types letters, comes as Ctrl and Alt together. */
const isShortcut = (event) => event.metaKey || event.ctrlKey !== event.altKey;
const isTyping = (event) => !isShortcut(event) && ([...event.key].length === 1 || ["Dead", "Process"].includes(event.key));

/** Shows what went wrong, in the page and in any sheet over it. */
function complain(text) {
  for (const line of document.querySelectorAll(".problem")) line.textContent = text;
}

// The second half of a double click or tap must not reach whatever the first has put under the pointer.
let lastClick = null;
addEventListener("click", (event) => {
  if (event.detail === 0) return;
  const target = event.target.closest("button, label, a, [role=option]") ?? event.target;
  const isSoon = event.timeStamp - lastClick?.time < 500;
  const isNear = Math.hypot(event.clientX - lastClick?.x, event.clientY - lastClick?.y) < 24;
  const isSecond = event.detail > 1 || event.pointerType === "touch";
  if (isSoon && isNear && isSecond && target !== lastClick.target) {
    event.preventDefault();
    event.stopPropagation();
    return;
  }
  lastClick = { target, time: event.timeStamp, x: event.clientX, y: event.clientY };
}, true);

