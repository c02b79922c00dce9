/** Keyboard shortcuts for a whole page. */

const TEXT_CONTROLS = "input:not([type=checkbox], [type=file]), select, textarea";
const SPACE_CONTROLS = "button, input, summary";

/** Return a name such as "n", "space", "+", "shift+arrowleft" or "ctrl+z". Command counts as Control. */
function getShortcutName(event) {
  const key = event.key === " " ? "space" : event.key.toLowerCase();
  // Symbols and, on some layouts, digits need Shift, so it counts only for letters and named keys.
  const hasShift = event.shiftKey && /^[a-z]/.test(key);
  const modifiers = [(event.ctrlKey || event.metaKey) && "ctrl", event.altKey && "alt", hasShift && "shift"];
  return [...modifiers.filter(Boolean), key].join("+");
}

/**
 * Run `shortcuts[name](event)` on key presses outside text fields and dialogs. Returning false passes the key on.
 *
 * Space activates a focused button only while `player` is paused and the button has not been activated since it
 * received focus. Otherwise it would restart a moment that the user meant to pause or resume.
 */
export function bindShortcuts(shortcuts, player) {
  let activatedControl = null;
  addEventListener("click", (event) => (activatedControl = event.target.closest("button")), { capture: true });
  addEventListener("focusin", () => (activatedControl = null));
  const handleKeyDown = (event) => {
    const { target } = event;
    if (target.matches(TEXT_CONTROLS) || target.closest("dialog")) return;
    const name = getShortcutName(event);
    if (name === "space" && target.matches(SPACE_CONTROLS)) {
      if (target.matches("input") || (!player.isPlaying && target !== activatedControl)) return;
      activatedControl = target;
    }
    if (!Object.hasOwn(shortcuts, name) || shortcuts[name](event) === false) return;
    event.preventDefault();
    event.stopPropagation();
  };
  // Capturing stops the media element's own shortcuts from running as well.
  addEventListener("keydown", handleKeyDown, { capture: true });
}
