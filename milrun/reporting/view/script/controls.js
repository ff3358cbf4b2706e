// The menus, the slider and the keys.

function showThreshold() {
  if (!page.stops) return;
  const cut = followsModel() ? page.cuts[state.column] : page.stops[thresholdLevel()];
  const number = cut === null ? null : (page.signed ? "±" : "") + figure(cut, scoreDigits() + 1);
  const words = !followsModel() ? number : number ? `${number} (model)` : "As the model";
  Object.assign(byId("threshold"), { max: page.stops.length - 1, value: thresholdLevel(), ariaValueText: words });
  byId("stop").value = words;
  byId("reset").disabled = state.threshold === null;
}

function setThreshold(level) {
  state.threshold = level === null ? null : page.stops[clamp(level, 0, page.stops.length - 1)];
  showThreshold();
  highlight();
  writeAddress();
}

function showAll() {
  byId("search").value = state.search;
  byId("label").selectedIndex = state.column;
  showThreshold();
  showList();
}

// The arrows belong to the page, except in a menu or the open bag that was reached with Tab.
let cameByTab = false;

function onKey(event) {
  const { key, target } = event;
  cameByTab ||= key === "Tab";
  if (event.ctrlKey || event.metaKey || event.altKey || byId("enlarged").open) return;
  const inSearch = target === byId("search");
  const inList = target === byId("bags") || target === document.body;
  const keepsArrows = cameByTab && !inList && !inSearch;
  const leaps = inList ? { PageDown: 10, PageUp: -10, Home: -Infinity, End: Infinity } : {};
  const steps = { ArrowDown: 1, ArrowUp: -1, ...leaps };
  if (Object.hasOwn(steps, key) && !keepsArrows) {
    select(clamp(matches.indexOf(state.bag) + steps[key], 0, matches.length - 1));
  } else if (inSearch) {
    if (key !== "Enter") return;
    byId("bags").focus();
  } else if (key === "/") {
    byId("search").select();
  } else if (["ArrowLeft", "ArrowRight"].includes(key) && !keepsArrows && page.stops) {
    setThreshold(thresholdLevel() + (key === "ArrowLeft" ? -5 : 5));
  } else if (key.toLowerCase() === "m" && !byId("overlay").hidden) {
    byId("show-map").click();
  } else if (!hooks.onKey(event)) {
    return;
  }
  event.preventDefault();
}

function start() {
  const hasColumns = page.signed ? !!page.stops : page.labels.length > 0;
  byId("label").append(...columnNames().map((name) => new Option(name)));
  byId("picker").hidden = !hasColumns;
  byId("slider").hidden = byId("reset").hidden = !page.stops;
  byId("overlay").hidden = !page.bags.some((bag) => hooks.address(bag.map?.image));
  byId("filter").hidden = filters().length < 2;
  document.querySelector(".controls").hidden = !page.stops && !hasColumns;

  for (const name of ["search", "filter", "order"]) {
    byId(name).oninput = ({ target }) => {
      state[name] = target.value;
      if (name === "order") state.bag = null;
      showList();
    };
  }
  byId("label").oninput = ({ target }) => {
    state.column = target.selectedIndex;
    showAll();
  };
  byId("threshold").oninput = ({ target }) => setThreshold(Number(target.value));
  byId("reset").onclick = () => {
    byId("threshold").focus();
    setThreshold(null);
  };
  byId("show-map").onchange = () => highlight();
  byId("enlarged").onclick = () => byId("enlarged").close();
  byId("bags").onscroll = ({ target }) => {
    if (target.scrollTop + 3 * target.clientHeight > target.scrollHeight) extendList(target.children.length + BAGS_AT_ONCE);
  };
  document.onpointerdown = () => (cameByTab = false);
  document.onkeydown = onKey;
  window.onhashchange = () => {
    readAddress();
    showAll();
  };
  window.onhashchange();
  hooks.onStart();
}
