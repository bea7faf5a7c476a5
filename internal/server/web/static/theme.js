// Light or dark: the system's choice, unless the viewer has made another.

const storageKey = 'heddle-theme';
const systemTheme = () => (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');

export function theme() {
  return document.documentElement.dataset.theme || systemTheme();
}

export function restoreTheme() {
  try {
    document.documentElement.dataset.theme = localStorage.getItem(storageKey) ?? '';
  } catch {
    // Storage is turned off, so the system decides.
  }
}

/** Switching to the system's theme goes back to following the system. */
export function switchTheme() {
  const next = theme() === 'dark' ? 'light' : 'dark';
  const chosen = (document.documentElement.dataset.theme = next === systemTheme() ? '' : next);
  try {
    localStorage.setItem(storageKey, chosen);
  } catch {
    // Storage is turned off, so the choice lasts as long as the page.
  }
}
