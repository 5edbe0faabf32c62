// The charts. Plotly is loaded after the item browser, so that the page is usable first.
"use strict";

function drawCharts() {
  const data = JSON.parse(byId("chart-data").textContent);
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  // Plotly reads a few HTML tags in labels.
  const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const axis = (more) => ({ gridcolor: colour("--line"), zeroline: false, fixedrange: true, automargin: true, ...more });
  const errors = (points) => ({
    type: "data", symmetric: false, thickness: 1.2, width: 2, color: colour("--ink"),
    array: points.map((p) => (p && p.high !== null ? 100 * (p.high - p.value) : null)),
    arrayminus: points.map((p) => (p && p.low !== null ? 100 * (p.value - p.low) : null)),
  });
  const draw = (id, traces, layout) => Plotly.react(id, traces, {
    paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)", margin: { l: 4, r: 8, t: 4, b: 22 },
    font: { color: colour("--ink"), family: "system-ui, sans-serif", size: 12 },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" }, ...layout,
  }, { displayModeBar: false, responsive: true });

  data.headline.forEach(({ rows }, index) => {
    if (!rows.length) return;
    const top = Math.max(5, ...rows.flatMap((row) => [row.paper, row.corrected]).map((p) => (p ? 100 * (p.high ?? p.value) : 0)));
    const traces = [["corrected", "--accent", 0.3, -0.1], ["paper", "--second", 0.16, 0.22]]
      .filter(([rules]) => rows[0][rules])
      .map(([rules, shade, width, offset]) => ({
        type: "bar", orientation: "h", name: `${rules} (${rows[0][rules].metric})`, marker: { color: colour(shade) }, width, offset,
        y: rows.map((_, place) => place), x: rows.map((row) => row[rules] && 100 * row[rules].value),
        error_x: errors(rows.map((row) => row[rules])), hovertemplate: "%{x:.1f}",
      }));
    draw(`headline-${index}`, traces, {
      barmode: "overlay", showlegend: true, xaxis: axis({ range: [0, Math.min(100, 1.05 * top)] }),
      yaxis: axis({ visible: false, range: [rows.length - 0.5, -0.55] }),
      annotations: rows.map((row, place) => ({
        text: `<b>${(100 * row.corrected.value).toFixed(1)}</b>  ${plain(row.name)}`,
        x: 0, y: place - 0.3, xanchor: "left", showarrow: false,
      })),
    });
  });

  data.steps.forEach(({ lines, metric }, index) => {
    const traces = Object.entries(lines).map(([name, points]) => ({
      name: plain(name), mode: "lines+markers+text", text: points.map((p) => p.mark), textposition: "middle right",
      x: points.map((p) => p.step), y: points.map((p) => 100 * p.value), error_y: errors(points),
    }));
    draw(`steps-${index}`, traces, { showlegend: true, xaxis: axis({ title: { text: "step" } }), yaxis: axis({ title: { text: metric } }) });
  });

  data.rankings.forEach(({ ranking, measure }, index) => {
    if (!ranking.length) return;
    const places = ranking.map((_, place) => place);
    draw(`ranking-${index}`, [{
      type: "bar", orientation: "h", y: places, x: ranking.map((entry) => entry.value), hovertemplate: "%{x:.2f}<extra></extra>",
      marker: { color: ranking.map((entry) => colour(entry.ours ? "--accent" : "--second")) },
    }], {
      xaxis: axis({ title: { text: `Avg. ${plain(measure)}, paper rules` } }),
      yaxis: axis({ range: [places.length - 0.5, -0.5], tickvals: places, ticktext: ranking.map((entry) => plain(entry.name) + " "), showgrid: false }),
    });
  });
}

itemsReady.then(() => new Promise((resume) => setTimeout(resume, 100))).then(() => unpack("plotly")).then((source) => {
  document.head.append(element("script", source));
  drawCharts();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
});
