// Keeps the keyboard's place when what has the focus leaves the page.

const focusable = 'a[href], button, input, [tabindex]';

/**
 * Runs a change. If that removes what has the focus, the focus goes to what has taken its place.
 * @param {() => void} change
 */
export function keepingFocus(change) {
  const before = document.activeElement;
  /** @type {{parent: Element, place: number}[]} */
  const trail = [];
  for (let element = before; element?.parentElement; element = element.parentElement) {
    trail.push({ parent: element.parentElement, place: [...element.parentElement.children].indexOf(element) });
  }
  change();
  if (!before || before.isConnected) return;
  for (const { parent, place } of trail.filter((step) => step.parent.isConnected)) {
    const heir = parent.children[Math.min(place, parent.children.length - 1)];
    const target = heir?.matches(focusable) ? heir : heir?.querySelector(focusable) ?? parent.querySelector(focusable);
    if (target instanceof HTMLElement) {
      target.focus({ preventScroll: true });
      return;
    }
  }
}
