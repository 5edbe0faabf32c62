// Draws one item: its turns with every run's reply side by side, the steps, and what the model saw.

const runName = (run) => [element("span.chip", String(run.place + 1)), ` ${run.name}`];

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

function stepOf([title, words, code, output, error]) {
  const part = (kind, label, number) => text(number) && [element("small", label), scrolling(`pre.${kind}`, text(number))];
  const isLong = text(words).length > 1500 && !text(code);
  const made = element(
    "details.step",
    element("summary", text(title), text(error) && element("b.badge.wrong", "error")),
    text(words) && scrolling("p.words", text(words)),
    part("code", "Code", code), part("output", "Output", output), part("error", "Error", error),
  );
  return Object.assign(made, { open: !isLong });
}

function stepsOf(entries) {
  const having = entries.filter((entry) => data.records[entry.steps].length);
  const cards = having.map((entry) => element("div.card", element("h4", runName(entry.run)), data.records[entry.steps].map(stepOf)));
  return having.length && element("section", element("h3", "Steps"), element("div.replies.steps", cards));
}

function summaryOf(entry, state) {
  const remarks = [data.causes[entry.cause], ...flagsOf(entry).map((flag) => data.flags[flag]), text(entry.remark)];
  return element("p.summary", scoreBadge(scoreOf(entry, state)), " ", runName(entry.run), " ",
    element("small", [entry.run.metrics[state.rules || "corrected"], ...remarks].filter(Boolean).join(" · ")));
}

// Runs mostly see the same tables. Those that were shown others, or cut elsewhere, get a view of their own.
function viewsOf(entries) {
  const views = [...new Set(entries.map((entry) => entry.view))].filter((view) => {
    const [stored, , note] = data.records[view];
    return stored.length || text(note);
  });
  return views.map((view, place) => {
    const runs = entries.filter((entry) => entry.view === view).flatMap((entry) => [" ", ...runName(entry.run)]);
    const made = element("details.seen", element("summary", element("h3", "What the model saw"), views.length > 1 && element("small", runs)));
    made.addEventListener("toggle", async () => made.append(await viewOf(view)), { once: true });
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
    ...viewsOf(entries),
    stepsOf(entries),
    groups.length && element("p.groups", groups.map(groupLink)),
  ].filter(Boolean);
}
