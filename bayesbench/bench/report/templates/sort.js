// A cell sorts by its data-value where it has one. Empty values go last in both directions.
for (const button of document.querySelectorAll("thead button")) {
  button.addEventListener("click", () => {
    const heading = button.closest("th");
    const table = heading.closest("table");
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

    const key = (row) => {
      const cell = row.cells[heading.cellIndex];
      const value = cell.dataset.value;
      if (value === undefined) return cell.textContent.trim();
      return value === "" ? "" : Number(value.replace("inf", "Infinity"));
    };
    const order = (a, b) => {
      if (a === "" || b === "") return (a === "") - (b === "");
      if (typeof a === "number") return sign * ((a > b) - (a < b));
      return sign * a.localeCompare(b, undefined, { numeric: true });
    };
    const body = table.tBodies[0];
    body.append(...[...body.rows].sort((a, b) => order(key(a), key(b))));
  });
}
