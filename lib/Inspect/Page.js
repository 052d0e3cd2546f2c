// Text from the report reaches the page only through `textContent`.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// A row is an array, in the order of `writeRow` in Page.cpp. That of a kernel
// without occupancy ends early.
const FIELDS = [
  "name", "module", "registers", "vgprs", "agprs", "sgprs", "spills", "shared", "stack", "code",
  "waveSize", "maxBlock", "dynamicStack", "unlinked", "waves", "maxWaves", "limits", "nextStep",
  "launch",
];
const at = Object.fromEntries(FIELDS.map((field, index) => [field, index]));
const ROW_HEIGHT = 26;
// Browsers cap an element's height, so beyond this a pixel stands for more.
const TALLEST = 8e6;

const formatter = new Intl.NumberFormat("en-US");
const count = (value) => (value == null ? "?" : formatter.format(value));
const bytes = (value) => count(value) + (value ? " B" : "");
const share = (waves, most) => `${waves}/${most}\u2002${Math.floor((100 * waves) / most)}%`;
const orMore = (row) => (row[at.unlinked] ? "+" : "");
const moduleOf = (row) => data.modules[row[at.module]];
const fractionOf = (row) => (row[at.waves] == null ? null : row[at.waves] / row[at.maxWaves]);

function add(parent, tag, text = "", className = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  child.className = className;
  return child;
}

// Names that fit their column, and can still be told apart.

/** With the parameters only where those are all that differs. */
const titles = (() => {
  const uses = new Map();
  for (const [, , name] of data.names) uses.set(name, (uses.get(name) ?? 0) + 1);
  return data.names.map(([whole, , name]) =>
    uses.get(name) > 1 ? whole.slice(Math.max(0, whole.indexOf(name))) : name,
  );
})();
const sortedTitles = [...new Set(titles)].sort();

/** The positions at which `title` parts from other titles, in order. */
function forksOf(title) {
  // The first index in the range for which `test` holds, and from there on.
  const search = (low, high, test) => {
    while (low < high) {
      const middle = (low + high) >> 1;
      if (test(sortedTitles[middle])) high = middle;
      else low = middle + 1;
    }
    return low;
  };
  const forks = [];
  for (let low = 0, high = sortedTitles.length, fork = 0; high - low > 1; ) {
    while (sortedTitles[low][fork] === sortedTitles[high - 1][fork]) fork++;
    forks.push(fork);
    low = search(low, high, (other) => other.charAt(fork) >= title.charAt(fork));
    high = search(low, high, (other) => other.charAt(fork) > title.charAt(fork));
  }
  return forks;
}

/** The first `head` letters of `title`, and each range of `words`. */
function keepOnly(title, head, words) {
  let [text, end] = [title.slice(0, head), head];
  for (const [first, last] of words) {
    text += first > end + 1 ? `\u2026${title.slice(first, last)}` : title.slice(end, last);
    end = Math.max(end, last);
  }
  return end < title.length ? `${text}\u2026` : text;
}

/** The start of `title` and the words at its forks, for a column of `room` letters. */
function abbreviate(title, room) {
  if (title.length <= room) return title;
  const forks = forksOf(title);
  // The browser may cut this one at its end.
  if (forks.every((fork) => fork < room - 2)) return title.slice(0, 1000);
  const wordsWithin = (reach) =>
    forks.map((fork) => [
      fork - /\w*$/.exec(title.slice(Math.max(0, fork - reach), fork))[0].length,
      fork + /^.?\w*/s.exec(title.slice(fork, fork + reach + 1))[0].length,
    ]);
  const shortestHead = 8;
  let text;
  for (const words of [16, 10, 7, 5, 3, 1].map(wordsWithin)) {
    for (let head = room; head >= shortestHead; head--) {
      text = keepOnly(title, head, words);
      if (text.length <= room) return text;
    }
  }
  // The last forks are those that part it from the names most like it.
  return `${title.slice(0, shortestHead)}\u2026${text.slice(shortestHead + 1 - room)}`;
}

