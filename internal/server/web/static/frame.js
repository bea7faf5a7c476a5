// What surrounds every page, and what stands in for one while the server cannot give it.

import { h } from './dom.js';
import { clock, count, sentence } from './format.js';
import { ago, empty, problemText } from './parts.js';
import { href } from './route.js';
import { switchTheme, theme } from './theme.js';

/** @import {Content} from './dom.js' */
/** @import {Failure} from './feed.js' */
/** @import {Status, View} from './types.js' */

/**
 * @typedef {object} Scene
 * @property {View} view
 * @property {Status} [status] The last that was heard.
 * @property {Failure | null} outage Why there is no newer status.
 * @property {Failure | null} failure Why there is no newer page.
 * @property {Content} content
 * @property {boolean} paused
 * @property {() => void} togglePause
 */

export const sections = [
  { name: 'queues', title: 'Queues' },
  { name: 'apps', title: 'Apps' },
  { name: 'nodes', title: 'Nodes' },
  { name: 'config', title: 'Config' },
  { name: 'usage', title: 'Usage' },
];

/** @param {Scene} scene */
export function frame(scene) {
  const { view, status, outage, failure, content } = scene;
  return [
    h('header.top', null, h('div.column', null,
      h('a.brand', { href: href('queues') }, h('img', { src: '_dashboard/static/icon.svg', alt: '' }), h('span', null, 'Heddle')),
      h('nav', { 'aria-label': 'Pages' }, sections.map(({ name, title }, i) =>
        h('a', { href: href(name), 'aria-current': name === view.route.section ? 'page' : null, 'aria-keyshortcuts': i + 1 }, title))),
      liveToggle(scene),
      themeButton(view))),
    h('div.column.banners', { role: 'status' }, banners(scene)),
    h('main.column', { key: 'main', tabindex: -1, class: content && (outage || failure) && 'stale' }, content ?? standIn(scene)),
    h('footer.column', null,
      h('span', null, status && `Heddle ${status.version}`, !!status?.config && [' · ', h('a', { href: href('config') }, `config version ${status.config}`)]),
      h('span.keys.wide', null, h('kbd', null, '1'), '–', h('kbd', null, '5'), ' pages', h('kbd', null, '/'), ' search', h('kbd', null, 'p'), ' pause')),
  ];
}

/** @param {Scene} scene */
function liveToggle({ status, outage, paused, togglePause }) {
  const word = paused ? 'paused' : outage ? 'offline' : !status ? 'connecting' : status.role === 'leading' ? 'live' : status.role;
  return h('button.live-toggle', { onclick: togglePause, 'aria-pressed': paused, 'aria-keyshortcuts': 'p', title: paused ? 'Resume updates' : 'Pause updates' },
    h('span.state', { 'data-state': word }, h('span', null, word)));
}

/** @param {View} view */
function themeButton(view) {
  const label = `Switch to the ${theme() === 'dark' ? 'light' : 'dark'} theme`;
  const onclick = () => {
    switchTheme();
    view.redraw();
  };
  return h('button.theme', { onclick, title: label, 'aria-label': label }, h('i'));
}

/** @param {Scene} scene */
function banners({ view, status, outage, failure, content }) {
  const refusal = status?.refusal;
  return [
    outage && status && h('div.banner.bad', { key: 'outage' },
      h('strong', null, outageTitle(outage)), ` This is how things stood at ${clock(status.now)}. The page will catch up by itself.`),
    !outage && failure && content && h('div.banner.warn', { key: 'failure' },
      h('strong', null, sentence(failure.message)), ' This is the last that was seen.'),
    refusal && h('div.banner.bad', { key: 'refusal' },
      h('strong', null, 'The queue file on disk was refused.'), ` Version ${status.config} stays in force. `,
      h('span.faint', { 'aria-hidden': true }, ago(refusal.at, view.now)),
      view.route.section !== 'config' && h('p', null, refusal.problems.items.map(problemText), ' ',
        h('a', { href: href('config') }, refusal.problems.total > 1 ? `See all ${count(refusal.problems.total, 'problem')}` : 'Details'))),
  ];
}

/** @param {Failure} outage */
function outageTitle({ status }) {
  return status === 401 || status === 403 ? 'The server does not accept your credential.' : 'The server cannot be reached.';
}

/** @param {Scene} scene */
function standIn({ status, outage, failure }) {
  if (status?.role === 'standby') {
    return empty(status.leader ? 'This server is a standby.' : 'This server is not leading.', status.leader
      ? ['The leader is at ', h('code', null, status.leader), ' (its gRPC address), and its dashboard has the cluster.']
      : 'It knows of no leader at the moment.', ' If this server takes over, the page will come to life.');
  }
  if (status?.role === 'recovering') {
    return empty('This server is recovering.', 'It is loading the stored apps and nodes, and will show them as soon as it has.');
  }
  if (outage) return empty(outageTitle(outage), 'The page keeps trying.');
  if (failure) return empty(sentence(failure.message), h('a', { href: href('queues') }, 'Go to the queues'));
  return h('div.loading', null, 'Loading…');
}
