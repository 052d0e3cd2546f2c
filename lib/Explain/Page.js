// Text from the data only ever goes into `textContent`. Only the rows that are in
// view exist, so a long kernel costs no more than a short one.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const ROW_HEIGHT = 18;
let kernel, code, chosen, shownFile, sourceLines, lineFacts, highestInCode, highestInSource;

function element(tag, className, text = "") {
  const made = document.createElement(tag);
  made.className = className;
  made.textContent = text;
  return made;
}

function bar(value, top = kernel.top) {
  const made = element("span", "bar", value?.toLocaleString("en") ?? "");
  made.style.setProperty("--share", `${(100 * (value ?? 0)) / top}%`);
  return made;
}

// A profile's counts are runs, conflicts, bytes used and moved, scratch bytes, active lanes and
// all lanes.
const MEASURES = {
  "instructions": ([runs]) => runs,
  "LDS conflicts": ([, conflicts]) => conflicts,
  "bytes moved": ([, , , moved]) => moved,
  "bytes unused": ([, , used, moved]) => moved - used,
  "scratch bytes": ([, , , , scratch]) => scratch,
  "idle lanes": ([, , , , , active, lanes]) => lanes - active,
};
const measure = (counts) => (counts ? MEASURES[byId("measure").value](counts) : 0);
const highest = (items) => items.reduce((most, one) => Math.max(most, measure(one.counts)), 1);
const sum = (left, right) => (left && right ? left.map((count, at) => count + right[at]) : left ?? right);

function countCells(counts, top) {
  if (kernel.counts.length === 0) return [];
  const made = bar(measure(counts) || undefined, top);
  made.classList.add("count");
  return [made];
}

function describeCounts(counts) {
  const [runs, conflicts, used, moved, scratch] = counts.map((count) => count.toLocaleString("en"));
  return [
    `${runs} instructions`,
    counts[1] && `${conflicts} LDS conflicts`,
    counts[3] && `${used} global bytes used of ${moved} moved`,
    counts[4] && `${scratch} scratch bytes`,
    counts[6] && `${Math.floor((100 * counts[5]) / counts[6])}% of lanes active`,
  ].filter(Boolean).join(", ");
}

function drawRows(pane, count, fill) {
  const sheet = pane.firstElementChild;
  sheet.style.height = `${count * ROW_HEIGHT}px`;
  const first = Math.floor(pane.scrollTop / ROW_HEIGHT);
  const end = Math.min(count, first + Math.ceil(pane.clientHeight / ROW_HEIGHT) + 1);
  sheet.replaceChildren();
  for (let index = first; index < end; ++index) {
    const row = sheet.appendChild(element("div", "row"));
    row.style.top = `${index * ROW_HEIGHT}px`;
    fill(row, index);
  }
}

function reveal(pane, index) {
  const top = index * ROW_HEIGHT;
  if (top < pane.scrollTop || top + ROW_HEIGHT > pane.scrollTop + pane.clientHeight)
    pane.scrollTop = top - pane.clientHeight / 2;
}

const isOnChosenLine = (file, line) => line > 0 && line === chosen.line && file === chosen.file;

function drawCode() {
  drawRows(byId("code"), code.length, (row, index) => {
    const one = code[index];
    const remarks = [
      one.function && `start of ${one.function}`,
      index === kernel.peak && "the peak",
      one.spill,
      ...one.findings.map(([kind]) => kind),
    ].filter(Boolean);
    row.append(
      bar(one.live),
      ...countCells(one.counts, highestInCode),
      element("span", "faint", one.address.toString(16)),
      element("span", "faint", one.line || ""),
      element("span", "", "│ ".repeat(one.depth) + one.text + remarks.map((r) => `  ◂ ${r}`).join("")),
    );
    row.classList.toggle("linked", isOnChosenLine(one.file, one.line));
    row.classList.toggle("chosen", one === chosen);
    row.classList.toggle("peak", index === kernel.peak);
    row.classList.toggle("spill", Boolean(one.spill));
    row.classList.toggle("finding", one.findings.length > 0);
    row.onclick = () => choose(index);
  });
}

function drawSource() {
  drawRows(byId("source"), sourceLines.length, (row, index) => {
    const facts = lineFacts.get(index + 1) ?? {};
    row.append(
      bar(facts.live),
      element("span", "held", facts.held || ""),
      element("span", "spills", facts.spills || ""),
      ...countCells(facts.counts, highestInSource),
      element("span", "faint", index + 1),
      element("span", "", sourceLines[index]),
    );
    row.classList.toggle("linked", isOnChosenLine(shownFile, index + 1));
    row.classList.toggle("finding", Boolean(facts.hasFinding));
    // Another click goes on to the line's next stretch of code.
    row.onclick = () => {
      const isOwn = (one) => one?.file === shownFile && one.line === index + 1;
      chooseNext((one, at) => isOwn(one) && !isOwn(code[at - 1]));
    };
  });
}

function showFile(file) {
  shownFile = byId("file").selectedIndex = file;
  lineFacts = new Map();
  for (const one of code) {
    if (one.file !== file || !one.line) continue;
    const facts = lineFacts.get(one.line) ?? { live: 0, held: 0, spills: 0 };
    facts.live = Math.max(facts.live, one.live);
    facts.held += one.held;
    facts.spills += one.spilled;
    facts.counts = sum(facts.counts, one.counts);
    facts.hasFinding ||= one.findings.length > 0;
    lineFacts.set(one.line, facts);
  }
  highestInSource = highest([...lineFacts.values()]);
  const text = data.sources[kernel.files[file]];
  const last = [...lineFacts.keys()].reduce((a, b) => Math.max(a, b), 0);
  sourceLines = text?.split("\n") ?? Array.from({ length: last }, (_, at) =>
    lineFacts.has(at + 1) ? "(the file could not be read)" : "");
  drawSource();
}

