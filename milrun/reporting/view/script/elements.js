// Small parts of the page. Its strings are the user's, so they only ever become text nodes.

const byId = (id) => document.getElementById(id);
const present = (children) => children.filter((child) => child !== undefined && child !== null && child !== false);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...present(children));
  return element;
}

const chip = (label) => make("bdi", { className: "chip" }, label);
const note = (text) => make("p", { className: "note" }, text);
const count = (number) => number.toLocaleString("en");
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

function figure(value, digits = 2) {
  if (value === null) return "–";
  return Math.abs(value) < 1e6 ? value.toFixed(digits) : value.toExponential(1);
}

// Enough digits to tell apart a few hundredths of a range, even that of attention weights.
const digitsFor = (span) => clamp(Math.ceil(1.5 - Math.log10(span || 1)), 2, 12);

function meter(text, share) {
  const bar = make("span", { className: "bar" });
  bar.style.setProperty("--share", `${100 * share}%`);
  return make("span", { className: "meter" }, bar, make("span", {}, text));
}

function enlarge(address, name) {
  byId("enlarged").replaceChildren(make("img", { src: address, alt: "" }), make("bdi", {}, name));
  byId("enlarged").showModal();
}

function picture(address, name) {
  if (!address) return make("div", { className: "no-image" }, "No image");
  const properties = { className: "picture", type: "button", title: "Enlarge", onclick: () => enlarge(address, name) };
  return make("button", properties, make("img", { src: address, alt: name }));
}
