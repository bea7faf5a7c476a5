// The small pieces that pages are made of.

import { h } from './dom.js';
import { brief, duration, instant, number, percent } from './format.js';
import { href } from './route.js';

/** @import {Content} from './dom.js' */
/** @import {Listed, Problem, View} from './types.js' */

/**
 * Names are wrapped and never cut, since any part may be the one that tells two apart. This prefers their dots.
 * @param {string} name
 */
export const breakable = (name) => name.split(/(?<=[._@/])/).map((part, i) => [i > 0 && h('wbr'), part]);

/** @param {string} path */
export const queueLink = (path) => h('a', { href: href('queues', path), title: path }, breakable(path.replace(/^root\./, '')));
/** @param {string} id */
export const appLink = (id) => h('a', { href: href('apps', id) }, id);
/** @param {string} name */
export const nodeLink = (name) => h('a', { href: href('nodes', '', { node: name }) }, breakable(name));
/**
 * @param {string} user
 * @param {string} [queue]
 */
export const userLink = (user, queue) => h('a', { href: href('apps', '', { user, queue }), title: user }, breakable(user));

/** @param {Content} content */
export const faint = (content) => h('span.faint', null, content);

/**
 * A number that stays out of the way when it is 0.
 * @param {number} value
 * @param {string} [tone]
 * @param {string} [text]
 */
export const tally = (value, tone, text = brief(value)) => (value ? h('span', { class: tone }, text) : h('span.nil', null, '–'));

/** @param {string} word The state of an app, a task, a queue or a node. */
export const state = (word) => h('span.state', { 'data-state': word }, word);

/**
 * @param {string} text
 * @param {string} [tone]
 */
export const tag = (text, tone) => h('span.tag', { class: tone }, text);

/**
 * @param {number} then
 * @param {number} now
 */
export const ago = (then, now) => h('time', { title: instant(then) }, duration(now - then) + ' ago');

/**
 * @param {string} title
 * @param {Content} tools What goes beside the title.
 * @param {...Content} content
 */
export function card(title, tools, ...content) {
  return h('section.card', { key: title, 'aria-label': title }, h('header', null, h('h2', null, title), tools), content);
}

/**
 * @param {string} title
 * @param {...Content} advice
 */
export function empty(title, ...advice) {
  return h('div.empty', null, h('strong', null, title), advice.length > 0 && h('p', null, advice));
}

/**
 * Says so if a list has been cut short.
 * @param {Listed<unknown>} list
 * @param {string} plural
 */
export function cutShort(list, plural) {
  return list.items.length < list.total && h('p.footnote', null, `Showing ${number(list.items.length)} of ${number(list.total)} ${plural}.`);
}

/** @param {[string, Content][]} pairs Those with no content are left out. */
export function facts(pairs) {
  return h('dl.facts', null, pairs.map(([name, content]) => content && h('div', { key: name }, h('dt', null, name), h('dd', null, content))));
}

/**
 * Buttons that set one of the URL's parameters.
 * @param {View} view
 * @param {string} param
 * @param {string} label
 * @param {[string, string][]} options Values and their names. The first is the default, and stays out of the URL.
 * @param {import('./route.js').Params} [also] What else a choice changes.
 */
export function choice(view, param, label, options, also) {
  const chosen = options.find(([value]) => value === view.route.get(param)) ?? options[0];
  return h('div.choice', { key: param, role: 'group', 'aria-label': label }, options.map((option, i) =>
    h('button', { key: option[0], 'aria-pressed': option === chosen, onclick: () => view.set({ ...also, [param]: i ? option[0] : null }) }, option[1])));
}

/**
 * @param {View} view
 * @param {string} label
 * @param {import('./route.js').Params} [also] What else typing changes.
 * @param {string} [param]
 */
export function searchBox(view, label, also, param = 'q') {
  return h('input', {
    key: param, type: 'search', placeholder: label, 'aria-label': label, maxlength: 200, spellcheck: 'false', autocomplete: 'off',
    value: view.route.get(param),
    oninput: (/** @type {{target: HTMLInputElement}} */ event) => view.set({ ...also, [param]: event.target.value }, `typing ${param}`),
  });
}

/**
 * Buttons that each remove a filter, for those that are set.
 * @param {View} view
 * @param {string[]} params
 * @param {import('./route.js').Params} also
 */
export function filterTags(view, params, also) {
  return params.map((name) => view.route.get(name) && h('button.tag.removable',
    { key: name, title: 'Remove this filter', onclick: () => view.set({ ...also, [name]: null }) }, h('span', null, `${name}: ${view.route.get(name)}`)));
}

/**
 * @param {string} name
 * @param {string | null} link
 * @param {Content} figure
 * @param {...Content} rest
 */
export function tile(name, link, figure, ...rest) {
  return h(link ? 'a.tile' : 'div.tile', { key: name, href: link }, h('h2', null, breakable(name)), h('div.figure', null, figure), rest);
}

/**
 * @param {import('./types.js').Start} start
 * @param {number} now
 */
export function startText({ at, bound }, now) {
  return h('time', { title: instant(at) }, `${bound ? 'within' : 'in about'} ${duration(Math.max(at - now, 1))}`);
}

/**
 * A bar of parts, side by side.
 * @param {number} whole
 * @param {[string, number][]} parts Tones and their amounts.
 */
export function meter(whole, parts) {
  return h('div.meter', { 'aria-hidden': true }, parts.map(([tone, part]) => h('i', { class: tone, style: { width: percent(part, whole) } })));
}

/** @param {[string, string][]} entries Tones and what they mean. */
export function legend(entries) {
  return h('ul.legend', null, entries.map(([tone, meaning]) => h('li', { key: meaning }, h('i.swatch', { class: tone }), meaning)));
}

/** @param {Problem} problem */
export function problemText({ line, queue, field, message, remedy }) {
  const place = [line && `line ${line}`, queue, field].filter(Boolean).join(' · ');
  return [place && h('code', null, place), ' ', message, remedy && faint(` — ${remedy}`)];
}
