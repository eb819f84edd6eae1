// The map of the rows.

/** The most names written on it. */
const NAMED = 40;
/** How far from a dot a click still means it, and how far a pointer must move to be dragging. */
const REACH = 30;
const DRAG = 12;

const distance = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
const labelOfDot = (dot) => state.cards.get(dot.row).label;

/** The dot that is most in the midst of `dots`. Their mean could lie where none is. */
function middleOf(dots) {
  const few = dots.slice(0, 40);
  const remoteness = few.map((dot) => few.reduce((sum, other) => sum + distance(dot.at, other.at), 0));
  return few[remoteness.indexOf(Math.min(...remoteness))].at;
}

/** The names of the largest classes and clusters, as far as they do not cover each other. */
function names() {
  const { map, clusters } = state.content;
  const byLabel = Map.groupBy(map.dots, labelOfDot);
  const groups = [...byLabel].filter(([label]) => label && label !== UNKNOWN).map(([text, dots]) => ({ text, dots }));
  const byRow = new Map(map.dots.map((dot) => [dot.row, dot]));
  groups.push(...clusters.map((cluster, place) => ({ text: `cluster ${place + 1}`, dots: cluster.dots.map((row) => byRow.get(row)), kind: "unnamed" })));
  const largest = groups.filter(({ dots }) => dots.length >= 8).sort((one, other) => other.dots.length - one.dots.length);
  const written = [];
  for (const { text, dots, kind } of largest.slice(0, NAMED)) {
    const short = text.length > 18 ? `${text.slice(0, 17)}…` : text;
    const half = 7 * short.length;
    const [middle, level] = middleOf(dots);
    const x = Math.min(Math.max(middle, half - 30), 1030 - half);
    const y = Math.max(level - 22, -10);
    const isFree = written.every((other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) > 28);
    if (isFree) written.push({ x, y, half, element: svg("text", { x, y, class: kind }, short) });
  }
  return written.map(({ element }) => element);
}

function diamond({ class: place, at: [x, y], isRemote }) {
  const { name } = state.content.classes[place];
  const size = state.content.map.means.length > 60 ? 7 : 15;
  const paint = isRemote ? `fill:var(--paper);stroke:${colourOf(name)};stroke-width:${size / 2.5}` : `fill:${colourOf(name)}`;
  const outline = `M${x} ${y - size}l${size} ${size} ${-size} ${size} ${-size} ${-size}z`;
  return svg("path", { d: outline, style: paint, "data-label": name }, svg("title", {}, `The peers' mean of ${name}`));
}

function drawMap() {
  const { dots, means } = state.content.map;
  const circle = (dot) => svg("circle", { cx: dot.at[0], cy: dot.at[1], r: dots.length > 400 ? 6 : 9, fill: colourOf(labelOfDot(dot)), "data-label": labelOfDot(dot) },
    svg("title", {}, `${labelOfDot(dot) || "doubtful"}: ${gist(state.cards.get(dot.row)).slice(0, 120)}`));
  byId("map").replaceChildren(...dots.map(circle), ...means.map(diamond), ...names(), svg("rect", { id: "region" }));
}

/** Fades all but the marks of one `label`, or none if that is null. */
function highlight(label) {
  for (const mark of byId("map").querySelectorAll("[data-label]")) mark.classList.toggle("faded", label !== null && mark.dataset.label !== label);
}

function spotOf(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(byId("map").getScreenCTM().inverse());
  return [x, y];
}

function regionBetween(one, other) {
  const x = Math.min(one[0], other[0]);
  const y = Math.min(one[1], other[1]);
  return { x, y, width: Math.abs(one[0] - other[0]), height: Math.abs(one[1] - other[1]) };
}

function openDots(start, end) {
  const { dots } = state.content.map;
  const { x, y, width, height } = regionBetween(start, end);
  const isDrag = distance(start, end) > DRAG;
  const chosen = isDrag
    ? dots.filter(({ at }) => at[0] >= x && at[0] <= x + width && at[1] >= y && at[1] <= y + height)
    : dots.filter(({ at }) => distance(at, end) < REACH).sort((one, other) => distance(one.at, end) - distance(other.at, end));
  const title = isDrag ? `${counted(chosen.length, "row")} in this region` : "This row, and those beside it";
  if (chosen.length > 0) browseCards(title, cardsOf(chosen.map((dot) => dot.row)));
}

let dragStart = null;

function endDrag() {
  dragStart = null;
  filled(byId("region"), { width: 0, height: 0 }, []);
}

filled(byId("map"), {
  pointerdown: (event) => {
    if (event.button !== 0) return;
    dragStart = spotOf(event);
    byId("map").setPointerCapture(event.pointerId);
  },
  pointermove: (event) => dragStart && filled(byId("region"), regionBetween(dragStart, spotOf(event)), []),
  pointercancel: endDrag,
  pointerup: (event) => {
    if (dragStart) openDots(dragStart, spotOf(event));
    endDrag();
  },
}, []);

