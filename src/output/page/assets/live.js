// The answers of the live page. The review's server keeps them, and sends each new result.

const GONE = "the review has stopped, or cannot be reached";

async function request(path, body) {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body ? post : {}).catch(() => Promise.reject(new Error(GONE)));
  if (!response.ok) throw new Error((await response.text()) || GONE);
  return response.status === 204 ? null : response.json();
}

class LiveStore {
  /** The newest word from the server. */
  update = { turn: -1, answers: state.content.answers, problems: [] };
  /** Changes that it has yet to acknowledge. They are sent one after another. */
  pending = [];
  sending = Promise.resolve();
  isGone = false;

  constructor() {
    this.listen();
  }

  async listen() {
    for (let seen = ""; ; ) {
      try {
        const update = await request(`news${seen}`);
        if (this.isGone) complain("");
        this.isGone = false;
        if (!update) continue;
        seen = `?turn=${update.turn}&edition=${update.edition}`;
        this.hear(update);
      } catch {
        this.isGone = true;
        complain(`Answers cannot be saved now, as ${GONE}. Those that you gave before are safe.`);
        await new Promise((resume) => setTimeout(resume, 2000));
      }
    }
  }

  hear(update) {
    const before = this.update.problems.join();
    if (update.turn >= this.update.turn) this.update = update;
    if (this.update.problems.join() !== before) complain(this.update.problems.map((text) => `Note: ${text}.`).join(" "));
    if (update.content) adopt(update.content);
    announce("answers");
  }

  answers() {
    const answers = new Map(this.update.answers.map((answer) => [unit(answer.id, answer.track), answer]));
    for (const { card, label } of this.pending.flat()) {
      answers.delete(unitOf(card));
      if (label !== null) answers.set(unitOf(card), { row: card.row, id: card.id, track: card.track?.name, label, isPending: true });
    }
    return answers;
  }

  async change(steps) {
    this.pending.push(steps);
    announce("answers");
    const sent = this.sending.then(() => request("answers", steps.map(({ card, label, was }) => ({ row: card.row, label, was }))));
    this.sending = sent.catch(() => {});
    try {
      this.hear(await sent);
    } finally {
      this.pending.shift();
      announce("answers");
    }
  }

  status() {
    if (this.pending.length > 0) return ", saving…";
    return this.update.isLearning ? ", all saved, learning…" : ", all saved";
  }

  wouldLose() {
    return this.pending.length > 0;
  }

  /** The next rows of a class or a cluster. */
  async rows(subset, skipped) {
    const { cards, total } = await request("rows", { subset, skipped });
    return { cards: remember(cards), isWhole: skipped + cards.length >= total };
  }
}

