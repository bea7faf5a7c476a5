// The history of the config, what each version changed, and why the file on disk is refused.

import { h } from '../dom.js';
import { count, instant, sentence } from '../format.js';
import { ago, card, cutShort, empty, facts, faint, problemText, tag } from '../parts.js';
import { href, query } from '../route.js';
import { listSearch, pager } from '../table.js';

/** @import {Difference, Version, VersionDetail, Versions, View} from '../types.js' */

/** @type {Record<string, string>} */
const sources = {
  start: 'read at start', watch: 'the file changed', signal: 'SIGHUP', reload: 'heddle config reload',
  apply: 'heddle config apply', rollback: 'heddle config rollback',
};

export const title = () => 'Config';

/** @param {View} view */
export function needs({ route }) {
  return { versions: 'versions', version: 'version' + query({ ...route.pick('version'), ...route.lists('added', 'removed', 'moved', 'settings', 'warnings') }) };
}

/** @param {View} view */
export function render(view) {
  /** @type {Versions} */
  const { path, superseded, refusal, versions } = view.data.versions;
  return [
    h('div.heading', null, h('h1', null, 'Config'), h('code.path', null, path)),
    superseded && !refusal && h('div.banner', null, h('strong', null, 'The config in force did not come from this file.'), ' The next edit of the file will replace it.'),
    refusal && card('What is wrong with the file', null,
      h('ul.notes', null, refusal.problems.items.map((problem) => h('li', null, problemText(problem)))), cutShort(refusal.problems, 'problems')),
    h('div.split.history', null,
      card('History', null, h('ol.versions', null, versions.map((version, i) => historyItem(view, version, i === 0)))),
      h('div.stack', null, detail(view))),
  ];
}

/** @param {Version} version */
function origin({ source, user }) {
  return (sources[source] ?? source) + (user ? `, by ${user}` : '');
}

/**
 * @param {View} view
 * @param {Version} version
 * @param {boolean} inForce
 */
function historyItem(view, version, inForce) {
  return h('li', { key: version.version },
    h('a', { href: href('config', '', { version: version.version }), 'aria-current': version.version === view.data.version?.version || null },
      h('div.pair', null, h('span', null, h('b', null, `Version ${version.version}`), ' ', inForce && tag('in force', 'good')), faint(ago(version.applied, view.now))),
      h('p.faint', { title: version.summary }, version.summary || origin(version))));
}

/** @param {View} view */
function detail(view) {
  /** @type {VersionDetail | undefined} */
  const version = view.data.version;
  const failure = view.failures.version;
  if (failure && failure.status !== 0) return card('Version', null, empty(sentence(failure.message)));
  return version && [
    card(`Version ${version.version}`, listSearch(view, 'settings', version.settings, 'Queue or setting'),
      h('div.version', null, facts([
        ['Applied', instant(version.applied)], ['How', origin(version)], ['Message', version.message],
        ['Restores', !!version.restored && h('a', { href: view.route.with({ version: version.restored }) }, `version ${version.restored}`)],
        ['SHA-256', h('code', { title: version.digest }, version.digest.slice(0, 12))],
      ])),
      diff(view, version)),
    version.warnings.total > 0 && card('Warnings', null,
      h('ul.notes', null, version.warnings.items.map((warning) => h('li', null, warning))), pager(view, 'warnings', version.warnings)),
  ];
}

/**
 * @param {View} view
 * @param {VersionDetail} version
 */
function diff(view, { first, added, removed, moved, settings, omitted }) {
  if (added.total + removed.total + moved.total + settings.total === 0 && !view.route.get('settings.q')) {
    return h('p.footnote', null, first ? 'This is the first version, so there is nothing to compare it with.' : 'No setting changed, only how the file is written.');
  }
  const queues = [
    added.items.map((path) => line('added', path)), pager(view, 'added', added),
    removed.items.map((path) => line('removed', path)), pager(view, 'removed', removed),
    moved.items.map(({ from, to }) => line('changed', `${from} → ${to}`)), pager(view, 'moved', moved),
  ];
  return [
    h('div.diff', null,
      added.total + removed.total + moved.total > 0 && [h('h3', null, 'Queues'), queues],
      settings.items.map((setting, i) => [
        (i === 0 || setting.queue !== settings.items[i - 1].queue) && h('h3', null, setting.queue ?? 'Top of the file'),
        settingLines(setting),
      ])),
    pager(view, 'settings', settings),
    omitted > 0 && h('p.footnote', null, `The history had no room for ${count(omitted, 'more change')}.`),
  ];
}

/** @param {Difference} setting */
function settingLines({ key, before, after, heirs, withheld }) {
  const below = !!heirs && faint(`  and in ${count(heirs, 'queue')} below`);
  if (withheld) return line('changed', key, faint('  access lists are not shown here'));
  return [before && line('removed', `${key}: ${before}`, !after && below), after && line('added', `${key}: ${after}`, below)];
}

/**
 * @param {'added' | 'removed' | 'changed'} change
 * @param {...import('../dom.js').Content} content
 */
function line(change, ...content) {
  return h('div', { class: change }, { added: '+ ', removed: '− ', changed: '~ ' }[change], content);
}
