// Draws the list of items, and its filters.

const PAGE = 40;
const OUTCOMES = { right: "Right", partly: "Partly right", wrong: "Wrong" };
const CHANGES = { better: "Better", worse: "Worse", same: "The same" };

function fill(id, none, options, value, isShown = true) {
  const select = byId(id);
  const known = !value || options.some(([key]) => key === value) ? options : [...options, [value, value]];
  select.replaceChildren(new Option(none, ""), ...known.map(([key, words]) => new Option(words, key)));
  select.value = value ?? "";
  select.hidden = !isShown;
}

function drawFilters(task, state) {
  const runs = task.runs.map((run) => [run.name, `${run.number}. ${run.name}`]);
  const groups = task.groups.map((number) => data.groups[number]).map((group) => [group.key, `${group.facetTitle}: ${group.title}`]);
  groups.sort((a, b) => a[1].localeCompare(b[1], "en", { numeric: true }));
  fill("run", "Any run", runs, state.run, runs.length > 1);
  fill("vs", "Against no run", runs.filter(([name]) => name !== state.run), state.vs, runs.length > 1 && Boolean(state.run));
  fill("change", "Any change", Object.entries(CHANGES), state.change, Boolean(state.vs));
  fill("show", "Any outcome", Object.entries({ ...OUTCOMES, ...data.flags }), state.show);
  fill("cause", "Any cause", Object.entries(data.causes), state.cause);
  fill("group", "Add a group", groups.slice(0, 2000), "", groups.length > 0);
  if (byId("search").value !== (state.q ?? "")) byId("search").value = state.q ?? "";
  const without = (changes, words) => link(addressOf(withFilter(state, changes)), "a.pill", `${words} ✕`);
  const titles = new Map(groups);
  const named = state.q ? groupsNamed(task, state.q) : [];
  byId("applied").replaceChildren(element(
    "span",
    state.group.map((key) => without({ group: state.group.filter((other) => other !== key) }, titles.get(key) ?? key)),
    state.set && without({ set: "" }, "The items of an analysis"),
    named.length && element("small", "The search names a group, so these are its items. To search the text, put it in quotes."),
  ));
}

function rowOf(row, task, state) {
  const runs = task.runs.filter((run) => !state.run || run.name === state.run || run.name === state.vs);
  const entries = runs.map((run) => row.entries[run.place]).filter(Boolean);
  const own = entries.find((entry) => entry.run.name === state.run) ?? entries[0];
  const [question, gold] = (own.turns[0] ?? []).slice(0, 2).map(text);
  const badges = entries.map((entry) => element("span", task.runs.length > 1 && element("span.chip", String(entry.run.number)), scoreBadge(scoreOf(entry, state))));
  const made = link(
    addressOf({ ...state, page: "", item: row.name }), "a.item",
    element("span.asked", (question || (gold ? `Gold: ${gold}` : "")).slice(0, 300)),
    element("span.badges", badges, element("small", [row.name, state.run && data.causes[own.cause]].filter(Boolean).join(" · "))),
  );
  if (row.name === state.item) made.setAttribute("aria-current", "true");
  return made;
}

function drawItems(state, before) {
  const task = data.tasks.get(state.task);
  const rows = matching(task, state);
  const place = rows.findIndex((row) => row.name === state.item);
  const pages = Math.max(Math.ceil(rows.length / PAGE), 1);
  const page = Math.min(Math.max(Math.floor(Number(state.page)) || Math.floor(place / PAGE) + 1, 1), pages);
  const turn = (to, words) => to >= 1 && to <= pages && link(addressOf({ ...state, page: to }), "a", words);
  drawFilters(task, state);
  byId("count").textContent = counted(rows.length, "item");
  byId("runs").replaceChildren(...(task.runs.length > 1 ? task.runs.map((run) => element("span", runName(run))) : []));
  const everything = addressOf({ view: "items", task: state.task, rules: state.rules });
  const nothing = element("p.empty", "No item passes these filters. ", link(everything, "a", "Clear the filters"));
  byId("items").replaceChildren(...(rows.length ? rows.slice((page - 1) * PAGE, page * PAGE).map((row) => rowOf(row, task, state)) : [nothing]));
  byId("pages").replaceChildren(element("span", turn(page - 1, "Earlier"), pages > 1 && ` Page ${page} of ${pages} `, turn(page + 1, "Later")));

  const open = task.rows.find((row) => row.name === state.item);
  const around = { before: rows[place - 1], after: place >= 0 && rows[place + 1], page: page > 1 ? page : "" };
  byId("browser").classList.toggle("has-item", Boolean(open));
  if (state.item && !open) byId("applied").append(element("b.note", ` The item ${state.item} was not found in ${task.title}.`));
  byId("item").replaceChildren(...(open ? itemOf(open, state, around) : []));
  if (open && state.item !== before.item) {
    byId("item").querySelector("h2").focus({ preventScroll: true });
    scrollTo(0, 0);
    const current = byId("items").querySelector("[aria-current]");
    if (current) byId("listing").scrollTop = current.offsetTop - byId("listing").clientHeight / 3;
  } else if (!open && before.item) {
    const closed = [...byId("items").children].find((made) => made.hash === addressOf({ ...state, page: "", item: before.item }));
    if (document.activeElement === document.body) closed?.focus();
  } else if (state.page !== before.page) {
    if (state.page) byId("items").firstChild?.focus();
    byId("listing").scrollTop = 0;
  }
}

function listenToFilters() {
  const change = (changes, how) => go(withFilter(readState(), changes), how);
  byId("search").addEventListener("input", ({ target }) => change({ q: target.value }, { replace: Boolean(readState().q) }));
  byId("run").addEventListener("input", ({ target }) => {
    const keepsPair = target.value && target.value !== readState().vs;
    change({ run: target.value, ...(keepsPair ? {} : { vs: "", change: "" }) });
  });
  byId("vs").addEventListener("input", ({ target }) => change({ vs: target.value, ...(target.value ? {} : { change: "" }) }));
  for (const key of ["change", "show", "cause"]) byId(key).addEventListener("input", ({ target }) => change({ [key]: target.value }));
  byId("group").addEventListener("input", ({ target }) => change({ group: [...new Set([...readState().group, target.value])] }));
  addEventListener("keydown", (event) => {
    if (byId("browser").hidden || event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
    const first = !byId("item").firstChild && byId("items").querySelector(".item");
    const target = { j: byId("next") ?? first, k: byId("previous"), Escape: byId("item").querySelector("nav a") }[event.key];
    if (target) target.click();
    if (event.key === "/") {
      event.preventDefault();
      byId("search").focus();
    }
  });
}