function shape(className, path) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", "path");
  made.setAttribute("class", className);
  made.setAttribute("d", path);
  return byId("chart").appendChild(made);
}

function drawChart() {
  const height = kernel.top * 1.15;
  const chart = byId("chart");
  chart.replaceChildren();
  chart.setAttribute("viewBox", `0 0 ${code.length} ${height}`);
  const where = (test, path) => code.map((one, at) => (test(one) ? path(at) : "")).join("");
  shape("loop", where((one) => one.depth, (at) => `M${at} 0h1V${height}h-1z`));
  shape("live", `M0 ${height}${code.map((one) => `V${height - one.live}h1`).join("")}V${height}z`);
  shape("cap", `M0 ${height - kernel.cap}H${code.length}`);
  shape("spill", where((one) => one.spill, (at) => `M${at + 0.5} ${height}v${-height / 6}`));
  shape("finding", where((one) => one.findings.length, (at) => `M${at + 0.5} 0v${height / 4}`));
  shape("here", "");
  byId("scale").textContent =
    `Live registers along ${code.length} instructions. Loops are shaded` +
    (kernel.cap <= kernel.top ? `, and the dashed line is the cap of ${kernel.cap}.` : ".");
}

function choose(index) {
  chosen = code[index];
  reveal(byId("code"), index);
  if (chosen.line) {
    if (chosen.file !== shownFile) showFile(chosen.file);
    reveal(byId("source"), chosen.line - 1);
  }
  byId("chart").lastChild.setAttribute("d", `M${index + 0.5} 0V${kernel.top * 1.15}`);
  byId("status").textContent =
    chosen.findings.map(([, message]) => message).join(" ") ||
    `${chosen.live} registers are alive before ${chosen.text}` +
      (chosen.line ? `, from ${kernel.files[chosen.file]}:${chosen.line}` : "") +
      (chosen.counts ? `. Counted: ${describeCounts(chosen.counts)}` : "");
  drawCode();
  drawSource();
}

function chooseNext(test) {
  const from = code.indexOf(chosen);
  const later = code.findIndex((one, at) => at > from && test(one, at));
  const index = later < 0 ? code.findIndex(test) : later;
  if (index >= 0) choose(index);
}

function showMeasure(file) {
  highestInCode = highest(code);
  for (const heading of document.querySelectorAll("h2 > .count")) heading.textContent = byId("measure").value;
  showFile(file);
  drawCode();
}

function showKernel(index) {
  kernel = data.kernels[index];
  code = kernel.rows.map(([address, text, file, line, live, depth, name]) => (
    { address, text, file, line, live, depth, function: name, held: 0, spilled: 0, findings: [] }));
  for (const maker of kernel.makers) ++code[maker].held;
  for (const [at, isStore, maker] of kernel.spills) {
    const line = code[maker]?.line;
    code[at].spill = (isStore ? "spill" : "reload") + (line ? ` of line ${line}'s value` : "");
    if (maker !== null) ++code[maker].spilled;
  }
  const byAddress = new Map(code.map((one) => [one.address, one]));
  for (const [address, ...finding] of kernel.findings) byAddress.get(address)?.findings.push(finding);
  let total;
  for (const [address, ...counts] of kernel.counts) {
    total = sum(total, counts);
    if (byAddress.has(address)) byAddress.get(address).counts = counts;
  }
  for (const part of document.querySelectorAll("#measure, #to-highest, h2 > .count")) part.hidden = !total;
  const profile = total ? [["profile", `${describeCounts(total)}. These are counts from the emulator, not times.`]] : [];
  const most = code[kernel.peak]?.live ?? 1;
  // A cap that is far off would flatten the curve.
  kernel.top = Math.max(1, kernel.cap <= 2 * most ? Math.max(kernel.cap, most) : most);

  byId("headline").textContent = byId("headline").title = kernel.headline;
  byId("answer").replaceChildren(
    ...[...kernel.answer, ...profile].flatMap(([topic, text]) => [element("dt", "", topic), element("dd", "", text)]));
  byId("file").replaceChildren(...kernel.files.map((file) => new Option(file)));
  byId("source-side").hidden = kernel.files.length === 0;
  byId("to-spill").hidden = kernel.spills.length === 0;
  byId("to-finding").hidden = kernel.findings.length === 0;
  chosen = {};
  showMeasure(0);
  drawChart();
  if (code.length) choose(kernel.peak);
}

document.title = `kiln explain: ${data.input}`;
for (const one of data.kernels) byId("kernel").add(new Option(one.headline));
byId("kernel").hidden = data.kernels.length < 2;
byId("kernel").onchange = (event) => showKernel(event.target.selectedIndex);
byId("file").onchange = (event) => showFile(event.target.selectedIndex);
for (const name of Object.keys(MEASURES)) byId("measure").add(new Option(name));
byId("measure").onchange = () => showMeasure(shownFile);
byId("to-highest").onclick = () => chooseNext((one) => measure(one.counts) === highestInCode);
byId("code").onscroll = drawCode;
byId("source").onscroll = drawSource;
byId("to-peak").onclick = () => chooseNext((_, at) => at === kernel.peak);
byId("to-spill").onclick = () => chooseNext((one) => one.spill);
byId("to-finding").onclick = () => chooseNext((one) => one.findings.length);
byId("chart").onclick = (event) => {
  const box = byId("chart").getBoundingClientRect();
  const index = Math.floor(((event.clientX - box.left) / box.width) * code.length);
  chooseNext((_, at) => at === index);
};
window.onresize = () => {
  drawCode();
  drawSource();
};
showKernel(0);
