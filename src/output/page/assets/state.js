// The result that the page shows. `changes` fires "content" for a new one, and "answers" when those change.

const UNKNOWN = "unknown";
const changes = new EventTarget();
const state = {
  content: null,
  /** Every row that the page has heard of, by its number. */
  cards: new Map(),
  /** The classes by name. */
  classes: new Map(),
  /** The units that were answered when the result was made. */
  reviewed: new Set(),
};

const announce = (kind) => changes.dispatchEvent(new Event(kind));

/** What one answer is about: a row, or all the rows of a track. */
const unit = (id, track) => (track == null ? `row ${id}` : `track ${track}`);
const unitOf = (card) => unit(card.id, card.track?.name);
const cardsOf = (rows) => rows.map((row) => state.cards.get(row)).filter(Boolean);

function remember(cards) {
  for (const card of cards) {
    card.given ??= card.track?.given;
    // Unlike an answer, a label from the data cannot be taken back here.
    card.fromData = state.reviewed.has(unitOf(card)) ? null : card.given;
    state.cards.set(card.row, card);
  }
  return cards;
}

function adopt(content) {
  state.content = content;
  state.classes = new Map(content.classes.map((line) => [line.name, line]));
  state.reviewed = new Set(content.answers.map((answer) => unit(answer.id, answer.track)));
  remember(content.cards);
  announce("content");
}

const colours = new Map([[UNKNOWN, "#8d939e"], ["", "#8d939e55"]]);

/** Steps of the golden angle keep neighbouring classes apart, and a class keeps its colour as others are added. */
function colourOf(label) {
  const turn = colours.size;
  if (!colours.has(label)) colours.set(label, `hsl(${(turn * 137.5 + 295) % 360} 68% ${42 + (turn % 3) * 8}%)`);
  return colours.get(label);
}

adopt(JSON.parse(byId("content").textContent));
state.content.classes.forEach((line) => colourOf(line.name));

