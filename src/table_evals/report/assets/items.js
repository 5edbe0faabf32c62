// The item browser. Text from tables and models reaches the page only through textContent.
"use strict";

const byId = (id) => document.getElementById(id);

async function unpack(id) {
  const packed = atob(byId(id).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < packed.length; i++) bytes[i] = packed.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

const itemsReady = unpack("item-data").then((json) => {
  const PAGE = 30;
  const { runs, texts, items: rows } = JSON.parse(json);
  const items = rows.map(([run, id, paper, corrected, flags, reason, groups, table, trace, turns]) => ({
    run, id, paper, corrected, flags, reason, groups, table, trace, turns,
    outcome: corrected >= 1 ? "right" : corrected > 0 ? "partly" : "wrong",
  }));
  let lower, matching, shown;

  function details(item) {
    const list = element("dl");
    const add = (name, text, className) => text && list.append(element("dt", name), element("dd", text, className));
    const run = runs[item.run];
    add("Table", texts[item.table], "table");
    item.turns.forEach(([question, gold, reply, answer], turn) => {
      const suffix = item.turns.length > 1 ? ` ${turn + 1}` : "";
      add("Question" + suffix, texts[question]);
      add("Reply" + suffix, texts[reply] || "(nothing)");
      add("Parsed answer" + suffix, texts[answer] || "(none)");
      add("Gold" + suffix, texts[gold]);
    });
    const paper = run.paper ? `; ${run.paper} ${item.paper === null ? "left out" : item.paper.toFixed(3)}` : "";
    add("Score", `${run.corrected} ${item.corrected.toFixed(3)}${paper}\n${texts[item.reason]}`);
    add("Groups", texts[item.groups]);
    add("Trace", texts[item.trace], "trace");
    return list;
  }

  function card(item) {
    const box = element("details", "", "card item");
    const summary = element("summary");
    const question = item.turns.length ? texts[item.turns[0][0]] : "";
    summary.append(
      element("b", (100 * item.corrected).toFixed(0), item.outcome),
      element("span", question.length > 200 ? question.slice(0, 200) + "… " : question + " "),
      element("small", [texts[item.id], runs[item.run].name, texts[item.flags]].filter(Boolean).join(" · ")),
    );
    box.append(summary);
    box.addEventListener("toggle", () => box.append(details(item)), { once: true });
    return box;
  }

  function showMore() {
    byId("items").append(...matching.slice(shown, (shown += PAGE)).map(card));
    byId("more").hidden = shown >= matching.length;
  }

  function filter() {
    const query = byId("search").value.trim().toLowerCase();
    const run = byId("run").value;
    const show = byId("show").value;
    if (query) lower ??= texts.map((text) => text.toLowerCase());
    const holds = (index) => lower[index].includes(query);
    matching = items.filter((item) =>
      (run === "" || item.run === Number(run)) &&
      (!show || item.outcome === show || texts[item.flags].includes(show)) &&
      (!query || holds(item.id) || holds(item.groups) || holds(item.trace) || item.turns.some((turn) => turn.some(holds))));
    byId("count").textContent = `${matching.length.toLocaleString("en")} of ${items.length.toLocaleString("en")} items`;
    byId("items").replaceChildren();
    shown = 0;
    showMore();
  }

  runs.forEach((run, index) => byId("run").append(new Option(run.name, index)));
  for (const id of ["search", "run", "show"]) byId(id).addEventListener("input", filter);
  byId("more").addEventListener("click", showMore);
  for (const link of document.querySelectorAll("[data-show]")) {
    link.addEventListener("click", () => {
      byId("run").value = link.dataset.run;
      byId("show").value = link.dataset.show;
      filter();
    });
  }
  filter();
});

byId("rules").addEventListener("input", (event) => { document.body.dataset.rules = event.target.value; });
