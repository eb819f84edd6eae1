// The field in which a label is typed. Text becomes an answer only through its list, and a new class only once confirmed.

const OFFERED = 8;

/** Classes match without their letter case, spacing and Unicode form, and 2.0 is 2. */
const folded = (text) => text.normalize("NFKC").toLowerCase().replace(/\s/g, "").replace(/^(-?\d+)[.,]0+$/, "$1");

/** Whether one slip of the fingers turns one text into the other. */
function isSlip(one, other) {
  let start = 0;
  while (start < one.length && one[start] === other[start]) start++;
  const isSwap = one[start] === other[start + 1] && one[start + 1] === other[start];
  const skips = [[1, 1], [1, 0], [0, 1], ...(isSwap ? [[2, 2]] : [])];
  return one.length > 2 && skips.some(([mine, theirs]) => one.slice(start + mine) === other.slice(start + theirs));
}

/** The labels that `text` may mean, likeliest first, and the one that Enter takes. */
function offersFor(text) {
  const labels = [...new Set([...state.classes.keys(), ...[...answers.values()].map((answer) => answer.label)])];
  const typed = folded(text);
  const ways = [
    (label) => label === text,
    (label) => folded(label) === typed,
    (label) => folded(label).startsWith(typed),
    (label) => folded(label).includes(typed),
    (label) => isSlip(typed, folded(label)),
  ];
  const [, same, begun] = ways.map((way) => labels.filter(way));
  const found = [...new Set(ways.flatMap((way) => labels.filter(way)))];
  const offers = found.slice(0, typed ? OFFERED : 200).map((label) => ({ label }));
  if (typed && same.length === 0) offers.push({ label: text, isNew: true });
  const isPlain = same.length > 0 || begun.length === 1;
  return { offers, place: !typed ? -1 : isPlain ? 0 : offers.length - 1 };
}

function confirmClass(name) {
  const dialog = byId("confirm");
  byId("question").replaceChildren("There is no class ", html("b", {}, name), ". Add it?");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "add"), { once: true }));
}

class LabelField {
  offers = [];
  place = -1;

  /** `choose` gets the label, and whether a pointer chose it. `leave` is called when the typing is given up. */
  constructor(attributes, choose, leave) {
    this.choose = choose;
    this.leave = leave;
    this.list = html("ul", { class: "offers", role: "listbox", hidden: "", mousedown: (event) => event.preventDefault() });
    this.input = html("input", {
      role: "combobox", "aria-expanded": "false", autocomplete: "off", autocapitalize: "off", spellcheck: "false", maxlength: 200,
      ...attributes,
      input: () => this.open(),
      click: () => this.open(),
      blur: () => document.hasFocus() && this.close(),
      keydown: (event) => this.press(event),
    });
    this.element = html("span", { class: "field" }, this.input, this.list);
  }

  open() {
    Object.assign(this, offersFor(this.input.value.trim()));
    const option = (offer) => html("li", { role: "option", click: () => this.take(offer, true) },
      offer.isNew ? ["New class: ", html("b", {}, offer.label)] : [swatch(offer.label), offer.label]);
    this.list.replaceChildren(...this.offers.map(option));
    this.list.hidden = false;
    this.input.setAttribute("aria-expanded", "true");
    this.hang();
    this.move(0);
  }

  /** The list is fixed to the window, as the queue's own scrolling would clip it. */
  hang() {
    if (this.list.hidden) return;
    const { left, top, bottom, width } = this.input.getBoundingClientRect();
    const isBelow = bottom + this.list.offsetHeight < innerHeight || top < innerHeight / 2;
    Object.assign(this.list.style, { left: `${left}px`, width: `${width}px`, top: `${isBelow ? bottom : top - this.list.offsetHeight}px` });
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.hang());
  }

  move(step) {
    if (step !== 0) this.place = Math.min(Math.max(this.place + step, 0), this.offers.length - 1);
    [...this.list.children].forEach((option, place) => option.setAttribute("aria-selected", place === this.place));
    this.list.children[this.place]?.scrollIntoView({ block: "nearest" });
  }

  close() {
    this.input.value = "";
    this.input.setAttribute("aria-expanded", "false");
    this.list.hidden = true;
    this.list.replaceChildren();
    this.offers = [];
  }

  async take(offer, byPointer) {
    const text = this.input.value;
    this.close();
    if (!offer.isNew || (await confirmClass(offer.label))) return this.choose(offer.label, byPointer);
    this.input.focus({ preventScroll: true });
    this.input.value = text;
    this.open();
  }

  press(event) {
    if (event.isComposing) return;
    if (event.key === "Escape") {
      if (this.list.hidden && !this.leave) return;
      this.close();
      this.leave?.();
    } else if (event.key === "Enter") {
      if (this.offers[this.place] && !event.repeat) this.take(this.offers[this.place], false);
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      if (this.list.hidden) this.open();
      this.move(event.key === "ArrowDown" ? 1 : -1);
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  }
}

