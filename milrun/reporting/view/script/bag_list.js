// The list of bags.

const BAGS_AT_ONCE = 200;
let matches = [];
let shownRange = [0, 1];

// Each is its name in the address, its words, and its test.
function filters() {
  const labels = [...new Set(page.bags.flatMap((bag) => bag.labels))];
  const ofPredictions = [
    ["all", "All", () => true],
    ...labels
      .sort((a, b) => a.localeCompare(b, undefined, { numeric: true }))
      .map((label) => [`is:${label}`, label, (bag) => bag.labels.includes(label)]),
    ["none", "No label", (bag) => page.several_labels && !bag.labels.length],
    ["differs", "Differs from the data", (bag) => bag.wrong],
  ];
  return [...ofPredictions, ...hooks.filters()].filter(([, , passes]) => page.bags.some(passes));
}

function orders() {
  const inOrder = (name) => page.orders[name][state.column].map((at) => page.bags[at]);
  return present([
    ["highest", "Highest first", () => inOrder("highest")],
    ["lowest", "Lowest first", () => inOrder("highest").reverse()],
    page.orders.unsure && ["unsure", "Least sure first", () => inOrder("unsure")],
  ]);
}

const bagFigure = (value) => figure(value, page.signed ? digitsFor(shownRange[1] - shownRange[0]) : 2);

function measureName() {
  const name = page.measure[0].toUpperCase() + page.measure.slice(1);
  if (subject() !== null) return `${name} ${page.measure === "score" ? "for" : "of"} ${subject()}`;
  return page.several_labels ? `Highest ${page.measure}` : name;
}

function snippet(bag) {
  const [word] = searchWords();
  const rows = rankedRows(bag);
  const { text } = rows.find((row) => word && folded(row.text).includes(word)) ?? rows[0];
  const from = word ? Math.max(0, folded(text).indexOf(word) - 20) : 0;
  return make("p", { className: "snippet", dir: "auto" }, from > 0 && "…", ...marked(text.slice(from, from + 120)));
}

function listItem(bag, position) {
  const value = bag.shown[state.column];
  const [lowest, highest] = shownRange;
  const line = make(
    "div",
    { className: "line" },
    make("bdi", { className: "name" }, ...marked(bag.id)),
    ...(page.several_labels ? [] : bag.labels.map(chip)),
    !!bag.wrong && make("span", { className: "wrong", title: "Differs from the label in the data" }, "≠"),
    meter(bagFigure(value), (value - lowest) / (highest - lowest || 1)),
  );
  return make(
    "li",
    { id: `bag-${position}`, role: "option", onclick: () => select(position) },
    line,
    page.several_labels && make("p", { className: "chips" }, ...bag.labels.map(chip)),
    page.kind === "text" && snippet(bag),
  );
}

function extendList(length) {
  const list = byId("bags");
  const first = list.children.length;
  list.append(...matches.slice(first, length).map((bag, offset) => listItem(bag, first + offset)));
}

// Fills a menu, and gives the chosen entry's last part.
function offer(name, entries, words) {
  const chosen = entries.find(([key]) => key === state[name]) ?? entries[0];
  byId(name).replaceChildren(...entries.map((entry) => new Option(words(entry), entry[0], false, entry === chosen)));
  state[name] = chosen[0];
  return chosen[2];
}

function showList() {
  const shown = page.bags.flatMap((bag) => bag.shown);
  const ends = [Math.min, Math.max].map((pick) => shown.reduce((a, b) => pick(a, b)));
  shownRange = page.measure === "probability" ? [0, 1] : ends;
  const passes = offer("filter", filters(), ([, words, test]) => `${words} (${count(page.bags.filter(test).length)})`);
  const sorted = offer("order", orders(), ([, words]) => words);
  const words = searchWords();
  matches = sorted().filter((bag) => passes(bag) && words.every((word) => searchText(bag).includes(word)));
  byId("matches").textContent = `${count(matches.length)} of ${count(page.bags.length)} bags`;
  byId("measure").textContent = measureName();
  byId("bags").replaceChildren();
  select(matches.includes(state.bag) ? matches.indexOf(state.bag) : firstWorthOpening());
}

function firstWorthOpening() {
  if (!page.stops || state.order !== "highest") return 0;
  const isHighlighted = highlighter();
  const hasLabel = (bag) => (subject() === null ? page.labels : [subject()]).some((label) => bag.labels.includes(label));
  const showsKeys = (bag) => rankedRows(bag).some(isHighlighted);
  const best = matches.findIndex((bag) => hasLabel(bag) && showsKeys(bag));
  return Math.max(0, best >= 0 ? best : matches.findIndex(showsKeys));
}

function select(position) {
  const list = byId("bags");
  extendList(position + BAGS_AT_ONCE);
  const item = list.children[position];
  list.querySelector("[aria-selected=true]")?.removeAttribute("aria-selected");
  list.setAttribute("aria-activedescendant", item?.id ?? "");
  if (item) {
    item.setAttribute("aria-selected", "true");
    // Only the list scrolls: in a narrow window, scrollIntoView would move the whole page.
    list.scrollTop = clamp(list.scrollTop, item.offsetTop + item.offsetHeight - list.clientHeight, item.offsetTop);
  }
  state.bag = matches[position];
  writeAddress();
  showBag(state.bag);
}
