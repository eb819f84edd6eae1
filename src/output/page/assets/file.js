// The answers of a page that was opened as a file. The browser keeps them until they are saved, and after.

/** An apostrophe keeps a spreadsheet from running the text. colabel removes it again. */
function csvField(text) {
  const isFormula = /^'* *[=+\-@\t\r\n]/.test(text) && !/^'* *-[0-9.]*$/.test(text);
  const guard = !text.endsWith("'") ? "'" : text.startsWith("'") ? "" : "' ";
  return `"${isFormula ? guard : ""}${text.replaceAll('"', '""')}"`;
}

/** A part of the browser's storage. What the browser refuses to keep lasts only as long as the page. */
class Shelf {
  unkept = new Map();

  constructor(topic) {
    this.prefix = `colabel ${topic} `;
  }

  entries() {
    let kept = [];
    try {
      kept = Object.entries(localStorage).filter(([key]) => key.startsWith(this.prefix));
    } catch {
      // Storage is turned off, so it holds nothing.
    }
    const parsed = kept.map(([key, text]) => [key.slice(this.prefix.length), JSON.parse(text)]);
    return new Map([...parsed, ...this.unkept]);
  }

  set(key, value) {
    try {
      localStorage.setItem(this.prefix + key, JSON.stringify(value));
      this.unkept.delete(key);
    } catch {
      this.unkept.set(key, value);
    }
  }
}

/** The name under which the browser knows these rows: that of a data set that had a fair part of them, or a new one. */
function recognise(witnesses) {
  const known = new Shelf("data");
  const isAlike = ([, theirs]) => 4 * theirs.filter((witness) => witnesses.includes(witness)).length >= witnesses.length;
  const [key] = [...known.entries()].find(isAlike) ?? witnesses;
  known.set(key, witnesses);
  return key;
}

const dataKey = recognise(state.content.witnesses);

class FileStore {
  /** Each unit has its own entry, so that two tabs never write over each other's. */
  shelf = new Shelf(`${dataKey} answer`);
  /** The answers that the result was made from. */
  earlier = new Map();

  constructor() {
    for (const { id, track, label } of state.content.answers) {
      const ids = this.earlier.get(unit(id, track))?.ids ?? [];
      this.earlier.set(unit(id, track), { id, track, label, ids: [...ids, id] });
    }
    addEventListener("storage", () => announce("answers"));
  }

  /** The browser's entries, oldest first, without any that another review has overruled since. */
  entries() {
    const stands = ([key, entry]) => [undefined, entry.label, entry.replaces].includes(this.earlier.get(key)?.label);
    return [...this.shelf.entries()].filter(stands).sort(([, one], [, other]) => one.time - other.time);
  }

  answers() {
    const answers = new Map(this.earlier);
    for (const [key, entry] of this.entries()) {
      answers.delete(key);
      if (entry.label !== null) answers.set(key, entry);
    }
    return answers;
  }

  async change(steps) {
    const answers = this.answers();
    for (const { card, label, was } of steps) {
      const now = answers.get(unitOf(card))?.label ?? null;
      if (now !== was && now !== label) throw new Error(`the answer for "${card.id}" was changed elsewhere, and is kept`);
    }
    for (const { card, label } of steps) {
      const replaces = this.earlier.get(unitOf(card))?.label;
      // A track cannot have two labels, so the answer replaces any that it has.
      const ids = [...new Set([card.id, ...(card.track?.labelled ?? [])])];
      this.shelf.set(unitOf(card), { id: card.id, track: card.track?.name, ids, label, replaces, time: Date.now() });
    }
    announce("answers");
  }

  unsaved() {
    return this.entries().filter(([, entry]) => !entry.isSaved);
  }

  status() {
    const unsaved = this.unsaved().length;
    if (this.wouldLose()) return ", which this browser will not keep: save them before you leave";
    return unsaved > 0 ? `, with ${counted(unsaved, "change")} not yet in the file` : "";
  }

  wouldLose() {
    return [...this.shelf.unkept.values()].some((entry) => !entry.isSaved);
  }

  save() {
    const lines = [...this.answers().values()].flatMap(({ ids, label }) => ids.map((id) => `${csvField(id)},${csvField(label)},`));
    const file = new Blob([["id,label,suggested", ...lines, ""].join("\n")], { type: "text/csv" });
    html("a", { href: URL.createObjectURL(file), download: "corrections.csv" }).click();
    for (const [key, entry] of this.unsaved()) this.shelf.set(key, { ...entry, isSaved: true });
    announce("answers");
  }
}

