// Draws one item: its turns with every run's reply side by side, the steps, and what the model saw.

const runName = (run) => [element("span.chip", String(run.number)), ` ${run.name}`];

function rulingOf(number) {
  const [rules, value, matched, missing, extra, notes] = data.records[number];
  const values = (kind, numbers) =>
    numbers.length && element(`p.values.${kind}`, element("small", kind), numbers.map((one) => element("span", text(one))));
  return element(
    "div.ruling",
    element("p", scoreBadge(value), element("small", ` under the ${text(rules)} rules`)),
    values("matched", matched), values("missing", missing), values("extra", extra),
    notes.map((note) => element("p.words", element("small", text(note)))),
  );
}

function replyOf(entry, place, first) {
  const turn = entry.turns[place];
  if (!turn) return element("div.card", element("h4", runName(entry.run)), element("p.note", "It has no reply to this."));
  const [question, gold, reply, rulings, remarks] = turn;
  return element(
    "div.card.reply",
    element("h4", runName(entry.run)),
    question !== first[0] && element("p.note.words", `It was asked: ${text(question)}`),
    gold !== first[1] && element("p.note.words", `Its gold: ${text(gold)}`),
    scrolling("pre", text(reply) || "(nothing)"),
    remarks.map((remark) => element("p.note.words", text(remark))),
    rulings.map(rulingOf).reverse(),
  );
}

function turnsOf(entries) {
  const longest = entries.reduce((a, b) => (b.turns.length > a.turns.length ? b : a));
  return longest.turns.map((turn, place) => element(
    "section.turn",
    element("h3", longest.turns.length > 1 ? `Turn ${place + 1}` : "Question"),
    element("p.question.words", text(turn[0]) || "(The file of replies does not hold the question.)"),
    element("p.gold.words", element("small", "Gold "), text(turn[1])),
    element("div.replies", entries.map((entry) => replyOf(entry, place, turn))),
  ));
}

function stepOf([title, words, code, output, error], { isOpen = true, note = "" } = {}) {
  const part = (kind, label, number) => {
    const lines = text(number).split("\n").length;
    return text(number) && [element("small", lines > 1 ? `${label}, ${lines} lines` : label), scrolling(`pre.${kind}`, text(number))];
  };
  const isLong = text(words).length > 1500 && !text(code);
  const made = element(
    "details.step",
    element("summary", text(title), note && element("b.own-step", ` ${note}`), text(error) && element("b.badge.wrong", "error")),
    text(words) && scrolling("p.words", text(words)),
    part("code", "Code", code), part("error", "Error", error), part("output", "Output", output),
  );
  return Object.assign(made, { open: isOpen && !isLong });
}

// Where several questions share an episode, the steps that answer this one come first, and the others are folded.
function stepsCard(entry) {
  const steps = data.records[entry.steps];
  const own = (entry.ownSteps ?? []).map((place) => stepOf(steps[place], { note: "answers this question" }));
  const all = steps.map((step) => stepOf(step, { isOpen: !entry.ownSteps }));
  const errors = steps.flatMap(([title, , , , error], place) => {
    if (!text(error)) return [];
    const button = element("button", text(title));
    button.addEventListener("click", () => Object.assign(all[place], { open: true }).scrollIntoView({ block: "center" }));
    return [" ", button];
  });
  return element(
    "div.card",
    element("h4", runName(entry.run)),
    errors.length && element("p.errors", element("small", "Errors:"), errors),
    own,
    entry.ownSteps && element("p.lead", own.length ? "The whole episode:" : "No step names this question in an answer. The whole episode:"),
    all,
  );
}

function stepsOf(entries) {
  const having = entries.filter((entry) => data.records[entry.steps].length);
  return having.length && element("section", element("h3", "Steps"), element("div.replies.steps", having.map(stepsCard)));
}

function summaryOf(entry, state) {
  const remarks = [data.causes[entry.cause], ...flagsOf(entry).map((flag) => data.flags[flag]), text(entry.remark)];
  return element("p.summary", scoreBadge(scoreOf(entry, state)), " ", runName(entry.run), " ",
    element("small", [entry.run.metrics[state.rules || "corrected"], ...remarks].filter(Boolean).join(" · ")));
}

// Runs mostly see the same tables. Those that were shown others, or cut elsewhere, get a view of their own.
function viewsOf(entries) {
  const alike = new Map();
  for (const entry of entries) {
    const [stored, , note, context, cut] = data.records[entry.view];
    const shown = JSON.stringify([stored, note, context, cut]);
    if (stored.length || text(note)) alike.set(shown, [...(alike.get(shown) ?? []), entry]);
  }
  return [...alike.values()].map((sharing, place) => {
    const runs = sharing.flatMap((entry) => [" ", ...runName(entry.run)]);
    const golds = sharing.flatMap((entry) => data.records[entry.view][1]);
    const made = element("details.seen", element("summary", element("h3", "What the model saw"), alike.size > 1 && element("small", runs)));
    made.addEventListener("toggle", async () => made.append(await viewOf(sharing[0].view, golds)), { once: true });
    return Object.assign(made, { open: place === 0 });
  });
}

// `around` has the rows before and after it in the list, where there are any.
function itemOf(row, state, around) {
  const chosen = (entry) => [state.vs, state.run].indexOf(entry.run.name);
  const entries = row.entries.filter(Boolean).sort((a, b) => chosen(b) - chosen(a));
  const step = (id, other, words) => other && Object.assign(link(addressOf({ ...state, page: "", item: other.name }), "a", words), { id });
  const groups = [...new Set(entries.flatMap((entry) => entry.groups))].map((number) => data.groups[number]);
  const groupLink = (group) =>
    link(addressOf({ view: "items", task: state.task, rules: state.rules, group: group.key }), "a.pill", `${group.facetTitle}: ${group.title}`);
  return [
    element("nav", link(addressOf({ ...state, item: "", page: around.page }), "a", "Close"),
      step("previous", around.before, "Previous"), step("next", around.after, "Next")),
    Object.assign(element("h2", row.name), { tabIndex: -1 }),
    ...entries.map((entry) => summaryOf(entry, state)),
    ...turnsOf(entries),
    stepsOf(entries),
    ...viewsOf(entries),
    groups.length && element("p.groups", groups.map(groupLink)),
  ].filter(Boolean);
}
