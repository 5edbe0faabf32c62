// Draws the tables of an item, with the gold's cells marked, and the rows that a prompt left out shaded.

const CELLS_AT_ONCE = 6000;

function tableRow(table, r, marks, cut, layout) {
  const row = element(r >= cut[0] && r < cut[1] ? "tr.cut" : "tr", element("td.number", r < table.headerRows ? "" : String(r + 1 - table.headerRows)));
  table.rows[r].forEach((cell, c) => {
    if (layout.covered.has(`${r},${c}`)) return;
    const made = element(r < table.headerRows ? "th" : "td", marks.has(`${r},${c}`) ? element("mark", cell) : cell);
    [made.rowSpan, made.colSpan] = layout.spans.get(`${r},${c}`) ?? [1, 1];
    row.append(made);
  });
  return row;
}

function layoutOf(table) {
  const spans = new Map();
  const covered = new Set();
  for (const [r, c, height, width] of table.spans) {
    spans.set(`${r},${c}`, [height, width]);
    for (let down = 0; down < height; down++) for (let over = down ? 0 : 1; over < width; over++) covered.add(`${r + down},${c + over}`);
  }
  return { spans, covered };
}

// A long table gets its rows as it is scrolled, since a browser takes seconds to lay out all of them.
function gridOf(table, places, cut) {
  const marks = new Set(places.map(([, r, c]) => `${r},${c}`));
  const layout = layoutOf(table);
  const head = element("thead");
  const body = element("tbody");
  const grid = element("table", head, body);
  const box = scrolling("div.grid", grid);
  // A cell cannot span from the head into the body, so the head takes in a row or two that its cells reach into.
  let headRows = table.headerRows;
  for (const [r, , height] of [...table.spans].sort(([a], [b]) => a - b)) if (r < headRows) headRows = Math.max(headRows, r + height);
  if (headRows > table.headerRows + 2) headRows = 0;
  const step = Math.ceil(CELLS_AT_ONCE / table.rows[0].length);
  const all = element("button", "Show all rows");
  const drawUpTo = (end) => {
    for (let r = grid.rows.length; r < Math.min(end, table.rows.length); r++) (r < headRows ? head : body).append(tableRow(table, r, marks, cut, layout));
    all.hidden = grid.rows.length === table.rows.length;
  };
  const jump = (words, r) => {
    const button = element("button", words);
    button.addEventListener("click", () => {
      drawUpTo(r + 50);
      box.scrollTop = grid.rows[r].offsetTop - box.clientHeight / 3;
      box.scrollLeft = (grid.rows[r].querySelector("mark")?.parentElement.offsetLeft ?? 0) - box.clientWidth / 2;
    });
    return r < table.rows.length && button;
  };
  drawUpTo(step);
  all.addEventListener("click", () => drawUpTo(Infinity));
  box.addEventListener("scroll", () => {
    if (box.scrollTop + 2 * box.clientHeight > box.scrollHeight) drawUpTo(grid.rows.length + step);
  });
  const size = counted(table.rows.length + table.leftOut - table.headerRows, "row");
  return element(
    "figure",
    element("figcaption", element("b", table.name), element("small", size), all,
      places.length && jump("Go to the gold", Math.min(...places.map(([, r]) => r))), cut[0] < cut[1] && jump("Go to the cut", cut[0])),
    table.title && element("p.words", table.title),
    table.leftOut && element("p.note", `It is too large for this page, which lacks its last ${counted(table.leftOut, "row")}.`),
    box,
  );
}

async function viewOf(number, places) {
  const [stored, , note, context, cut] = data.records[number];
  const [cutNote, cutRows, before, after] = cut ?? [];
  const tables = (await Promise.all(stored.map(storedTable))).map((table, place) =>
    table.rows ? gridOf(table, places.filter(([at]) => at === place), cutRows?.[place] ?? [0, 0]) : scrolling("pre", table.text));
  return element(
    "div",
    text(note) && element("p.note", text(note)),
    cut && element("p.note", text(cutNote), text(before) && " The shaded rows are about those."),
    cut && text(before) && element("details", element("summary", "The prompt's text around the cut"),
      scrolling("pre", text(before), element("b.note", "\n[cut]\n"), text(after))),
    places.length && element("p.lead", "Each cell that holds a value of the gold is ", element("mark", "marked"), "."),
    tables,
    text(context) && scrolling("p.words.context", text(context)),
  );
}
