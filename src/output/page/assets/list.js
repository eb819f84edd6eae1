// A list of rows to answer, by pointer or by key.

class Question {
  /** The choice that the arrow keys have picked, if they have. */
  pick = null;

  constructor(card, list) {
    this.card = card;
    this.list = list;
    const suggestions = card.suggestions.filter((suggestion) => suggestion.label !== UNKNOWN);
    const doubt = card.suggestions.find((suggestion) => suggestion.label === UNKNOWN) ?? { label: UNKNOWN };
    const offered = [...suggestions, doubt].sort((one, other) => (other.chance ?? -1) - (one.chance ?? -1));
    this.buttons = offered.map(({ label, chance }) =>
      button({ value: label, tabindex: -1, click: () => this.answer(label, true) },
        swatch(label), label, chance != null && html("small", {}, chance.toFixed(2))));
    this.field = new LabelField(
      { tabindex: -1, placeholder: "another label", "aria-label": `Your label for ${card.id}` },
      (label, byPointer) => this.answer(label, byPointer),
      () => this.element.focus({ preventScroll: true }));
    this.status = html("span");
    this.keeper = button({ class: "keep", tabindex: -1, click: () => this.keep(true) }, "Keep mine");
    this.clearer = button({ class: "clear", tabindex: -1, click: () => this.clear() }, "Clear");
    const choice = (chooser) => html("div", { class: "choice" }, chooser, examplesOf(chooser.value, card));
    this.element = html("li", { tabindex: -1, "data-id": card.id, focusin: () => list.setCurrent(this) },
      subject(card),
      html("div", { class: "choices" }, this.buttons.map(choice), this.field.element),
      html("p", { class: "status" }, this.status, this.keeper, this.clearer));
    this.refresh();
  }

  /** The label that a person has given the row, here or in its data. */
  mine() {
    return answerOf(this.card)?.label ?? this.latest().fromData;
  }

  latest() {
    return state.cards.get(this.card.row) ?? this.card;
  }

  looksWrong() {
    return Boolean(this.latest().looksWrong) && this.latest().given === this.mine() && !isKept(this.card);
  }

  /** The button that Enter presses. That never replaces a person's label unless they picked another. */
  usual() {
    if (this.pick !== null) return this.buttons[this.pick];
    if (this.looksWrong()) return this.keeper;
    return this.mine() == null ? this.buttons[0] : null;
  }

  refresh() {
    const answer = answerOf(this.card);
    const mine = this.mine();
    const lead = !answer ? "Given as " : answer.isPending ? "Saving " : "You answered ";
    this.status.replaceChildren(...(mine == null ? [] : [lead, html("b", {}, mine), this.looksWrong() ? ", which looks wrong" : ""]));
    this.keeper.hidden = !this.looksWrong();
    this.clearer.hidden = !answer;
    this.element.classList.toggle("answered", Boolean(answer) && !answer.isPending);
    this.element.classList.toggle("suspect", this.looksWrong());
    for (const chooser of this.buttons) chooser.setAttribute("aria-pressed", chooser.value === mine);
    for (const chooser of [...this.buttons, this.keeper]) chooser.classList.toggle("usual", chooser === this.usual());
  }

  answer(label, byPointer) {
    this.pick = null;
    give([this.card], label);
    this.refresh();
    this.list.moveOn(this, byPointer);
  }

  keep(byPointer) {
    const wasAsked = this.looksWrong();
    this.pick = null;
    if (wasAsked) keep(this.card, this.mine());
    this.list.moveOn(this, byPointer);
  }

  clear() {
    give([this.card], null);
    this.element.focus({ preventScroll: true });
  }

  confirm() {
    const usual = this.usual();
    if (this.buttons.includes(usual)) this.answer(usual.value, false);
    else this.keep(false);
  }

  shift(step) {
    const place = this.buttons.indexOf(this.usual()) + step;
    this.pick = place < 0 ? null : Math.min(place, this.buttons.length - 1);
    this.refresh();
  }
}

class RowList {
  questions = [];
  current = null;

  constructor(element) {
    this.element = element;
    changes.addEventListener("answers", () => this.questions.forEach((question) => question.refresh()));
  }

  /** Keeps the first `count` rows as they are, and follows them with the other `cards`. */
  show(cards, count = 0) {
    const hadFocus = this.element.contains(document.activeElement);
    for (const question of this.questions.splice(count)) question.element.remove();
    const shown = new Set(this.questions.map((question) => unitOf(question.card)));
    for (const card of cards) {
      if (shown.has(unitOf(card))) continue;
      shown.add(unitOf(card));
      this.questions.push(new Question(card, this));
      this.element.append(this.questions.at(-1).element);
    }
    if (this.questions.includes(this.current)) return;
    const isOpen = (question) => !answerOf(question.card) || question.looksWrong();
    this.setCurrent(this.questions.slice(count).find(isOpen) ?? this.questions.at(-1));
    if (hadFocus) this.current?.element.focus({ preventScroll: true });
  }

  setCurrent(question) {
    this.current?.element.classList.remove("current");
    this.current?.element.setAttribute("tabindex", -1);
    this.current = question;
    question?.element.classList.add("current");
    question?.element.setAttribute("tabindex", 0);
  }

  /** Nothing scrolls under a pointer. */
  go(question, byPointer = false) {
    if (!question) return;
    this.setCurrent(question);
    question.element.focus({ preventScroll: true });
    if (!byPointer) question.element.scrollIntoView({ block: "nearest" });
  }

  moveOn(answered, byPointer) {
    const later = this.questions.slice(this.questions.indexOf(answered) + 1);
    this.go(later.find((question) => !answerOf(question.card) || question.looksWrong()) ?? answered, byPointer);
  }

  isCurrentInSight() {
    const { left, top, height } = this.current.element.getBoundingClientRect();
    const heights = [top + 20, top + height / 2];
    return heights.some((y) => this.current.element.contains(document.elementFromPoint(left + 8, y)));
  }

  /** No letter or digit is a command, as any could be a class. */
  press(event) {
    const { current } = this;
    if (!current) return;
    const place = this.questions.indexOf(current);
    const commands = {
      ArrowDown: () => this.go(this.questions[place + 1] ?? current),
      ArrowUp: () => this.go(this.questions[place - 1] ?? current),
      ArrowRight: () => current.shift(1),
      ArrowLeft: () => current.shift(-1),
      Enter: () => current.confirm(),
      "?": () => current.answer(UNKNOWN, false),
      " ": () => enlarge(current.card),
      Backspace: () => current.clear(),
    };
    const command = commands[event.key];
    const isMove = event.key.startsWith("Arrow") || event.key === " ";
    if (!command && !isTyping(event)) return;
    if (!this.isCurrentInSight()) {
      // No key answers a row that cannot be seen, and those that scroll the page still do.
      if (isMove && !this.element.contains(event.target)) return;
      this.go(current);
    } else if (!command) {
      return current.field.input.focus({ preventScroll: true });
    } else if (isMove || !event.repeat) {
      command();
    }
    event.preventDefault();
  }
}

