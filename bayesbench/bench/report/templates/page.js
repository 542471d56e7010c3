const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// What a reader sorts or chooses is kept in the address, so Back and a copied link restore it.
const recalled = new URLSearchParams(location.search);
function remember(key, value) {
  recalled.set(key, value);
  history.replaceState(null, "", `?${recalled}${location.hash}`);
}

// A cell sorts by its data-value where it has one. Empty values go last in both directions.
function sort(table, column, direction) {
  const headings = [...table.tHead.rows[0].cells];
  if (!headings[column]) return;
  for (const heading of headings) heading.removeAttribute("aria-sort");
  headings[column].setAttribute("aria-sort", direction);
  const sign = direction === "ascending" ? 1 : -1;
  const key = (row) => {
    const value = row.cells[column].dataset.value;
    if (value === undefined) return row.cells[column].textContent.trim();
    return value === "" ? "" : Number(value.replace("inf", "Infinity"));
  };
  const order = (a, b) => {
    if (a === "" || b === "") return (a === "") - (b === "");
    if (typeof a === "number") return sign * ((a > b) - (a < b));
    return sign * a.localeCompare(b, undefined, { numeric: true });
  };
  const body = table.tBodies[0];
  body.append(...[...body.rows].sort((a, b) => order(key(a), key(b))));
}

for (const table of all("table")) {
  const [column, direction] = recalled.get(table.dataset.name)?.split("-") ?? [];
  if (direction) sort(table, column, direction);
  for (const heading of all("thead th", table)) {
    heading.querySelector("button").addEventListener("click", () => {
      const now = heading.getAttribute("aria-sort");
      const down = now ? now === "ascending" : "largestFirst" in heading.dataset;
      const direction = down ? "descending" : "ascending";
      sort(table, heading.cellIndex, direction);
      remember(table.dataset.name, `${heading.cellIndex}-${direction}`);
    });
  }
}

const chooser = document.getElementById("choice");
function choose(key) {
  if (![...chooser.options].some((option) => option.value === key)) return;
  chooser.value = key;
  for (const part of all("[data-choice]")) {
    part.classList.toggle("chosen", part.dataset.choice === key);
  }
  return true;
}
const pick = (key) => chooser && choose(key) && remember("choice", key);
chooser?.addEventListener("change", () => pick(chooser.value));

// An anchor such as #why-KEY names an answer: its fold opens, and its marginals are chosen.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  target.closest("details")?.setAttribute("open", "");
  pick(target.id.replace(/^(why|fit|plot)-/, ""));
  if (target.matches("tr")) target.scrollIntoView({ block: "center" });
}
const lastChoice = recalled.get("choice");
if (chooser) choose(chooser.value);
reveal(location.hash);
pick(lastChoice);
for (const link of all('a[href^="#"]')) link.addEventListener("click", () => reveal(link.hash));
addEventListener("hashchange", () => reveal(location.hash));

// The map is one stop of the Tab key, and the arrow keys move within it.
const map = document.querySelector(".map");
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const stops = map ? all("a, button", map) : [];
const makeTheStop = (one) => stops.forEach((stop) => (stop.tabIndex = stop === one ? 0 : -1));
makeTheStop(map?.querySelector("td a") ?? stops[0]);
for (const stop of stops) {
  const tell = () => {
    if (!stop.title) return;
    const readout = document.querySelector(".readout");
    readout.textContent = stop.title;
    readout.classList.add("telling");
  };
  stop.addEventListener("focus", () => (tell(), makeTheStop(stop)));
  stop.addEventListener("pointerenter", tell);
  stop.addEventListener("keydown", (event) => {
    if (!STEPS[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [down, across] = STEPS[event.key];
    const cell = stop.closest("td, th");
    const row = map.rows[cell.parentElement.rowIndex + down];
    row?.cells[cell.cellIndex + across]?.querySelector("a, button")?.focus();
  });
}

// A box that scrolls says so, and takes the keyboard's focus.
const sizes = new ResizeObserver((entries) => {
  for (const box of entries.map(({ target }) => target.closest(".scroll"))) {
    const scrolls = box.scrollWidth > box.clientWidth;
    box.previousElementSibling.hidden = !scrolls;
    if (scrolls && !box.contains(map)) box.tabIndex = 0;
    else box.removeAttribute("tabindex");
  }
});
for (const box of all(".scroll")) {
  box.insertAdjacentHTML("beforebegin", '<p class="hint" hidden>Scroll sideways for more →</p>');
  sizes.observe(box);
}

let closed = [];
addEventListener("beforeprint", () => {
  closed = all("details:not([open])");
  for (const fold of closed) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of closed) fold.open = false;
});
