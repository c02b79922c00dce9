/** Resize a canvas to its CSS size, and return a cleared context that draws in CSS pixels. */
export function resetCanvas(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

/** Return the colours that the style sheet, or a forced colour scheme, gives to a canvas. */
export function readTheme(canvas) {
  const { color, borderTopColor } = getComputedStyle(canvas);
  return { text: color, line: borderTopColor, strong: getComputedStyle(document.body).color };
}

/** Call `callback` when the size of `element` or the colour scheme changes. */
export function observeAppearance(element, callback) {
  new ResizeObserver(callback).observe(element);
  for (const query of ["(prefers-color-scheme: dark)", "(forced-colors: active)"]) {
    matchMedia(query).addEventListener("change", callback);
  }
}