/** How many letters the column of names holds. */
function roomForNames() {
  const line = add(byId("rows"), "div", "", "row");
  const sample = add(add(line, "div"), "span", "0".repeat(100));
  const { paddingLeft, paddingRight } = getComputedStyle(line.firstChild);
  const width = line.firstChild.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight);
  const room = Math.floor((100 * width) / sample.getBoundingClientRect().width);
  line.remove();
  return Math.max(16, room || 0);
}

// The table.

/** A sort key for each row, from the order of the texts that rows refer to. */
function rankBy(texts, field) {
  let ranks;
  return (row) => {
    if (!ranks) {
      const compare = new Intl.Collator("en", { numeric: true }).compare;
      const sorted = [...new Set(texts)].sort(compare);
      const places = new Map(sorted.map((text, index) => [text, index]));
      ranks = texts.map((text) => places.get(text));
    }
    return ranks[row[field]];
  };
}

function figureColumn(title, show) {
  const key = (row) => row[at[title]];
  return { title, key, text: (row) => show(key(row), row), number: true, first: -1 };
}

const COLUMNS = [
  {
    title: "kernel",
    key: rankBy(titles, at.name),
    text: (row, room) => abbreviate(titles[row[at.name]], room),
    hint: (row) => titles[row[at.name]].slice(0, 1000),
  },
  {
    title: "target",
    key: (row) => targetRanks.get(moduleOf(row).target),
    text: (row) => moduleOf(row).target,
  },
  { title: "image", key: (row) => row[at.module], text: (row) => moduleOf(row).image, number: true },
  figureColumn("registers", (value, row) => count(value) + orMore(row)),
  { ...figureColumn("spills", bytes), isBad: (row) => row[at.spills] > 0 },
  figureColumn("shared", (value, row) => bytes(value) + orMore(row)),
  figureColumn("stack", (value, row) => bytes(value) + (row[at.dynamicStack] ? "+" : orMore(row))),
  figureColumn("code", count),
  {
    title: "occupancy",
    key: fractionOf,
    text: (row) => {
      if (fractionOf(row) == null) return "?";
      const [waves, most] = [row[at.waves], row[at.maxWaves]];
      return row[at.unlinked] ? `\u2264${waves}/${most}` : share(waves, most);
    },
    number: true,
  },
  {
    title: "limited by",
    key: rankBy(data.phrases, at.limits),
    text: (row) => data.phrases[row[at.limits]] ?? "",
  },
];
const KINDS = {
  "": () => true,
  spills: (row) => row[at.spills] > 0,
  stack: (row) => row[at.stack] > 0 || row[at.dynamicStack],
  low: (row) => (fractionOf(row) ?? 1) < 0.5,
};

const targetRanks = new Map(data.targets.map((summary, index) => [summary.target, index]));
const searchable = data.names.map((name) => `${name[0]} ${name[1]}`.toLowerCase());
const table = byId("table");
let sorted = data.rows;
let shown = sorted;
let chosen = null;

const visibleRows = () => Math.max(1, Math.floor(table.clientHeight / ROW_HEIGHT) - 1);

/** How many rows one pixel of scrolling passes. */
function rowsPerPixel() {
  if (shown.length * ROW_HEIGHT <= TALLEST) return 1 / ROW_HEIGHT;
  return (shown.length - visibleRows()) / (TALLEST - (visibleRows() + 1) * ROW_HEIGHT);
}

/** Only the rows in view exist as elements. */
function drawRows() {
  const position = table.scrollTop * rowsPerPixel();
  const first = Math.floor(position + 1e-6);
  const rows = byId("rows");
  rows.replaceChildren();
  const room = roomForNames();
  rows.style.transform = `translateY(${table.scrollTop - (position - first) * ROW_HEIGHT}px)`;
  shown.slice(first, first + visibleRows() + 2).forEach((row, index) => {
    const line = add(rows, "div", "", "row");
    line.setAttribute("role", "row");
    line.setAttribute("aria-rowindex", first + index + 2);
    line.setAttribute("aria-selected", row === chosen);
    line.onclick = () => choose(row);
    for (const column of COLUMNS) {
      const cell = add(line, "div", column.text(row, room), column.number ? "number" : "");
      cell.setAttribute("role", "gridcell");
      cell.classList.toggle("bad", Boolean(column.isBad?.(row)));
      if (!column.number) cell.title = column.hint?.(row) ?? cell.textContent;
    }
  });
}

