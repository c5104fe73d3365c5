// Making elements. Text becomes a text node, so a name from a recording is never read as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {(Node | string)[]} children
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} text @param {() => void} act @param {Record<string, string>} attributes */
export function button(text, act, attributes = {}) {
  const element = make("button", { type: "button", ...attributes }, text);
  element.onclick = act;
  return element;
}

/** @param {string} text @param {() => string} read gives what is copied */
export function copyButton(text, read) {
  const element = button(text, async () => {
    try {
      await navigator.clipboard.writeText(read());
      element.textContent = "Copied";
    } catch {
      element.textContent = "Select it to copy it";
    }
    setTimeout(() => (element.textContent = text), 1500);
  });
  return element;
}

/** Ctrl+C copies this while the element has the focus and no text is selected.
 * @param {HTMLElement} element @param {() => string | undefined} read */
export function offerToCopy(element, read) {
  document.addEventListener("copy", (event) => {
    const text = document.activeElement === element && !hasSelection() && read();
    if (!text) return;
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  });
}

export function hasSelection() {
  return Boolean(getSelection()?.toString());
}

/** Keys are named as in "Shift+ArrowUp". Those that a text field needs are left to it.
 * @param {HTMLElement} element @param {Record<string, () => unknown>} actions */
export function bindKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    const isTyping = target.matches("input:not([type=checkbox]), textarea, select, dialog *");
    const control = event.ctrlKey || event.metaKey ? "Ctrl+" : "";
    const shift = event.shiftKey && event.key.length > 1 ? "Shift+" : "";
    const action = actions[control + shift + event.key];
    if (!action || event.altKey || event.defaultPrevented || (isTyping && target !== element)) return;
    event.preventDefault();
    action();
  });
}

/** Clears a canvas, and gives it this size in CSS pixels.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function freshPen(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

/** Calls `draw` when the element's size or the colour scheme changes.
 * @param {HTMLElement} element @param {() => void} draw */
export function keepDrawn(element, draw) {
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

/** @param {number} value @param {number} least @param {number} most */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/** Up and down go from one of its buttons to the next. @param {HTMLElement} element */
export function bindArrowsToButtons(element) {
  /** @param {number} step */
  const move = (step) => {
    const buttons = [...element.querySelectorAll("button")];
    buttons.at((buttons.findIndex((other) => other === document.activeElement) + step) % buttons.length)?.focus();
  };
  bindKeys(element, { ArrowDown: () => move(1), ArrowUp: () => move(-1) });
}
