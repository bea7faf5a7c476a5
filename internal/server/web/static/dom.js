// Pages describe what should be on screen, and patch() changes only what differs. That is what lets
// focus, scrolling and selected text outlive an update. Strings only ever become text.

/**
 * @typedef {{tag: string, props: Props, children: (Part | string)[]}} Part
 * @typedef {Part | string | false | null | undefined | {[i: number]: Content}} Content Lists may nest.
 * @typedef {Record<string, any>} Props Attributes, and besides them: `key`, which tells siblings
 *   apart; `on…` handlers; `style`, an object; `value`; and `draw`, called with the element after each patch.
 */

const svgTags = new Set(['svg', 'path']);
const disruptive = /[\x00-\x08\x0b-\x1f\x7f-\x9f\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/**
 * Spells out the characters with which a name could hide or reorder the text around it.
 * @param {string} text
 */
export function tame(text) {
  return text.replace(disruptive, (c) => '\\u' + c.charCodeAt(0).toString(16).padStart(4, '0'));
}

/**
 * Describes an element.
 * @param {string} selector A tag and its classes, as in `td.number`.
 * @param {Props | null} [props]
 * @param {...Content} content
 * @returns {Part}
 */
export function h(selector, props, ...content) {
  const [tag, ...classes] = selector.split('.');
  if (props?.class) classes.push(props.class);
  return { tag, props: { ...props, class: classes.join(' ') || null }, children: flatten(content) };
}

/**
 * @param {Content} content
 * @returns {(Part | string)[]}
 */
function flatten(content) {
  return Array.isArray(content) ? content.flatMap(flatten) : content ? [/** @type {Part | string} */ (content)] : [];
}

/** @type {WeakMap<Node, {identity: string, props: Props}>} */
const rendered = new WeakMap();

/**
 * Makes an element's children match the content.
 * @param {Element} parent
 * @param {Content} content
 */
export function patch(parent, content) {
  const parts = flatten(content);
  const spare = new Map([...parent.childNodes].map((node) => [rendered.get(node)?.identity, node]));
  const identify = identifier();
  const nodes = parts.map((part) => {
    const identity = identify(part);
    const node = spare.get(identity) ?? create(part, identity);
    spare.delete(identity);
    return node;
  });
  for (const node of spare.values()) node.remove();
  arrange(parent, nodes);
  parts.forEach((part, i) => update(nodes[i], part));
}

/** Returns a function that names siblings: by key, or else by tag and class, and then by turn. */
function identifier() {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return (/** @type {Part | string} */ part) => {
    const kind = typeof part === 'string' ? '' : `${part.tag} ${part.props.key ?? part.props.class}`;
    const turn = seen.get(kind) ?? 0;
    seen.set(kind, turn + 1);
    return `${turn} ${kind}`;
  };
}

/**
 * @param {Part | string} part
 * @param {string} identity
 * @returns {ChildNode}
 */
function create(part, identity) {
  const node = typeof part === 'string' ? document.createTextNode('')
    : svgTags.has(part.tag) ? document.createElementNS('http://www.w3.org/2000/svg', part.tag)
    : document.createElement(part.tag);
  rendered.set(node, { identity, props: {} });
  return node;
}

/**
 * Puts nodes in order. Moving one takes its focus away, so the others are moved around that one.
 * @param {Element} parent
 * @param {ChildNode[]} nodes
 */
function arrange(parent, nodes) {
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place || node.contains(document.activeElement)) place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
}

/**
 * @param {Node} node
 * @param {Part | string} part
 */
function update(node, part) {
  if (typeof part === 'string') {
    const text = tame(part);
    if (node.nodeValue !== text) node.nodeValue = text;
    return;
  }
  const element = /** @type {HTMLElement} */ (node);
  const record = /** @type {{props: Props}} */ (rendered.get(node));
  for (const name in { ...record.props, ...part.props }) setProp(element, name, part.props[name], record.props[name]);
  record.props = part.props;
  patch(element, part.children);
  part.props.draw?.(element);
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {any} value
 * @param {any} before
 */
function setProp(element, name, value, before) {
  if (name === 'key' || name === 'draw' || value === before) return;
  if (name === 'style') {
    for (const property in { ...before, ...value }) {
      if (value?.[property] !== before?.[property]) element.style.setProperty(property, value?.[property] ?? null);
    }
  } else if (name === 'value' || name.startsWith('on')) {
    if (Reflect.get(element, name) !== value) Reflect.set(element, name, value);
  } else if (value === null || value === undefined || (value === false && !name.startsWith('aria-'))) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, tame(String(value)));
  }
}
