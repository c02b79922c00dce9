/** Helpers for building the DOM. Strings always become text nodes, never markup. */

export function getElement(id) {
  return document.getElementById(id);
}

/** Return a new element with `properties` assigned and `children` appended. */
export function createElement(tagName, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

/** Return the data that the template embedded as JSON. */
export function readPageData() {
  return JSON.parse(getElement("page-data").textContent);
}

/** Return a function that runs `callback` once before the next frame, however often it is called. */
export function throttleToFrame(callback) {
  let isScheduled = false;
  return () => {
    if (isScheduled) return;
    isScheduled = true;
    requestAnimationFrame(() => {
      isScheduled = false;
      callback();
    });
  };
}

/** Scroll `container`, and none of its ancestors, until the given rows of its content are visible. */
export function scrollIntoRange(container, top, height) {
  container.scrollTop = Math.min(Math.max(container.scrollTop, top + height - container.clientHeight), top);
}

/** Give a `select` or `datalist` an option for each of `values` that it lacks. */
export function addMissingOptions(element, values) {
  const existing = [...element.options].map(({ value }) => value);
  element.append(...values.filter((value) => !existing.includes(value)).map((value) => new Option(value, value)));
}
