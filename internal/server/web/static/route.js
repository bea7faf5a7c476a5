// Where the viewer is, kept in the URL's fragment so that any view can be shared: #/apps/app-7?x=y

/** @typedef {Record<string, string | number | string[] | null | undefined>} Params */

/**
 * @param {Params} params Empty values are left out.
 * @returns {string} A query with its question mark, or nothing.
 */
export function query(params) {
  const pairs = Object.entries(params).flatMap(([name, value]) => [value ?? ''].flat().map((item) => [name, String(item)]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value !== '')).toString();
  return text && '?' + text;
}

/**
 * @param {string} section
 * @param {string} [subject]
 * @param {Params} [params]
 */
export function href(section, subject = '', params = {}) {
  return `#/${section}${subject && '/' + encodeURIComponent(subject)}${query(params)}`;
}

export class Route {
  /** @param {string} fragment */
  constructor(fragment) {
    const [, section, subject, params] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(fragment) ?? [];
    this.section = section || 'queues';
    this.params = new URLSearchParams(params);
    try {
      this.subject = decodeURIComponent(subject);
    } catch {
      this.subject = subject; // It names nothing, which the page will say.
    }
  }

  /** @param {string} name */
  get(name) {
    return this.params.get(name) ?? '';
  }

  /** @param {string} name */
  all(name) {
    return this.params.getAll(name);
  }

  /**
   * Returns the address of this view with some parameters changed.
   * @param {Params} changes
   */
  with(changes) {
    return href(this.section, this.subject, this.changed(changes));
  }

  /**
   * @param {Params} changes
   * @returns {Params} All the parameters, with some changed.
   */
  changed(changes) {
    return { ...Object.fromEntries([...this.params.keys()].map((name) => [name, this.all(name)])), ...changes };
  }

  /**
   * @param {...string} names
   * @returns {Params}
   */
  pick(...names) {
    return Object.fromEntries(names.map((name) => [name, this.get(name)]));
  }

  /**
   * Returns the search, the order and the page of each of some lists.
   * @param {...string} names
   */
  lists(...names) {
    return this.pick(...names.flatMap((name) => [`${name}.q`, `${name}.sort`, `${name}.from`]));
  }
}
