// The top of the page and the queue, and the keys.

const queue = new RowList(byId("queue"));
const date = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

function peerLine({ name, new_classes: added, taught, learned }) {
  const news = added.length > 0 ? `added ${counted(added.length, "class")}: ${someOf(added, 12)}` : "added no class";
  const when = learned ? `, on ${date(learned)}` : "";
  return html("li", {}, html("b", {}, name), ` ${news} `, html("small", {}, `(it taught ${counted(taught.length, "class")}${when})`));
}

function drawNotes() {
  const notes = state.content.notes.map((note) => html("p", { class: "note" }, `Note: ${note}.`));
  const open = byId("notes").querySelector("[open]") && "";
  // In the live page notes come and go, which must not move the queue.
  const isFolded = state.content.isLive || notes.length > 2;
  const fold = html("details", { open, style: notes.length === 0 ? "visibility:hidden" : null }, html("summary", {}, counted(notes.length, "note")), notes);
  byId("notes").replaceChildren(...(isFolded ? [fold] : notes));
}

function drawHeading() {
  const { site, data, made, rows, given, doubtful, learned, absent, peers, clusterCount } = state.content;
  const title = [site && `Site ${site}`, data].filter(Boolean).join(" · ") || "Your labels";
  document.title = `colabel report: ${title}`;
  byId("title").textContent = title;
  const company = peers.length > 0 ? `with ${someOf(peers.map((peer) => peer.name), 6)}` : "with no peer";
  byId("made").textContent = `Labelled on ${date(made)}, ${company}`;
  const tile = (id, href, count, text) => html("a", { id, href }, html("b", {}, figure(count)), text);
  byId("tiles").replaceChildren(
    tile("labelled", "#result", rows - doubtful, `labelled, from ${figure(given)} given`),
    tile("unknown", "#discovered", state.classes.get(UNKNOWN).rows, `unknown, in ${counted(clusterCount, "cluster")}`),
    tile("learned", "#result", learned, `${learned === 1 ? "class" : "classes"} from peers${absent > 0 ? `, and ${absent} absent` : ""}`));
  byId("peers").replaceChildren(...peers.map(peerLine));
  drawNotes();
}

/** Whether the person is working in the queue, and not in a sheet or further down. */
const isAtQueue = () => queue.element.contains(document.activeElement) || byId("confirm").open || byId("viewer").open;

/** The row that the person is looking at stays as it is, with those above it. The rest are the newest result's. */
function drawQueue() {
  const isPast = (question) => Boolean(answerOf(question.card));
  const count = 1 + (isAtQueue() ? queue.questions.indexOf(queue.current) : queue.questions.findLastIndex(isPast));
  queue.show(cardsOf(state.content.queue).filter((card) => !isKept(card)), count);
}

function draw() {
  drawHeading();
  drawQueue();
  drawClusters();
  drawClasses();
  drawConfidence();
  drawMap();
}

function undoAndShow(byPointer) {
  const [card] = undo();
  const list = listInSight();
  if (card) list.go(list.questions.find((question) => unitOf(question.card) === unitOf(card)), byPointer);
}

/** The list that no sheet covers, if there is one. */
function listInSight() {
  const sheets = [...document.querySelectorAll("dialog[open]")];
  if (sheets.length === 0) return queue;
  return sheets.length === 1 && byId("browser").open ? browsed : null;
}

function pressShortcut(event) {
  if (event.altKey) return;
  const key = event.key.toLowerCase();
  const hasText = event.target.matches("input") && event.target.value !== "";
  if (key === "z" && !event.shiftKey && !hasText && listInSight()) undoAndShow(false);
  else if (key === "s" && !state.content.isLive) store.save();
  else return;
  event.preventDefault();
}

addEventListener("keydown", (event) => {
  if (isShortcut(event)) return pressShortcut(event);
  if (event.target.matches("input")) return;
  const list = listInSight();
  const isOnControl = event.target.matches("a, button, summary") && !list?.element.contains(event.target);
  if (!(isOnControl && ["Enter", " "].includes(event.key))) list?.press(event);
});

byId("undo").addEventListener("click", (event) => undoAndShow(event.detail > 0));
byId("answers").addEventListener("click", () => browseCards("Your answers, newest first", answeredCards()));
byId("save")?.addEventListener("click", () => store.save());
changes.addEventListener("content", draw);
changes.addEventListener("answers", markAnsweredClusters);
draw();
announce("answers");
if (queue.current) {
  queue.current.element.focus({ preventScroll: true });
  queue.element.scrollTop = queue.current.element.offsetTop;
}
