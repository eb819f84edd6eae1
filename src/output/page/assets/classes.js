// The table of classes, and the chart of confidence.

/** The most lines drawn at once. The search finds the others. */
const LINES = 1000;
const sorting = { column: null, direction: 1 };
const collator = new Intl.Collator(undefined, { numeric: true });

function sorted(lines) {
  const { column, direction } = sorting;
  if (!column) return lines;
  const compare = (one, other) => (typeof one === "string" ? collator.compare(one, other) : one - other);
  // A class with no inferred row has no confidence, and comes last either way.
  return lines.toSorted((one, other) => (one[column] === null) - (other[column] === null) || direction * compare(one[column], other[column]));
}

function classLine(line) {
  const number = (text) => html("td", { class: "number" }, text);
  const opener = button({ class: "link", disabled: line.rows === 0 ? "" : null, click: () => browseClass(line) }, swatch(line.name), line.name);
  return html("tr", { pointerenter: () => highlight(line.name), pointerleave: () => highlight(null) },
    html("td", {}, opener), number(figure(line.rows)), number(figure(line.given)), number(line.confidence?.toFixed(2)), html("td", {}, line.source));
}

function drawClasses() {
  const wanted = folded(byId("search").value);
  const lines = sorted(state.content.classes.filter((line) => folded(line.name).includes(wanted)));
  const more = lines.length - LINES;
  const note = lines.length === 0 ? "No class has such a name." : more > 0 && `${figure(more)} more: search for them.`;
  const last = note ? [html("tr", {}, html("td", { colspan: 5, class: "small" }, note))] : [];
  byId("classes").replaceChildren(...lines.slice(0, LINES).map(classLine), ...last);
}

function drawConfidence() {
  const { bins, doubtful } = state.content;
  const tallest = Math.max(1, ...bins);
  const short = (count) => count.toLocaleString("en", { notation: "compact" });
  const bar = (count) => html("div", {}, count > 0 && short(count), html("i", { style: `height:${(78 * count) / tallest}%` }));
  byId("bars").replaceChildren(...bins.map(bar));
  byId("doubtful").textContent = doubtful > 0 ? `Below your minimum, and left empty: ${counted(doubtful, "row")}.` : "";
}

byId("search").addEventListener("input", drawClasses);
for (const sorter of document.querySelectorAll("#result th button")) {
  sorter.addEventListener("click", () => {
    const first = ["rows", "given"].includes(sorter.value) ? -1 : 1;
    sorting.direction = sorting.column === sorter.value ? -sorting.direction : first;
    sorting.column = sorter.value;
    document.querySelector("#result [aria-sort]")?.removeAttribute("aria-sort");
    sorter.parentElement.setAttribute("aria-sort", sorting.direction > 0 ? "ascending" : "descending");
    drawClasses();
  });
}

