// The page's one tooltip.

import { clamp, make } from "./dom.js";

const tooltip = document.body.appendChild(make("div", { id: "tooltip", role: "tooltip", hidden: "" }));

/** Empty lines are left out. @param {string} text */
export function tipLine(text, style = "") {
  return text && make("div", { class: style }, text);
}

/** @param {{clientX: number, clientY: number}} point @param {(Node | string)[]} lines */
export function showTooltip({ clientX, clientY }, lines) {
  tooltip.replaceChildren(...lines);
  tooltip.hidden = false;
  const below = clientY + 18;
  const fits = below + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${clamp(clientX + 12, 0, innerWidth - tooltip.offsetWidth - 20)}px`;
  tooltip.style.top = `${fits ? below : Math.max(0, clientY - tooltip.offsetHeight - 10)}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}

addEventListener("scroll", hideTooltip);
