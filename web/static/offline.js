// A static copy has no server to read the query, so its tables are sorted and its comparison is made here.
{
  const query = new URLSearchParams(location.search);
  const number = (cell, key = "value") => Number(cell.dataset[key] ?? NaN);

  function sort(table, metric, reverse) {
    const heading = [...table.tHead.rows[0].cells].find((cell) => metric && cell.dataset.metric === metric);
    if (!heading) return;
    const sign = (heading.dataset.better === "lower") !== reverse ? 1 : -1;
    const figure = (row) => sign * number(row.cells[heading.cellIndex]);
    const rows = [...table.tBodies[0].rows];
    rows.sort((a, b) => isNaN(figure(a)) - isNaN(figure(b)) || figure(a) - figure(b));
    table.tBodies[0].replaceChildren(...rows);

    table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    heading.querySelector("a").search = reverse ? `sort=${metric}` : `sort=${metric}&reverse=true`;
    rows.forEach((row, place) => {
      for (const cell of row.cells) cell.classList.toggle("sorted", cell.cellIndex === heading.cellIndex);
      row.querySelector(".rank")?.replaceChildren(reverse ? rows.length - place : place + 1);
    });
  }

  function ratioNote(cell, base, better) {
    const ratio = number(cell) / number(base);
    if (!isFinite(ratio)) return "";
    const noise = number(cell, "low") <= number(base, "high") && number(base, "low") <= number(cell, "high");
    const verdict = noise ? "" : ratio < 1 === (better === "lower") ? "better" : "worse";
    const words = ratio === 1 ? "" : `, ${verdict || "within seed noise"}`;
    const figure = Number.isInteger(ratio) ? ratio : ratio >= 100 ? ratio.toFixed(0) : ratio.toPrecision(3);
    return Object.assign(document.createElement("small"), { className: `under ${verdict}`, textContent: `${figure}×${words}` });
  }

  function compare(section, ids) {
    const [head, ...rows] = section.querySelector("table").rows;
    const chosen = ids.map((id) => [...head.cells].find((cell) => cell.dataset.id === id)).filter(Boolean);
    const columns = [0, ...chosen.map((cell) => cell.cellIndex)];
    for (const row of [head, ...rows]) row.replaceChildren(...columns.map((column) => row.cells[column]));
    for (const row of rows) {
      const [, base, ...others] = row.cells;
      for (const cell of others) cell.append(ratioNote(cell, base, row.dataset.better));
    }
    const aspects = ["kind", "curve", "device", "category", "status"];
    const unlike = aspects.filter((aspect) => new Set(chosen.map((cell) => cell.dataset[aspect])).size > 1);
    document.querySelector("#unlike span").textContent = unlike.join(", ");
    document.querySelector("#unlike").hidden = !unlike.length;
    document.querySelector("#nothing").hidden = chosen.length > 0;
    section.hidden = !chosen.length;
  }

  for (const table of document.querySelectorAll("[data-sortable]")) {
    const metric = query.get("sort") ?? table.querySelector("[aria-sort]")?.dataset.metric;
    sort(table, metric, query.has("reverse"));
  }
  const section = document.querySelector("#comparison");
  if (section) compare(section, [...new Set(query.getAll("id"))]);
}
