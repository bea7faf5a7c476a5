// The answer to "why is my app waiting?": the reason, the evidence, and the remedy.

import { h } from './dom.js';
import { amount, amounts, count, duration, instant, number, percent, sentence } from './format.js';
import { appLink, card, facts, faint, meter, nodeLink, queueLink, startText, tag } from './parts.js';

/** @import {Limit, Remedy, Start, Verdict, Why} from './types.js' */

/**
 * @param {string} id The app's.
 * @param {Why} why
 * @param {number} now
 */
export function whyCard(id, why, now) {
  const unlisted = why.aheadCount - why.ahead.length;
  const asksForRoom = !['dependency', 'paused', 'max-parallel'].includes(why.reason);
  return card('Why it waits', [tag(why.reason, 'warn'), asksForRoom && h('span.faint.subtitle', null, `for ${duration(why.waited)}`)],
    h('div.why', null,
      h('p.lead', null, withAppLinks(why.message)),
      asksForRoom && facts([
        ['Starts', why.estimatedStart && startOf(id, why.estimatedStart, now)],
        ['Needs', [amounts(why.need), why.group && faint(` for ${why.group}`)]],
        ['Limit', why.limit && limitOf(why.limit)],
        ['Nodes', why.nodes.length > 0 ? why.nodes.map(verdictLine) : 'none has registered'],
        ['Ahead', why.ahead.length === 0 ? 'no waiting app' : [
          why.ahead.map((rival) => h('div', { key: rival.app },
            appLink(rival.app), ` ${rival.name} `, faint([`of ${rival.user} in `, queueLink(rival.queue), `, ${number(rival.pending)} pending`]))),
          unlisted > 0 && faint(`and ${number(unlisted)} more`),
        ]],
      ]),
      why.remedies.length > 0 && h('div.remedies', null, h('h3', null, 'To start'), why.remedies.map(remedyLine))));
}

/**
 * Links the apps that a message names, such as those that must end first.
 * @param {string} message
 */
function withAppLinks(message) {
  return message.split(/(?<![\w.-])(app-\d+)(?![\w-])/).map((part, i) => (i % 2 ? appLink(part) : part));
}

/**
 * @param {string} id
 * @param {Start} start
 * @param {number} now
 */
function startOf(id, start, now) {
  return [
    h('b', null, startText(start, now)), start.waitsFor && [', after ', start.waitsFor === id ? 'its own running tasks' : appLink(start.waitsFor)],
    h('div.faint', null, `${instant(start.at)}. This is ${start.bound ? 'a bound, unless the nodes or queues change, or other work has the right to go first' : 'a guess'}.`),
  ];
}

/** @param {Limit} limit */
function limitOf({ setting, queue, user, resource, value, used, wanted }) {
  const whole = Math.max(value, used + wanted);
  const allowed = resource ? `${amount(resource, value)} ${resource}` : count(value, 'app');
  return [
    h('code', null, setting), queue && [' of ', queueLink(queue)], user && `, for ${user}`,
    whole > 0 && h('div.limit', null,
      h('div.gauge', null, meter(whole, [['allocated', used], ['pending', wanted]]), h('i.stop', { style: { left: percent(value, whole) } })),
      faint(`${amount(resource, used)} used + ${amount(resource, wanted)} wanted, of ${allowed}`)),
  ];
}

/** @param {Verdict} verdict */
function verdictLine({ verdict, resource, count, example }) {
  const kind = resource ?? 'capacity';
  const words = {
    'wrong-workload': 'of the wrong kind (real or simulated)',
    'wrong-labels': 'without the labels asked for',
    'too-small': `with too little ${kind}, even when empty`,
    'unavailable': 'draining, unhealthy or out of touch',
    'avoided': 'avoided, since its tasks failed there',
    'tasks-per-node': 'with as many of its tasks as it allows',
    'too-full': `with too little free ${kind}`,
    'reserved': 'reserved for other queues',
    'held': 'held for other work',
    'not-preferred': 'with room, but not preferred',
    'suits': 'with room',
  }[verdict] ?? verdict;
  return h('div', { key: `${verdict} ${kind}` }, h('b', null, number(count)), ` ${words}`, example && faint([count > 1 ? ', such as ' : ': ', nodeLink(example)]));
}

/**
 * @param {Remedy} remedy
 * @param {number} i
 */
function remedyLine({ text, queue, setting, value }, i) {
  // users.max is spelt users: {max: VALUE} in the file.
  const entry = setting?.split('.').reduceRight((inner, key, depth) => (depth ? `{${key}: ${inner}}` : `${key}: ${inner}`), value ?? '');
  return h('div', null, h('p.strong', null, sentence(i ? `and ${text}` : text)),
    entry && h('p', null, faint(queue ? `In the queue file, under ${queue}: ` : 'At the top of the queue file: '), h('code', null, entry)));
}
