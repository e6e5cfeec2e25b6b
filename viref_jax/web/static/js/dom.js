// Builds elements. Whatever comes from the user or the index enters the page as a text node, never as markup.

export const $ = (id) => document.getElementById(id);

/** `tag` may end in classes, as in "span.quiet". Children that are null or false are left out. */
export function element(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = Object.assign(document.createElement(name), properties);
  made.classList.add(...classes);
  made.append(...children.filter((child) => child !== null && child !== false));
  return made;
}

export function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const once = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));

export const percent = (share) => `${100 * share}%`;

/** Where a pointer event falls in an element, as shares of its width and height. */
export function pointerShares(event, target) {
  const { left, top, width, height } = target.getBoundingClientRect();
  return [(event.clientX - left) / width, (event.clientY - top) / height].map((share) =>
    Math.min(Math.max(share, 0), 1),
  );
}

/** Makes `chosen`, or nothing, the current item of a list. */
export function markCurrent(list, chosen) {
  for (const other of list.querySelectorAll("[aria-current]")) other.ariaCurrent = null;
  if (chosen) chosen.ariaCurrent = "true";
}

/** Hides the items of a list that lack what is typed into `input`. Returns the function that does it. */
export function filterBy(input, list, textOf = (item) => item.textContent) {
  const apply = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    for (const item of list.children) item.hidden = !words.every((word) => textOf(item).toLowerCase().includes(word));
  };
  input.oninput = apply;
  return apply;
}

/** Puts a fault into a notice, with a button if it can be tried again. */
export function report(notice, error, retry) {
  if (error.name === "AbortError") return;
  const message = error.message.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
  notice.replaceChildren(element("span", {}, message), retry ? element("button", { onclick: retry }, "Try again") : "");
}
