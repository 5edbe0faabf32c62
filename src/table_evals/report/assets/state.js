// The address holds the whole state. Whatever changes the view changes the address, and the page is drawn from that.
//
//   view    "items", or nothing for the overview
//   task    the task that is shown          rules   "paper", or nothing for the corrected ones
//   run     a run's name                    vs      the run that it is compared with
//   at      a section of the overview       item    the open item
//   change  better, worse or same           show    right, partly, wrong, or a flag such as unanswered
//   cause   why an answer failed            group   facet=label. It may be repeated
//   set     the items of an analysis's row  q       a search
//   page    of the list, from 1             sort    the number of the run whose weakest groups come first

function readState() {
  const given = new URLSearchParams(location.hash.slice(1));
  const state = { ...Object.fromEntries(given), group: given.getAll("group") };
  const tasks = [...byId("task").options].map((option) => option.value);
  return { ...state, task: tasks.includes(state.task) ? state.task : tasks[0], rules: state.rules === "paper" ? "paper" : "" };
}

function addressOf(state) {
  const parts = new URLSearchParams();
  for (const [key, value] of Object.entries(state)) for (const one of [value].flat()) if (one) parts.append(key, one);
  return `#${parts}`;
}

// Typing replaces the last entry of the history, so that Back does not undo it a letter at a time.
function go(state, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", addressOf(state));
  draw();
}

const withFilter = (state, changes) => ({ ...state, ...changes, page: "", item: "" });
