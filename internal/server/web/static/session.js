// The key that goes with the sign-in cookie. Every port of a host is sent the cookie, but only this
// page's origin can read its storage.

const storageKey = `heddle-session ${location.pathname}`;
let given = '';

/** Moves a key that signing in has put in the address out of it. */
export function takeSessionKey() {
  given = new URLSearchParams(location.search).get('key') ?? '';
  if (!given) return;
  history.replaceState(null, '', location.pathname + location.hash);
  try {
    localStorage.setItem(storageKey, given);
  } catch {
    // Storage is turned off, so the session lasts as long as the page.
  }
}

/** @returns {Record<string, string>} */
export function sessionHeaders() {
  try {
    // Another tab may have signed in since, and replaced the cookie.
    return { 'Heddle-Session-Key': localStorage.getItem(storageKey) ?? given };
  } catch {
    return { 'Heddle-Session-Key': given };
  }
}
