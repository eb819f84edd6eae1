// What a row shows to be judged by.

const swatch = (label) => html("i", { class: "swatch", style: `background:${colourOf(label)}` });

/** The picture from the first of `addresses` that opens. */
function image(addresses, name) {
  const rest = addresses.filter(Boolean);
  const error = ({ target }) => {
    byId("no-pictures").hidden = false;
    if (rest.length > 0) target.src = rest.shift();
    else target.replaceWith(html("span", { class: "missing" }, "picture not found"));
  };
  return html("img", { loading: "lazy", alt: name, error, src: rest.shift() });
}

function enlarge(card) {
  if (!card.picture) return;
  byId("viewer").replaceChildren(image([card.picture, card.thumbnail], ""), html("p", {}, card.id));
  byId("viewer").showModal();
}

byId("viewer").addEventListener("click", () => byId("viewer").close());
byId("viewer").addEventListener("keydown", (event) => {
  if (event.key !== " ") return;
  event.preventDefault();
  event.stopPropagation();
  byId("viewer").close();
});

const thumbnail = (card) => image([card.thumbnail ?? card.picture], card.id);
const picture = (card) => card.picture && button({ class: "picture", tabindex: -1, title: card.id, click: () => enlarge(card) }, thumbnail(card));

/** A row in one line: its longest text, or else its id. */
function gist(card) {
  const texts = (card.details ?? []).filter(([name]) => name !== "highest in").map(([, text]) => text);
  return texts.reduce((longest, text) => (text.length > longest.length ? text : longest), "") || card.id;
}

const glimpse = (card) => picture(card) || html("span", { class: "gist", title: gist(card) }, gist(card));

function trackOf({ track }) {
  if (!track) return null;
  const size = track.rows ? ` · one answer for its ${counted(track.rows, "row")}` : "";
  return html("div", { class: "track" }, html("small", {}, `track ${track.name}${size}`), html("div", { class: "examples" }, cardsOf(track.mates).map(picture)));
}

function subject(card) {
  const detail = ([name, text]) => html("div", {}, html("dt", {}, name), " ", html("dd", {}, text));
  return html("div", { class: "subject" },
    picture(card),
    html("div", {}, html("small", { class: "id" }, card.id), card.details && html("dl", {}, card.details.map(detail)), trackOf(card)));
}

/** Other rows of a class, for comparison. */
function examplesOf(label, card) {
  const line = state.classes.get(label);
  if (!line || label === UNKNOWN) return null;
  const others = cardsOf(line.examples).filter((other) => unitOf(other) !== unitOf(card));
  const shown = others.slice(0, card.picture ? 4 : 2);
  const caveat = line.given === 0 && html("small", { title: "Nobody has labelled this class here" }, "likely:");
  return shown.length > 0 && html("div", { class: "examples" }, caveat, shown.map(glimpse));
}

