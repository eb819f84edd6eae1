// The sheet that shows the rows of a class, a cluster or a part of the map.

const SCREENFUL = 60;
const browsed = new RowList(byId("browsed"));

/** `fetch` gives the cards after some have been skipped, and whether those are the last. */
async function browse(title, note, fetch) {
  let skipped = 0;
  const more = async () => {
    try {
      const { cards, isWhole } = await fetch(skipped);
      browsed.show(cards, skipped === 0 ? 0 : browsed.questions.length);
      skipped += cards.length;
      byId("more").hidden = isWhole;
    } catch (error) {
      complain(`The rows cannot be shown, as ${error.message}.`);
    }
  };
  browsed.show([]);
  byId("browser-title").textContent = title;
  byId("browser-note").textContent = note;
  byId("more").onclick = more;
  await more();
  byId("browser").showModal();
  browsed.go(browsed.questions[0]);
}

const slices = (cards) => (skipped) => ({ cards: cards.slice(skipped, skipped + SCREENFUL), isWhole: skipped + SCREENFUL >= cards.length });
const browseCards = (title, cards) => browse(title, "", slices(cards));

/** The live page can list all `total` rows of a `subset`, and the file only those that it has `held`. */
function browseSubset(title, subset, held, total, order) {
  const heading = `${title}: ${counted(total, "row")}`;
  if (state.content.isLive) return browse(heading, order, (skipped) => store.rows(subset, skipped));
  const rest = held.length < total ? ` This file holds ${figure(held.length)} of them; "colabel review" shows all.` : "";
  return browse(heading, order + rest, slices(held));
}

function browseClass({ name, rows }) {
  const sureness = (card) => (card.given == null ? card.suggestions[0]?.chance ?? 0 : 2);
  const held = state.content.cards.filter((card) => card.label === name).sort((one, other) => sureness(one) - sureness(other));
  return browseSubset(name, { class: name }, held, rows, "The least sure come first.");
}

