// What is shown, and the address that remembers it. `page` is what content.py made.

let page = JSON.parse(byId("values").textContent);

// `column` picks the scores: 0 for the overall ones, then each label's. A `threshold` of null is the page's own.
const state = { bag: null, column: 0, filter: "all", order: "highest", search: "", threshold: null };

// What a page that is built on this one may replace.
const hooks = {
  filters: () => [],
  decorate: (bag, lines) => {},
  onKey: (event) => false,
  address: (image) => page.images?.[image],
  onStart: () => {},
};

const columnNames = () =>
  page.signed ? ["Raises most", "Lowers most"] : [page.several_labels ? "Any label" : "Predicted class", ...page.labels];

// The label that the numbers on the page are about, if there is just one.
const subject = () => (page.signed ? null : state.column ? page.labels[state.column - 1] : page.positive);

function thresholdLevel() {
  if (state.threshold === null) return page.starts[state.column];
  const level = page.stops.findIndex((stop) => stop >= state.threshold);
  return level < 0 ? page.stops.length - 1 : level;
}

const followsModel = () => state.threshold === null && !!page.cuts;

// Signed scores have a level for raising and one for lowering. Their size is the higher of the two.
const levelOf = ({ levels }) => (page.signed ? Math.max(levels[0], levels[1]) : levels[state.column]);
const lowers = ({ levels }) => page.signed && levels[1] > levels[0];
const shareOf = (level) => Math.min(1, level / Math.max(1, page.stops.length - 2));
const scoreDigits = () => digitsFor(page.stops.at(-1) - page.stops[0]);

function highlighter() {
  const level = thresholdLevel();
  return followsModel() ? ({ keys }) => keys[state.column] > 0 : (instance) => levelOf(instance) >= level;
}

const rankedRows = (bag) => bag.ranked?.[state.column].map((at) => bag.rows[at]) ?? [];

function writeAddress() {
  const parts = {
    bag: state.bag?.id,
    label: state.column ? columnNames()[state.column] : null,
    filter: state.filter === "all" ? null : state.filter,
    order: state.order === "highest" ? null : state.order,
    search: state.search || null,
    threshold: state.threshold,
  };
  const given = Object.entries(parts).filter(([, value]) => value !== null && value !== undefined);
  history.replaceState(null, "", `#${new URLSearchParams(given)}`);
}

function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const threshold = Number.parseFloat(parts.get("threshold"));
  Object.assign(state, {
    bag: page.bags.find((bag) => bag.id === parts.get("bag")),
    column: Math.max(0, columnNames().lastIndexOf(parts.get("label"))),
    filter: parts.get("filter") ?? "all",
    order: parts.get("order") ?? "highest",
    search: parts.get("search") ?? "",
    threshold: Number.isFinite(threshold) ? threshold : null,
  });
}