function applyFilters() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const target = byId("target").value;
  const isOfKind = KINDS[byId("kind").value];
  const matches = searchable.map((name) => words.every((word) => name.includes(word)));
  shown = sorted.filter(
    (row) => matches[row[at.name]] && (!target || moduleOf(row).target === target) && isOfKind(row),
  );
  byId("count").textContent = `${count(shown.length)} of ${count(data.rows.length)} kernels`;
  byId("extent").style.height = `${Math.min(shown.length * ROW_HEIGHT, TALLEST)}px`;
  table.setAttribute("aria-rowcount", shown.length + 1);
  table.scrollTop = 0;
  drawRows();
}

/** The first click puts the worst first. What is not known stays last. */
function sortBy(column, heading) {
  const was = { ascending: 1, descending: -1 }[heading.getAttribute("aria-sort")];
  const direction = was ? -was : (column.first ?? 1);
  for (const other of byId("heading").children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const keys = Float64Array.from(data.rows, (row) => {
    const key = column.key(row);
    return key == null ? Number.MAX_VALUE : key * direction;
  });
  const order = Array.from(keys.keys()).sort((left, right) => keys[left] - keys[right]);
  sorted = order.map((index) => data.rows[index]);
  applyFilters();
}

function moveChoice(event) {
  const page = visibleRows();
  const steps = {
    ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity,
  };
  if (!(event.key in steps) || !shown.length) return;
  event.preventDefault();
  const index = Math.max(0, Math.min(shown.length - 1, shown.indexOf(chosen) + steps[event.key]));
  const top = Math.min(Math.max(table.scrollTop * rowsPerPixel(), index - page + 1), index);
  table.scrollTop = top / rowsPerPixel();
  choose(shown[index]);
}

// The chosen kernel.

function addShape(parent, tag, attributes, text = "") {
  const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  return shape;
}

/**
 * `curve` alternates the last amount of a step with its waves. Amounts above
 * `allowed` are shaded.
 */
function drawChart(row, { title, curve, amount, allowed, tickText, describe }) {
  const [left, right, top, bottom] = [28, 366, 8, 96];
  const most = row[at.maxWaves];
  const end = curve.at(-2);
  const x = (value) => left + ((right - left) * Math.min(value, end)) / end;
  const y = (waves) => bottom - ((bottom - top) * waves) / most;
  const figure = add(byId("charts"), "figure");
  const reading = add(add(figure, "figcaption", title), "output");
  const svg = addShape(figure, "svg", { viewBox: "0 0 388 114", role: "img" });
  svg.setAttribute("aria-label", `Occupancy against ${title.toLowerCase()}`);

  if (allowed < end) {
    const area = { x: x(allowed), y: top, width: right - x(allowed), height: bottom - top };
    addShape(addShape(svg, "rect", { class: "beyond", ...area }), "title", {},
      "The kernel is compiled for smaller blocks");
  }
  for (const waves of [0, most / 2, most]) {
    addShape(svg, "line", { class: "grid", x1: left, x2: right, y1: y(waves), y2: y(waves) });
    addShape(svg, "text", { x: left - 8, y: y(waves) + 3, "text-anchor": "end" }, waves);
  }
  const tick = 2 ** Math.ceil(Math.log2(end / 8));
  for (let value = 0; value <= end; value += tick) {
    addShape(svg, "text", { x: x(value), y: bottom + 15, "text-anchor": "middle" }, tickText(value));
  }
  let path = `M${left} ${y(curve[1])}`;
  for (let step = 0; step < curve.length; step += 2) {
    path += `V${y(curve[step + 1])}H${x(curve[step])}`;
  }
  addShape(svg, "path", { class: "curve", d: path });
  addShape(svg, "circle", { class: "marker", cx: x(amount), cy: y(row[at.waves]), r: 5 });

  const counted = (waves) => `${waves} ${moduleOf(row).unit.slice(0, waves === 1 ? 4 : 5)}`;
  const showOwn = () => (reading.textContent = `${describe(amount)}: ${counted(row[at.waves])}`);
  svg.onpointerleave = showOwn;
  svg.onpointermove = (event) => {
    const box = svg.getBoundingClientRect();
    const value = ((((event.clientX - box.left) * 388) / box.width - left) / (right - left)) * end;
    const step = curve.findIndex((upTo, index) => index % 2 === 0 && upTo >= Math.min(value, end));
    reading.textContent = `up to ${describe(curve[step])}: ${counted(curve[step + 1])}`;
  };
  showOwn();
}

function drawCharts(row) {
  const [byRegisters, byShared, byBlock, registers, shared, block] = data.launches[row[at.launch]];
  const plain = { tickText: count };
  drawChart(row, {
    ...plain, title: "Registers", curve: data.curves[byRegisters], amount: registers,
    describe: (value) => `${value} per thread`,
  });
  drawChart(row, {
    title: "Shared memory", curve: data.curves[byShared], amount: shared,
    tickText: (value) => (value ? `${value / 1024}K` : "0"),
    describe: (value) => `${count(value)} B per block`,
  });
  drawChart(row, {
    ...plain, title: "Block size", curve: data.curves[byBlock], amount: block,
    allowed: row[at.maxBlock] ?? Infinity, describe: (value) => `${count(value)} threads`,
  });
}

function verdictOf(row) {
  if (fractionOf(row) == null) return "This image has no figures for occupancy.";
  const limits = data.phrases[row[at.limits]];
  const nextStep = data.phrases[row[at.nextStep]];
  return (
    `${row[at.waves]} of ${row[at.maxWaves]} ${moduleOf(row).unit} on ${moduleOf(row).target}` +
    (limits ? `, limited by ${limits}.` : ".") +
    (row[at.unlinked] ? " The device link may lower that." : "") +
    (nextStep ? ` Next step: ${nextStep}.` : "")
  );
}

function choose(row) {
  chosen = row;
  const [demangled, symbol, name] = data.names[row[at.name]];
  byId("details").hidden = false;
  byId("name").textContent = name;
  byId("verdict").textContent = verdictOf(row);
  byId("charts").replaceChildren();
  if (fractionOf(row) != null) drawCharts(row);
  const facts = {
    VGPRs: row[at.vgprs], AGPRs: row[at.agprs], SGPRs: row[at.sgprs],
    "wave size": row[at.waveSize], "largest block": row[at.maxBlock],
    module: moduleOf(row).name, "found in": moduleOf(row).path || null,
    signature: demangled === symbol ? null : demangled, symbol,
  };
  byId("facts").replaceChildren();
  for (const [label, value] of Object.entries(facts)) {
    if (value == null) continue;
    add(byId("facts"), "dt", label);
    add(byId("facts"), "dd", value, label === "symbol" || label === "signature" ? "code" : "");
  }
  drawRows();
}

// Setting up.

function drawOverview() {
  document.title = `${data.title} \u2013 kiln info`;
  byId("title").textContent = data.title;
  const problems = byId("problems");
  problems.hidden = !data.diagnostics.length;
  problems.firstChild.textContent = `Problems (${count(data.diagnostics.length)})`;
  for (const line of data.diagnostics.slice(0, 1000)) add(problems.lastChild, "li", line);
  for (const { target, images, kernels, size, spilling, worst } of data.targets) {
    const line = add(byId("targets"), "tr");
    const cells = [target, count(images), count(kernels), size, count(spilling)];
    for (const cell of [...cells, worst ? share(...worst) : "?"]) add(line, "td", cell);
    add(byId("target"), "option", target).value = target;
  }
}

drawOverview();
for (const column of COLUMNS) {
  const heading = add(byId("heading"), "div", "", column.number ? "number" : "");
  heading.setAttribute("role", "columnheader");
  add(heading, "button", column.title).onclick = () => sortBy(column, heading);
}
for (const id of ["search", "target", "kind"]) byId(id).oninput = applyFilters;
table.onscroll = drawRows;
table.onkeydown = moveChoice;
new ResizeObserver(drawRows).observe(table);
applyFilters();
if (shown.length) choose(shown[0]);
