// The clusters of unknown rows, and the sheet in which one is named.

const specimensOf = (cluster) => cardsOf([...cluster.typical, ...cluster.borderline]);
const strikingOf = (cluster) => (cluster.striking ? `Highest in ${cluster.striking}` : "");

function member(card) {
  const answer = answerOf(card);
  // A class that a person has given the row is not replaced in passing.
  const isFree = !answer || answer.label === UNKNOWN;
  const box = html("input", { type: "checkbox", value: card.row, checked: isFree ? "" : null });
  return html("li", {}, subject(card), html("label", {}, box, " belongs", answer && html("small", {}, ` · you answered ${answer.label}`)));
}

function openCluster(cluster, number) {
  const dialog = byId("cluster");
  const part = (title, rows) => (rows.length > 0 ? [html("h3", {}, title), html("ul", { class: "members" }, cardsOf(rows).map(member))] : []);
  const decide = (label) => {
    const ticked = [...dialog.querySelectorAll("input:checked")].map((box) => Number(box.value));
    give(cardsOf(ticked), label);
    dialog.close();
  };
  const showAll = () => {
    dialog.close();
    const held = cardsOf([...new Set([...cluster.typical, ...cluster.dots, ...cluster.borderline])]);
    browseSubset(`Cluster ${number}`, { cluster: cluster.typical[0] }, held, cluster.rows, "The most typical come first.");
  };
  const field = new LabelField({ placeholder: "a new name, or a class", "aria-label": "The label of the ticked rows" }, decide);
  byId("cluster-title").textContent = `Cluster ${number}: ${counted(cluster.rows, "row")}`;
  byId("cluster-note").textContent = strikingOf(cluster);
  byId("members").replaceChildren(...part("Typical", cluster.typical), ...part("Borderline", cluster.borderline));
  byId("verdict").replaceChildren(
    field.element,
    button({ id: "leave", click: () => decide(UNKNOWN) }, "Leave them unknown"),
    button({ id: "whole-cluster", click: showAll }, "See its rows one by one"));
  dialog.showModal();
  byId("cluster-title").focus();
  dialog.scrollTop = 0;
}

// A name may be typed from anywhere in the sheet.
byId("cluster").addEventListener("keydown", (event) => {
  if (isTyping(event) && event.key !== " ") byId("verdict").querySelector("input").focus();
});

function tile(cluster, place) {
  const shown = cardsOf(cluster.typical).slice(0, 3);
  const glance = (card) => (card.picture ? thumbnail(card) : html("span", { class: "gist" }, gist(card)));
  return button({ class: "cluster", click: () => openCluster(cluster, place + 1) },
    html("span", {}, html("b", {}, `Cluster ${place + 1}`), ` ${counted(cluster.rows, "row")} `, html("small", { class: "outcome" })),
    cluster.striking && html("small", { class: "gist" }, strikingOf(cluster)),
    html("span", { class: "examples" }, shown.map(glance)));
}

function markAnsweredClusters() {
  state.content.clusters.forEach((cluster, place) => {
    const labels = specimensOf(cluster).map((card) => answerOf(card)?.label).filter((label) => label != null);
    const isAnswered = 2 * labels.length > specimensOf(cluster).length;
    const element = byId("clusters").children[place];
    element.classList.toggle("answered", isAnswered);
    element.querySelector(".outcome").textContent = isAnswered ? `· ${someOf([...new Set(labels)], 1)}` : "";
  });
}

function drawClusters() {
  const { clusters, clusterCount } = state.content;
  const unknown = counted(state.classes.get(UNKNOWN).rows, "unknown row");
  const shown = clusterCount > clusters.length ? ` These are the ${clusters.length} largest, and discovered.csv has all.` : "";
  byId("discovery").textContent = clusterCount === 0
    ? "No row is unknown."
    : `${counted(clusterCount, "cluster")} of ${unknown}. Open one to name it, give it to a class or leave it unknown.${shown}`;
  const tiles = [...byId("clusters").children];
  const focused = tiles.indexOf(document.activeElement);
  byId("clusters").replaceChildren(...clusters.map(tile));
  byId("clusters").children[Math.min(focused, clusters.length - 1)]?.focus({ preventScroll: true });
}

