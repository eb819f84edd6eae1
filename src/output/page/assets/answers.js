// Giving answers and taking them back, wherever they are kept.

const store = state.content.isLive ? new LiveStore() : new FileStore();
/** The answers that look wrong, and that their giver stands by. */
const kept = new Shelf(`${dataKey} kept`);
/** The steps of each act in this tab, oldest first. */
const acts = [];
let answers = store.answers();
let standsBy = kept.entries();

const answerOf = (card) => answers.get(unitOf(card));
const isKept = (card) => standsBy.has(unitOf(card)) && standsBy.get(unitOf(card)) === answerOf(card)?.label;

/** Gives all of `cards` the `label`, or takes their answers back if that is null. */
function give(cards, label) {
  const distinct = new Map(cards.map((card) => [unitOf(card), card]));
  const steps = [...distinct.values()].map((card) => ({ card, label, was: answerOf(card)?.label ?? null }));
  const act = steps.filter((step) => step.was !== label);
  if (act.length === 0) return;
  acts.push(act);
  complain("");
  store.change(act).catch((error) => {
    if (acts.includes(act)) acts.splice(acts.indexOf(act), 1);
    complain(`Not saved: ${error.message}.`);
    announce("answers");
  });
}

function keep(card, label) {
  kept.set(unitOf(card), label);
  give([card], label);
  announce("answers");
}

/** Takes back this tab's last act, and gives its rows. */
function undo() {
  const act = acts.pop();
  if (!act) return [];
  complain("");
  const steps = act.map(({ card, label, was }) => ({ card, label: was, was: label }));
  store.change(steps).catch((error) => complain(`Not undone: ${error.message}.`));
  return act.map((step) => step.card);
}

/** A card for each answer, newest first. One whose row this page does not hold shows only its id. */
function answeredCards() {
  const held = new Map([...state.cards.values()].map((card) => [card.id, card]));
  const bare = ({ row, id, track, ids }) => ({ row, id, suggestions: [], track: track == null ? null : { name: track, mates: [], labelled: ids } });
  return [...answers.values()].reverse().map((answer) => held.get(answer.id) ?? bare(answer));
}

changes.addEventListener("answers", () => {
  answers = store.answers();
  standsBy = kept.entries();
  byId("count").textContent = counted(answers.size, "answer") + (answers.size > 0 || acts.length > 0 ? store.status() : "");
  byId("undo").disabled = acts.length === 0;
  byId("answers").disabled = answers.size === 0;
});

addEventListener("beforeunload", (event) => {
  if (store.wouldLose()) event.preventDefault();
});

