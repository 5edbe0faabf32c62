// Unpacks what `browser_data.py` and `packing.py` wrote, and filters it.

async function unpack(id) {
  const packed = atob(byId(id).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < packed.length; i++) bytes[i] = packed.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

let data; // set once `dataReady` is

const text = (number) => data.texts[number];

// A row is one question. It has an entry for each run that was asked it.
function withRows(task) {
  const rows = task.rows.map((name) => ({ name, entries: [] }));
  task.runs.forEach((run, place) => {
    run.place = place;
    run.entries.forEach(([paper, corrected, flags, cause, groups, view, remark, steps, turns, ownSteps], index) => {
      rows[run.rows[index]].entries[place] = {
        run, paper, corrected, flags, cause: text(cause), groups: data.records[groups], view, remark, steps, turns, ownSteps,
      };
    });
  });
  return { ...task, rows };
}

const dataReady = unpack("item-data").then((unpacked) => {
  data = unpacked;
  data.groups = data.groups.map(([facet, label, facetTitle, title]) => ({ key: `${facet}=${label}`, facet, label, facetTitle, title }));
  data.tasks = new Map(data.tasks.map((task) => [task.name, withRows(task)]));
  for (const task of data.tasks.values()) {
    const numbers = new Set();
    for (const run of task.runs) for (const record of new Set(run.entries.map((entry) => entry[4]))) data.records[record].forEach((n) => numbers.add(n));
    task.groups = [...numbers];
  }
});

const chunks = new Map();

async function storedTable([chunk, place]) {
  if (!chunks.has(chunk)) chunks.set(chunk, unpack(`tables-${chunk}`));
  return (await chunks.get(chunk))[place];
}

const scoreOf = (entry, state) => (state.rules ? entry.paper : entry.corrected);

function changeOf(entry, other, state) {
  const moved = (scoreOf(entry, state) ?? 0) - (scoreOf(other, state) ?? 0);
  return moved > 1e-12 ? "better" : moved < -1e-12 ? "worse" : "same";
}

function flagsOf(entry) {
  return Object.keys(data.flags).filter((_, place) => entry.flags & (1 << place));
}

// A search that is a group's whole name means that group, so `template: 1` is not template 10.
function groupsNamed(task, query) {
  const plain = (words) => words.toLowerCase().replaceAll("_", " ").replace(/\s*[:=]\s*/, ": ").trim();
  const wanted = plain(query);
  return task.groups.filter((number) => {
    const { facet, label, facetTitle, title } = data.groups[number];
    const names = [facet, facetTitle].flatMap((first) => [`${first}: ${label}`, `${first}: ${title}`]);
    return [...names, ...(/\p{L}{3}/u.test(wanted) ? [label, title] : [])].some((name) => plain(name) === wanted);
  });
}

function textSearch(query) {
  const words = query.replace(/^"(.+)"$/, "$1");
  const pattern = new RegExp(words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const known = new Int8Array(data.texts.length);
  const holds = (number) => (known[number] ||= pattern.test(text(number)) ? 1 : -1) > 0;
  return (entry, row) =>
    pattern.test(row.name) ||
    entry.turns.some(([question, gold, reply]) => holds(question) || holds(gold) || holds(reply)) ||
    data.records[entry.steps].some((step, place) => (entry.ownSteps?.includes(place) ?? true) && step.some(holds));
}

// Returns a test for each filter that is about one run's entry.
function entryTests(task, state) {
  const inAny = (numbers) => (entry) => numbers.some((number) => entry.groups.includes(number));
  const tests = state.group.map((key) => inAny(task.groups.filter((number) => data.groups[number].key === key)));
  const flag = Object.keys(data.flags).indexOf(state.show);
  if (flag >= 0) tests.push((entry) => entry.flags & (1 << flag));
  else if (state.show) tests.push((entry) => scoreOf(entry, state) !== null && outcomeOf(scoreOf(entry, state)) === state.show);
  if (state.cause) tests.push((entry) => entry.cause === state.cause);
  const query = (state.q ?? "").trim();
  if (query) {
    const named = groupsNamed(task, query);
    tests.push(named.length ? inAny(named) : textSearch(query));
  }
  return tests;
}

// Returns the rows that a state asks for. With no run chosen, any run's entry may pass the filters.
function matching(task, state) {
  const [run, other] = [state.run, state.vs].map((name) => task.runs.findIndex((one) => one.name === name));
  if ((state.run && run < 0) || (state.vs && other < 0)) return [];
  const tests = entryTests(task, state);
  const set = state.set && new Set(data.sets[task.name][state.set] ?? []);
  return task.rows.filter((row) => {
    if (set && !set.has(row.name)) return false;
    const passes = (entry) => entry && tests.every((test) => test(entry, row));
    if (run < 0) return row.entries.some(passes);
    if (other >= 0 && !(row.entries[run] && row.entries[other])) return false;
    if (other >= 0 && state.change && changeOf(row.entries[run], row.entries[other], state) !== state.change) return false;
    return passes(row.entries[run]);
  });
}
