// Draws the page from the address. The overview's figures are in the HTML already, and this only chooses among them.

function drawComparison(section, state) {
  const [first, second] = section.querySelectorAll("[data-pair]");
  const offered = [...first.options].map((option) => option.value);
  const names = JSON.parse(section.dataset[state.rules || "corrected"]).filter((name) => offered.includes(name));
  const run = names.includes(state.run) ? state.run : names[0];
  const other = names.includes(state.vs) && state.vs !== run ? state.vs : names.find((name) => name !== run);
  [first.value, second.value] = [run, other];
  const cards = [...section.querySelectorAll(".versus")];
  for (const card of cards) card.hidden = card.dataset.run !== run || card.dataset.vs !== other;
  const none = section.querySelector(".no-pair");
  none.hidden = cards.some((card) => !card.hidden && card.classList.contains(state.rules || "corrected"));
  none.querySelector("a").href = addressOf({ view: "items", task: state.task, rules: state.rules, run, vs: other });
}

function drawBreakdowns(section, state) {
  const select = section.querySelector("[data-sort]");
  select.value = [...select.options].some((option) => option.value === state.sort) ? state.sort : "";
  for (const table of section.querySelectorAll(".heat")) {
    const column = table.querySelector(`th[data-number="${select.value}"]`)?.cellIndex;
    const key = (row) => Number(column ? row.cells[column].dataset.value ?? 2 : row.dataset.place);
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort((a, b) => key(a) - key(b) || a.dataset.place - b.dataset.place));
  }
}

function showSection(section) {
  Object.assign(section, { tabIndex: -1 }).focus({ preventScroll: true });
  section.scrollIntoView();
}

function drawOverview(state, before) {
  const tasks = [...document.querySelectorAll("[data-task]")];
  for (const task of tasks) task.hidden = task.dataset.task !== state.task;
  for (const card of document.querySelectorAll("[data-card]")) {
    card.classList.toggle("chosen", tasks.length > 1 && card.dataset.card === state.task);
    card.querySelector("h3 a").href = addressOf({ task: card.dataset.card, rules: state.rules });
  }
  const sections = [...tasks.find((task) => !task.hidden).querySelectorAll("[data-at]")];
  byId("sections").replaceChildren(...sections.map(({ dataset }) => link(addressOf({ ...state, at: dataset.at }), "a", dataset.title)));
  const named = (name) => sections.find((section) => section.dataset.at === name);
  if (named("comparison")) drawComparison(named("comparison"), state);
  if (named("breakdowns")) drawBreakdowns(named("breakdowns"), state);
  if (history.state?.scrolled !== undefined) {
    scrollTo(0, history.state.scrolled);
  } else if (named(state.at) && (state.at !== before.at || state.task !== before.task || before.view)) {
    showSection(named(state.at));
  }
}

let drawn = {};

function draw() {
  const state = readState();
  const before = drawn;
  const showsItems = state.view === "items";
  const shared = { task: state.task, rules: state.rules, run: state.run, vs: state.vs };
  drawn = state;
  document.body.dataset.rules = byId("rules").value = state.rules || "corrected";
  byId("task").value = state.task;
  byId("overview").hidden = showsItems;
  byId("browser").hidden = !showsItems;
  for (const [id, view] of [["to-overview", ""], ["to-items", "items"]]) {
    byId(id).href = addressOf({ ...shared, view });
    byId(id).setAttribute("aria-current", Boolean(view) === showsItems ? "page" : "false");
  }
  if (!showsItems) return drawOverview(state, before);
  if (!before.view) scrollTo(0, 0);
  if (data) drawItems(state, before);
}

history.scrollRestoration = "manual";
addEventListener("click", (event) => {
  const followed = event.target.closest("#overview a[href]");
  if (!followed) return;
  if (followed.hash !== location.hash) return history.replaceState({ scrolled: scrollY }, "");
  event.preventDefault(); // the address stays, so nothing else would move the page
  const section = [...document.querySelectorAll("[data-task]:not([hidden]) [data-at]")].find((one) => one.dataset.at === readState().at);
  if (section) showSection(section);
});
addEventListener("hashchange", draw);
addEventListener("pageshow", draw); // after Back, a browser may put its own value into a control
byId("rules").addEventListener("input", ({ target }) => go({ ...readState(), rules: target.value === "paper" && "paper" }));
byId("task").addEventListener("input", ({ target }) => {
  const { view, rules } = readState();
  go({ view, task: target.value, rules });
});
for (const select of document.querySelectorAll("[data-pair]")) {
  select.addEventListener("input", () => {
    const [run, vs] = [...select.closest("section").querySelectorAll("[data-pair]")].map((one) => one.value);
    go({ ...readState(), run, vs });
  });
}
for (const select of document.querySelectorAll("[data-sort]")) select.addEventListener("input", () => go({ ...readState(), sort: select.value }));
listenToFilters();
draw();
dataReady.then(() => {
  drawn = { ...drawn, item: "" };
  if (drawn.view) draw();
}, (error) => { byId("count").textContent = `The items cannot be read (${error.message}). Write the report again, or use a newer browser.`; });
