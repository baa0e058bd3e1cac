// Building elements. Text is only ever set as text.

const SVG = "http://www.w3.org/2000/svg";

/**
 * An element. Among the attributes, `onclick` and the like are listeners, `style` is an object
 * (the CSP forbids the attribute), and false, null and undefined leave the attribute out.
 * Children may be nested arrays, and false, null and undefined are passed over.
 */
export const h = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

/** Like `h`, for SVG. */
export const svg = (tag, attributes, ...children) => build(document.createElementNS(SVG, tag), attributes, children);

/** Replace an element's children, which are given as to `h`. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

/**
 * Like `fill` with one child, but what has not changed stays in place, with its focus and its listeners.
 * So an element's attributes must tell whatever its listeners depend on.
 */
export function morph(element, child) {
  if (element.firstChild) patch(element.firstChild, child);
  else element.append(child);
}

function patch(old, next) {
  if (old.isEqualNode(next)) return;
  const isAlike = old.cloneNode().isEqualNode(next.cloneNode()) && old.childNodes.length === next.childNodes.length;
  if (!isAlike || old.nodeName === "BUTTON") old.replaceWith(next);
  else [...next.childNodes].forEach((child, index) => patch(old.childNodes[index], child));
}

const sheets = new Map();

/** Apply a style sheet until the page is left: `await useStyles(import.meta.resolve("./page.css"))`. */
export function useStyles(url) {
  const href = String(url);
  if (!sheets.has(href)) {
    const element = document.head.appendChild(h("link", { rel: "stylesheet", href }));
    sheets.set(href, { element, loaded: new Promise((onload, onerror) => Object.assign(element, { onload, onerror })) });
  }
  sheets.get(href).element.media = "all";
  return sheets.get(href).loaded;
}

/** So that one page's rules never reach another's elements. */
export const retireStyles = () => sheets.forEach(({ element }) => (element.media = "not all"));

const isPresent = (value) => value !== false && value !== null && value !== undefined;

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (!isPresent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((entry) => element.style.setProperty(...entry));
    else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
  }
  return fill(element, children);
}
