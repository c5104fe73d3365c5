// The page's one tooltip.

import { address } from "./address.js";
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

/** For the keys: at the edge of an element that is away from the cursor, so that its neighbours stay in sight.
 * @param {HTMLElement} element @param {number} clientX @param {number} clientY of the cursor */
export function pointAside(element, clientX, clientY) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  const hasRoomBelow = bottom < innerHeight * 0.7;
  const isLow = clientY > (top + bottom) / 2 && !hasRoomBelow;
  return {
    clientX: hasRoomBelow ? clientX : clientX > (left + right) / 2 ? left : right,
    clientY: (isLow ? top : bottom) - 14,
  };
}

/** It is of what was on the screen. A part that the pointer is still on shows it again. */
let describedAddress = "";
address.follow(() => describedAddress !== (describedAddress = `${address.entries()}`) && hideTooltip());
addEventListener("scroll", hideTooltip);
