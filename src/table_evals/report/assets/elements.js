// Builds elements. Text from tables and models reaches the page only as text nodes, through `element`.

const byId = (id) => document.getElementById(id);

// `name` is a tag with any classes, as in "p.note". A child is an element or a text, and an empty one is left out.
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

function link(address, name, ...children) {
  return Object.assign(element(name, ...children), { href: address });
}

// A box that scrolls, which the keyboard must be able to reach.
function scrolling(name, ...children) {
  return Object.assign(element(name, ...children), { tabIndex: 0 });
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function scoreBadge(value) {
  if (value === null) return element("b.badge", "left out");
  const outcome = outcomeOf(value);
  const rounded = Math.round(100 * value);
  return element(`b.badge.${outcome}`, String(outcome === "partly" ? Math.min(Math.max(rounded, 1), 99) : rounded));
}

const outcomeOf = (value) => (value > 1 - 1e-9 ? "right" : value > 0 ? "partly" : "wrong");
